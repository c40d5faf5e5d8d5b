"""The cause of a failure in which no compiler failed, from what Python or CMake printed and a look at the machine."""

from __future__ import annotations

import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterator

from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.diagnosis import elsewhere
from crosstool_shim.compilers.installation import layout, tables
from crosstool_shim.compilers.loading import binary, providers, python
from crosstool_shim.compilers.loading.linkage import Linkage
from crosstool_shim.compilers.nvcc import CUDA
from crosstool_shim.util import files, process
from crosstool_shim.util.system import System

#: A cause stands near the end.
_SEARCHED_BYTES = 1 << 17
_IN_ISOLATION = r"pip-build-env-|build-env-|builds-v\d+/|get_requires_for_build"


def cause(said: str, program: str) -> str:
    """`program` is the command's own. Empty if none is known."""
    text = process.without_colour(said[-_SEARCHED_BYTES:])
    matches = ((row, found) for row in tables.read("commands") for found in list(re.finditer(row["error"], text))[-1:])
    for row, found in sorted(matches, key=lambda each: -each[1].end()):
        looked = getattr(_Looks(found, program), row["look"])() if "look" in row else "nothing"
        if looked:
            return str(row["say"]).format(found[0], *found.groups(), found=looked).strip()
    file = binary.at(os.path.abspath(program))
    problems = Linkage(file, None, System()).problems() if file and file.interpreter else []
    return "\n".join(f"{program} does not load: {problem}" for problem in problems)


class _Looks:
    def __init__(self, found: re.Match[str], program: str) -> None:
        self._found, self._system = found, System()
        self._subject = next(filter(None, found.groups()), "")
        # pip and its kin lie beside their Python.
        beside = f"{os.path.dirname(program)}/python"
        is_pythons = re.match(r"python|pip", os.path.basename(program))
        self._python = python.at(beside if os.path.exists(beside) else program) if is_pythons else python.on_path()

    def hidden_module(self) -> str:
        if not (self._python and re.search(_IN_ISOLATION, self._found.string)):
            return ""
        is_there = self._python.matching(self._subject, f"{self._subject}.py")
        return f"{self._subject} is installed, so" if is_there else f"Install {self._subject} first, and"

    def _toolkits(self) -> Iterator[tuple[str, str]]:
        """The root and the release of each that has nvcc."""
        on_path = shutil.which("nvcc")
        roots = [os.path.dirname(os.path.dirname(os.path.realpath(on_path)))] if on_path else []
        roots += [root for root, _ in search.roots(CUDA, self._system)]
        for root in [*roots, *(self._python.matching("nvidia/cu1*") if self._python else ())]:
            if release := layout.release_in(f"{root}/bin/nvcc", self._system):
                yield root, release

    def toolkit_for_pytorch(self) -> str:
        wanted = self._found[2]
        for root, release in self._toolkits():
            if release.partition(".")[0] == wanted.partition(".")[0]:
                return f"CUDA {release} is here: export CUDA_HOME={shlex.quote(root)}"
        install = f"conda install -c conda-forge cuda-toolkit={wanted}"
        return (
            f"Install CUDA {wanted} and set CUDA_HOME to it ({install}), or install PyTorch for CUDA {self._subject}."
        )

    def toolkit(self) -> str:
        versions = "".join(map(files.read_text, self._python.matching("torch/version.py") if self._python else ()))
        if re.search(r"(?m)^cuda\b.*= None", versions) and "CUDA_HOME environment" in self._found[0]:
            return "This PyTorch was built without CUDA, and then ignores CUDA_HOME. Install a build of it for CUDA."
        return self._first_toolkit("export CUDA_HOME={}")

    def toolkit_for_cmake(self) -> str:
        return self._first_toolkit("export CUDACXX={0}/bin/nvcc CUDAToolkit_ROOT={0} CUDA_PATH={0}")

    def _first_toolkit(self, how: str) -> str:
        for root, release in self._toolkits():
            return f"CUDA {release} is here: {how.format(shlex.quote(root))}"
        return f"None was found on this machine. To install one: {CUDA.install}"

    def ninja(self) -> str:
        folder = os.path.dirname(self._python.program) if self._python else ""
        is_there = os.path.exists(f"{folder}/ninja")
        return (
            f"It is in {folder}, so activate that environment." if is_there else "This installs it: pip install ninja"
        )

    def unloadable(self) -> str:
        file = binary.at(os.path.abspath(self._subject))
        problems = Linkage(file, self._python, self._system).problems() if file else []
        return "\n".join(f"{self._subject} does not load: {problem}" for problem in problems)

    def library(self) -> str:
        name, folders = self._subject, providers.usual_folders(self._python, self._system)
        for folder in map(os.path.dirname, providers.named(name, folders)):
            if folder.endswith("/torch/lib"):
                return f"{name} is PyTorch's. Import torch before the extension."
            return (
                f"{name} is in {folder}, where the loader does not look: export LD_LIBRARY_PATH={shlex.quote(folder)}"
            )
        for path in (path for path in providers.libraries_in(folders) if providers.stem(path) == providers.stem(name)):
            told = f"{name} is not on this machine, which has {os.path.realpath(path)}."
            return f"{told} Install a build of the package for that release, or build it here."
        return ""

    def cmake_package(self) -> str:
        names = (f"{self._subject}Config.cmake", f"{self._subject.lower()}-config.cmake")
        below = [
            f"{folder}/{name}" for folder in ("lib*/cmake/*", "share/cmake/*", "share/*", "cmake") for name in names
        ]
        found = self._python.matching(*(f"*/{each}" for each in below)) if self._python else []
        for prefix in filter(None, [self._system.variable("CONDA_PREFIX"), "/opt/rocm", *dict(self._toolkits())]):
            found += [path for each in below for path in glob.glob(f"{glob.escape(prefix)}/{each}")]
        return shlex.quote(os.path.dirname(found[0])) if found else ""

    def submodule(self) -> str:
        for top, path in elsewhere.empty_submodules([self._subject.strip()]):
            if f"{self._subject.strip()}/".startswith(f"{top}/{path}/"):
                return f"The submodule {path} is empty.\n{elsewhere.how_to_fetch(top)}"
        return ""
