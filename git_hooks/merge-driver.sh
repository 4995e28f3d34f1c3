# The value of merge.engram.driver; git fills in the % words. Engram exits 0 for a clean merge and 4 for a conflict.
# Anything else means that it could not run, and git's own text merge takes over: with no fall-back, git would keep
# our side and leave no markers.
engram=@ENGRAM@;
[ -x "$engram" ] || engram=engram;
"$engram" git-hook merge-driver %O %A %B %P 2>/dev/null;
case $? in 0) exit 0;; 4) exit 1;; esac;
git merge-file -L ours -L base -L theirs %A %O %B
