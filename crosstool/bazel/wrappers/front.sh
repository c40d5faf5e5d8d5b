shim_front=$(command -p readlink -f -- "$0")
shim_front=${shim_front%/*}/shim-front
if [ -f "$shim_front" ]; then
  . "$shim_front"
elif [ -n "$shim_has_rules" ]; then
  echo "shim: this worker has no shim, and would build without the rules of shim.yaml. Run the action locally." >&2
  exit 127
fi
exec "$0.theirs" "$@"
