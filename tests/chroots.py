"""Runs a command inside another Debian. Needs root."""

import toolchains

#: The mounts are private to the new namespace, and go with it.
_ENTER = """root=$1; shift
while [ "$1" != -- ]; do mkdir -p "$root$1" && mount --rbind "$1" "$root$1" || exit; shift; done; shift
exec unshare --root="$root" --wd="$PWD" "$@"
"""
#: A user namespace has its own table of formats, so the machine's is left alone.
_EMULATE = """formats=/proc/sys/fs/binfmt_misc
mount -t binfmt_misc none $formats && cat /usr/lib/binfmt.d/qemu-aarch64.conf > $formats/register || exit
"""


def inside(name, *shared):
    """The words that go before the command. It sees the folders of `shared`."""
    emulates = name == "aarch64"
    namespaces = ["--mount", *(["--map-root-user"] if emulates else [])]
    script = _EMULATE + _ENTER if emulates else _ENTER
    return ["unshare", *namespaces, "sh", "-c", script, "sh", toolchains.path(name), "/proc", "/dev", *shared, "--"]
