#!/bin/sh
# engram-managed-hook: written by `engram install-hooks`, removed by `engram uninstall-hooks`.
hook=@HOOK@
engram=@ENGRAM@
previous="${0%/*}/$hook.before-engram"

feed() {
    if [ -n "$input" ]; then printf '%s\n' "$input" | "$@"; else "$@"; fi
}

run_previous() {
    IFS= read -r first_line < "$previous"
    case $first_line in
    '#!'*[/\ ]sh | '#!'*[/\ ]bash)
        # Sourced, a script keeps $0, by which hook managers tell which hook they are. One that inspects or restarts
        # itself must really be run.
        if ! grep -Eq 'BASH_SOURCE|readlink|realpath|(sh|exec|SHELL"?) +"?\$\{?0' "$previous"; then
            ${first_line#??} -c ". \"\${0%/*}/$hook.before-engram\"" "$0" "$@"
            return
        fi
        ;;
    esac
    "$previous" "$@"
}

input=
status=0
if [ -x "$previous" ]; then
    [ "$hook" != post-rewrite ] || input=$(cat)
    feed run_previous "$@" || status=$?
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
exit $status
