#!/bin/sh
# engram-managed-hook: written by `engram install-hooks`, removed by `engram uninstall-hooks`.
hook=@HOOK@
engram=@ENGRAM@
previous="${0%/*}/$hook.before-engram"

run_previous() {
    @RUN_PREVIOUS@
}

status=0
if [ -x "$previous" ]; then
    run_previous "$@" || status=$?
    case $hook in pre-*) [ $status = 0 ] || exit $status ;; esac
fi

# Git clients with a short PATH find Engram by the recorded path; a moved install is found by PATH.
[ -x "$engram" ] || engram=$(command -v engram)
if [ -n "$engram" ]; then
    "$engram" git-hook "$hook" "$@" < /dev/null
    # Only a failed check stops git. A broken install must not stop anyone's work.
    [ $? != 4 ] || status=1
elif [ "$hook" = pre-commit ]; then
    echo "engram: not installed, so memory was not checked. Install it, or delete $0." >&2
fi
[ $status = 0 ] || exit $status
# Engram keeps whatever is added below this line.
