"""The Python that builds an extension, or is to import one."""

from __future__ import annotations

import functools
import glob
import json
import os
import re
import shutil

from crosstool_shim.util import process, process_table
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.startup.tuples import NamedTuple

_QUESTION = """import json, sys, sysconfig
version, include = "%d.%d" % sys.version_info[:2], sysconfig.get_path("include")
print(json.dumps([sys.executable, sys.prefix, version, include, sys.path]))"""


class Python(NamedTuple):
    program: str
    prefix: str
    version: str
    include: str
    packages: list[str]  # its site-packages folders

    def matching(self, *patterns: str) -> list[str]:
        found = (glob.glob(f"{glob.escape(folder)}/{each}") for folder in self.packages for each in patterns)
        return [path for paths in found for path in sorted(paths)]

    def library_folders(self) -> list[str]:
        return self.matching("*/lib", "*/lib64", "nvidia/*/lib", "*.libs", "*/*/lib64")


@functools.cache
def at(program: str) -> Python | None:
    """As it starts by itself, without the variables by which an installer hides its packages."""
    try:
        answer = process.ask([program, "-E", "-c", f"import sys; del sys.path[0]\n{_QUESTION}"], {"LD_PRELOAD": ""})
        executable, prefix, version, include, path = json.loads(answer.stdout.splitlines()[-1])
    except (UserError, ValueError, IndexError, TypeError):
        return None
    return Python(executable, prefix, version, include, [each for each in path if each.endswith("-packages")])


def on_path() -> Python | None:
    program = shutil.which("python") or shutil.which("python3")
    return at(program) if program else None


def building() -> Python | None:
    """The nearest above this process, but for the shim's own. Else the one on PATH."""
    for ancestor in process_table.ancestors():
        program, *words = os.fsdecode(process_table.read(ancestor.pid, "cmdline")).split("\0")
        if re.fullmatch(r"python[\d.]*t?", os.path.basename(program)) and not "".join(words[:1]).endswith(
            "shim-python"
        ):
            found = shutil.which(program if "/" not in program else os.path.join(f"/proc/{ancestor.pid}/cwd", program))
            return (
                at(os.path.join(os.path.realpath(os.path.dirname(found)), os.path.basename(found))) if found else None
            )
    return on_path()
