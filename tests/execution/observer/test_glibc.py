"""Each function of the newest glibc that takes a path or starts a program is wrapped, or need not be."""

import re

import pytest

import toolchains
from crosstool_shim.execution.observer import building

pytestmark = pytest.mark.matrix

PATH = r"char \* ?(__restrict )?_*(\w*path\w*|\w*file(name)?|\w*dir(name)?|template|from|to|old|new|put_old|new_root|name|pattern|command)\b"
HEADERS = ["*.h", "sys/*.h", "bits/*.h"]
#: Why these need no wrapper.
EXPLAINED = {
    "the text is no path": "__assert.* argp_help (__xpg_)?basename dirname dlv?sym envz_.* fnmatch glob_pattern_p "
    "memfd_create pthread_setname_np re_compile_pattern (un)?setenv (fork|open)pty",
    "the file has been seen already, when it was opened": "f(get|set|remove)xattr",
    "it makes up a temporary name": "mktemp tempnam",
    "it shapes only messages": "bindtextdomain",
    "it asks about users or the network, which no compiler puts in an object": "get(fsfile|fsspec|login_r) "
    "get(domain|host)name get[a-z]+(byname2?|nam)(_r)? rexec(_af)?",
    "it administers the machine": "acct revoke set(domainname|hostname|login) swapo(n|ff) umount2? (mq|sem|shm)_unlink "
    "updwtmpx? utmpx?name",
}


def functions(project, library):
    symbols = project.printed("nm", "-D", "--defined-only", library)
    return set(re.findall(r"(?m) [TWi] (\w+)(?:@@|$)", symbols))


def test_the_wrappers_cover_the_newest_glibc(project):
    root = toolchains.path("glibc-2.43")
    tops = [root / "usr/include", *root.glob("usr/include/*-linux-gnu")]
    text = "".join(path.read_text() for top in tops for pattern in HEADERS for path in top.glob(pattern))
    declared = re.findall(r"\b(\w+) \(([^;(){}#]*)(?:\)|\()", re.sub(r"(?s)/\*.*?\*/", "", text))
    with_paths = {name for name, parameters in declared if re.search(PATH, parameters)}
    exported = functions(project, next(root.glob("usr/lib/*/libc.so.6")))
    assert {"openat2", "pidfd_spawn", "fopen"} <= with_paths & exported
    wrapped = functions(project, f"{building.FOLDER}/{building.library_name(building.OBSERVER)}")
    explained = "|".join(pattern for patterns in EXPLAINED.values() for pattern in patterns.split())
    assert sorted(name for name in with_paths & exported - wrapped if not re.fullmatch(explained, name)) == []
