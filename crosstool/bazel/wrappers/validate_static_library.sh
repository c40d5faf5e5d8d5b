# For cc_static_library: fails if two members of the archive $1 define one symbol, and otherwise writes $2.
symbols=$(nm --extern-only --defined-only --portability "$1") || exit
twice=$(printf '%s\n' "$symbols" | awk '$2 ~ /^[A-TX-Z]$/ { print $1 }' | LC_ALL=C sort | uniq -d | c++filt)
if [ -n "$twice" ]; then
  printf 'shim: %s defines these symbols more than once:\n%s\n' "$1" "$twice" >&2
  exit 1
fi
: > "$2"
