"""What a workspace's own files say, and edits to them that keep the user's lines."""

from __future__ import annotations

import glob
import os
import re
import stat
from collections.abc import Iterator

from crosstool_shim.config import locate
from crosstool_shim.util import files
from crosstool_shim.util.errors import UserError

BAZEL_MARKERS = ("MODULE.bazel", "WORKSPACE.bazel", "WORKSPACE")
_FOR_CXX = r"llvm|clang|gcc|zig|musl|emsdk|ndk|cpp|cxx|(?<![a-z])cc(?![a-z])"
_BEGIN, _END = b"# shim: begin. `shim bazel init` rewrites this block.", b"# shim: end"


def template(name: str) -> bytes:
    return files.read(f"{locate.data_folder('crosstool')}/{name}")


def compiles_gpu_code_by_flags() -> bool:
    """Whether a target of the workspace may be CUDA or HIP without the shim's macros."""
    for text in _build_files():
        if re.search(r"""-x\W{0,20}(cuda?|rocm|hip)\b""", text):
            return True
        rest = re.sub(r"(?ms)^(cuda|hip)_library\(.*?\)\s*$(?=\n\S|\n\n|\s*\Z)", "", text)
        if re.search(r"""\.(cu|hip)(\.cc)?["']""", rest):
            return True
    return False


def _build_files() -> Iterator[str]:
    for top, folders, names in os.walk("."):
        folders[:] = [name for name in folders if not name.startswith((".", "local.", "node_modules"))]
        wanted = (name for name in names if name in ("BUILD", "BUILD.bazel") or name.endswith((".bzl", "bazelrc")))
        yield from (files.read_text(f"{top}/{name}") for name in wanted)


def options() -> str:
    """Of .bazelrc and the files that it imports, without our own."""
    text = _own_text(".bazelrc")
    imported = re.findall(r"(?m)^(?:try-)?import\s+(\S+)", text)
    return "\n".join([text, *(_own_text(path.replace("%workspace%", ".")) for path in imported)])


def own_toolchain() -> str:
    """The words by which the workspace names a C++ toolchain of its own. Empty if it has none."""
    text = "\n".join([*map(_own_text, BAZEL_MARKERS), *map(_own_text, glob.glob("*.MODULE.bazel")), options()])
    lists = re.findall(r"(?<!\w)register_toolchains\(([^)]*)|--(?:extra_toolchains|crosstool_top)[= ](.*)", text)
    for label in (each for found in lists for each in re.findall(r"[@\w.+~-]*//[\w./+:*-]*|:\w+", "".join(found))):
        package = label.lstrip("@/").partition(":")[0].removesuffix("...") or "."
        if re.match(r"@@?\w", label):
            is_for_cxx = None if re.search("local_config_cc|cuda", label) else re.search(_FOR_CXX, label)
        else:
            declared = "".join(files.read_text(f"{package}/{name}") for name in ("BUILD", "BUILD.bazel"))
            is_for_cxx = re.search(r"cc_toolchain|cpp:toolchain_type|cc:toolchain_type", declared) or re.search(
                _FOR_CXX, label
            )
        if is_for_cxx:
            return str(label)
    called = re.search(
        r"\w*(llvm|gcc|zig|cc|musl|ndk)_register_toolchains?|toolchains_llvm|hermetic_cc_toolchain", text
    )
    return called[0] if called else ""


def _own_text(path: str) -> str:
    theirs = re.sub(re.escape(_BEGIN) + b".*?" + re.escape(_END), b"", files.head(path, -1), flags=re.S)
    return re.sub(r"#.*", "", os.fsdecode(theirs))


def write(path: str, data: bytes, *, executable: bool = False) -> None:
    """A file that is right already keeps its time."""
    real = os.path.realpath(path)
    try:
        if files.is_special(real):
            raise OSError(0, "it is not a regular file")
        mode = stat.S_IMODE(os.stat(real).st_mode) if os.path.exists(real) else None
        if mode is None or files.read(real) != data:
            os.makedirs(os.path.dirname(real), exist_ok=True)
            files.write_atomically(real, data, mode)
        if executable:
            mode = stat.S_IMODE(os.stat(real).st_mode)
            os.chmod(real, mode | (mode & 0o444) >> 2)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}. Check the path and its permissions.") from None


def write_own(path: str, data: bytes) -> None:
    """For a file that is all ours. Its first line shows that."""
    if os.path.isfile(path) and files.read(path) != data and b"ritten by `shim " not in files.head(path, 200):
        raise UserError(f"{path} exists, and the shim did not write it. Move it away, and run this again.")
    write(path, data)


def write_block(path: str, lines: list[str]) -> None:
    """Replaces our block, or else appends one."""
    try:
        old = files.read(path) if os.path.lexists(path) else b""
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    block = newline.join([_BEGIN, *map(os.fsencode, lines), _END])
    found = re.search(re.escape(_BEGIN) + b".*?" + re.escape(_END), old, re.S)
    if (old.count(_BEGIN), old.count(_END)) != ((1, 1) if found else (0, 0)):
        raise UserError(f"{path} has a damaged `# shim: begin` block. Delete what is left of it, and run this again.")
    if found:
        write(path, old[: found.start()] + block + old[found.end() :])
    else:
        ended = old if old.endswith(b"\n") else old + newline
        write(path, (ended + newline if old else b"") + block + newline)
