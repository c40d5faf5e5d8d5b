shim_name=${SHIM_WRAPPER_AS:-shim-cc}
unset SHIM_WRAPPER_AS
[ "$shim_name" = shim-cc ] || unset PWD  # The shell set it, and rules_cuda's actions have none.
shim_local=$(command -p readlink -f -- "$0")
shim_local=${shim_local%/*}/shim-bundle/local
[ ! -f "$shim_local/start" ] || . "$shim_local/start"

# This is a remote worker.
shim_bundle=${0%/*}/shim-bundle
shim_python=$(PATH=$PATH:/usr/bin:/bin:/usr/local/bin; command -v python3) || {
  echo "shim: this machine has no python3. A remote worker needs Python 3.10 or later." >&2
  exit 127
}
exec "$shim_python" -IS "$shim_bundle/shim.zip" --wrapper "$shim_bundle/preset.json" "$0" "$shim_name" "$@"
