# Replays a saved exam as a `command` agent: sh examiner.sh EXAM, with the brief on standard input.
set -eu
exam=$1
brief=$(cat)

case $brief in
*WITHDRAW*)
    if [ -f "$exam/withdrawn.txt" ]; then
        while IFS= read -r id || [ -n "$id" ]; do
            if printf '%s\n' "$brief" | grep -qxF -e "- $id"; then
                printf 'WITHDRAW: %s\n' "$id"
            fi
        done <"$exam/withdrawn.txt"
    fi
    printf 'STATUS: done\nTESTS: not_run\nNOT_DONE: none\nNOTE: The other tests stand.\n'
    ;;
*)
    cp -R "$exam/files/." .
    cat "$exam/report.txt"
    ;;
esac
