echo writing version.h
printf '#define VERSION "%s"\n' "$(cat "$1")" > "$2"
