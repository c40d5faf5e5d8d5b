shim_name=shim
shim_local=$(command -p readlink -f -- "$0")
shim_local=${shim_local%/*}/shim-bundle/local
[ ! -f "$shim_local/start-plain" ] || . "$shim_local/start-plain"
echo "shim: a shim_binary needs the installed shim. Tag the action that uses it no-remote-exec." >&2
exit 127
