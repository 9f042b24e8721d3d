#!/bin/sh
# First on PATH, under each program's name. It puts back the variables that a command overwrote.
name=${0##*/} bin=${0%/*}
probe=${bin%/*}
hooks=$probe/hooks

rest=:$PATH: real=
before=${rest%%:"$bin":*} after=${rest#*:"$bin":}
[ "$before" = "$rest" ] && plain=$PATH || plain=$before:$after plain=${plain#:} plain=${plain%:}
rest=$after$before:
while [ -n "$rest" ] && [ -z "$real" ]; do
    file=${rest%%:*}/$name rest=${rest#*:}
    [ -f "$file" ] && [ -x "$file" ] && ! [ "$file" -ef "$0" ] && real=$file
done
[ -n "$real" ] || { echo "$name: not found" >&2; exit 127; }

# A version manager that falls back on PATH finds this file again, in the same process.
[ "${SIGNOFF_SHIM-}" = "$$ $name" ] && PATH=$plain
export SIGNOFF_SHIM="$$ $name"
[ -n "${SIGNOFF_PROBE-}" ] || exec "$real" "$@"

case ${PYTHONPATH-} in
    "$hooks" | "$hooks":*) ;;
    *) export PYTHONPATH="$hooks${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$real" "$@"
