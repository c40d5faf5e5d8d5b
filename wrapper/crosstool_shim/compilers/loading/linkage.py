"""Why a program, a library or an extension will not load."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence

from crosstool_shim.compilers.loading import binary, providers, twins
from crosstool_shim.compilers.loading.binary import Binary
from crosstool_shim.compilers.loading.loader import AddressSpace
from crosstool_shim.compilers.loading.python import Python
from crosstool_shim.util import versions
from crosstool_shim.util.demangling import demangled
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

#: These come with a GPU's driver, which a machine that only builds does not have.
_OF_THE_DRIVER = r"lib(cuda|nvidia-ml|nvcuvid|nvidia-encode|nvoptix)\.so.*"
_OF_PYTORCH = r"lib(torch|c10).*"
_MAX_SYMBOLS = 5


class Problem(NamedTuple):
    kind: str  # library, version, symbol, python, gpu or driver
    subject: str
    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.cause}. {self.fix}".strip()


class Linkage:
    def __init__(
        self,
        file: Binary,
        python: Python | None,
        system: System,
        *,
        linked_from: Sequence[str] = (),
        moves: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`python` is the one that loads it, if it is no program. `linked_from` are the folders that its link had."""
        self._file, self._system, self._linked_from = file, system, linked_from
        self._python = None if file.interpreter else python
        self._process = AddressSpace(moves)
        #: The libraries that something else must have loaded first, each with what does.
        self.supplied: dict[str, str] = {}
        self._global = self._start_python()
        self._process.missing.clear()
        self._own = self._process.load(file)
        while self._import_supplier():
            self._own = self._process.load(file)

    def _start_python(self) -> list[Binary]:
        program = self._python and binary.at(os.path.realpath(self._python.program))
        return self._process.load(program) if program and program.machine == self._file.machine else []

    def _import_supplier(self) -> bool:
        """A package loads its own libraries when it is imported. NVIDIA's wheels have no code that would."""
        python, missing = self._python, self._process.missing
        wanted = [name for name in missing if name not in self.supplied and not re.fullmatch(_OF_THE_DRIVER, name)]
        for name in sorted(wanted, key=lambda name: not re.fullmatch(_OF_PYTORCH, name)) if python else ():
            for package, libraries in self._packages_with(name):
                before = dict(missing)
                loaded = [each for library in libraries for each in self._process.load(library)]
                missing.clear()
                if name in self._process.loaded:
                    self._global += loaded
                    self.supplied.update({each: f"import {package}" for each in before if each in self._process.loaded})
                    return True
                missing.update(before)
        return False

    def _packages_with(self, name: str) -> Iterator[tuple[str, list[Binary]]]:
        assert self._python
        if torch := self._python.matching("torch/lib/libtorch_global_deps.so", "torch/lib/libtorch_python.so"):
            yield "torch", list(filter(None, map(binary.at, torch)))
        for path in self._python.matching(f"*/{name}", f"*/lib*/{name}"):
            package = re.sub(r".*-packages/|(\.libs)?/.*", "", path)
            if package != "nvidia" and (library := binary.at(path)):
                yield package, [library]

    def problems(self, *, built: Collection[str] = (), may_leave_symbols: bool = False) -> list[Problem]:
        """`built` are names of libraries that will be installed with it. A plugin `may_leave_symbols` to its host."""
        missing = {name: needer for name, needer in self._process.missing.items() if name not in built}
        for name in [name for name in missing if re.fullmatch(_OF_THE_DRIVER, name)]:
            self.supplied[name] = "the GPU's driver"
            del missing[name]
        found = [*self._other_python(), *(self._library(*each) for each in missing.items()), *self._versions()]
        # With a library missing, its symbols are too.
        is_whole = not found and all(re.fullmatch(_OF_THE_DRIVER, name) for name in self._process.missing)
        return list(self._symbols(may_leave_symbols=may_leave_symbols)) if is_whole else found

    @property
    def _folders(self) -> list[str]:
        return [*self._linked_from, *providers.usual_folders(self._python, self._system)]

    def _other_python(self) -> Iterator[Problem]:
        tag = re.search(r"\.cpython-(\d)(\d+)", os.path.basename(self._file.path))
        if tag and self._python and (own := ".".join(tag.groups())) != self._python.version:
            cause = f"it is for Python {own}, and {self._python.program} is {self._python.version}"
            yield Problem("python", own, cause, "Build it with the Python that is to import it.")
        name = os.path.basename(self._file.path).partition(".")[0]
        inits = sorted(os.fsdecode(each) for each in self._file.defined if each.startswith(b"PyInit_")) if tag else []
        if inits and f"PyInit_{name}" not in inits:
            cause = f"it is named {name}, and defines {inits[0]}"
            yield Problem("python", name, cause, "Give the file and the module in its code one name.")

    def _library(self, name: str, needer: Binary) -> Problem:
        through = "" if needer is self._file else f", which {os.path.basename(needer.path)} needs,"
        folders = self._folders
        for path in providers.named(name, folders):
            if (library := binary.at(path)) and library.machine == needer.machine:
                folder = shlex.quote(os.path.dirname(path))
                fix = f"Set LD_LIBRARY_PATH={folder}" + ("" if through else f", or link with -Wl,-rpath,{folder}")
                return Problem("library", name, f"{name}{through} is in {folder}, where the loader does not look", fix)
        others = [path for path in providers.libraries_in(folders) if providers.stem(path) == providers.stem(name)]
        if other := next(filter(None, map(binary.at, others)), None):
            instead = os.path.basename(os.path.realpath(other.path))
            cause = f"{name}{through} is not on this machine, which has {instead} in its place"
            return Problem("library", name, cause, f"Install the release with {name}, or build against {other.path}")
        fix = "Install PyTorch in this Python" if re.fullmatch(_OF_PYTORCH, name) else "Install the package that has it"
        return Problem("library", name, f"{name}{through} was not found on this machine", f"{fix}.")

    def _versions(self) -> Iterator[Problem]:
        told = set()
        for needer in self._own:
            for name, needed in needer.needed_versions.items():
                library = self._process.loaded.get(name)
                lacking = set(needed) - library.versions if library and library.versions else set()
                if library and lacking and name not in told:
                    told.add(name)
                    yield self._version(name, library, lacking)

    def _version(self, name: str, library: Binary, lacking: set[str]) -> Problem:
        newest, path = max(lacking, key=lambda each: versions.parse(each.rpartition("_")[2])), library.path
        cause = f"it needs {newest}, and the {name} that is loaded is older: {os.path.normpath(path)}"
        others = map(binary.at, providers.named(name, self._folders))
        newer = next((each.path for each in others if each and lacking <= each.versions), "")
        prefix = os.path.dirname(os.path.dirname(os.path.normpath(path)))
        if newest.startswith("GLIBC_"):
            fix = "Build it on this system, or against an older sysroot."
        elif os.path.isdir(f"{prefix}/conda-meta") and name.startswith(("libstdc++", "libgcc")):
            package = "libstdcxx-ng" if name.startswith("libstdc++") else "libgcc-ng"
            fix = f"This updates it: conda update -p {shlex.quote(prefix)} -c conda-forge {package}"
            fix += f"\nOr set LD_PRELOAD={shlex.quote(newer)}" if newer else ""
        else:
            fix = (
                f"Set LD_PRELOAD={shlex.quote(newer)}"
                if newer
                else "Install a newer one, or build with an older compiler."
            )
        return Problem("version", newest, cause, fix)

    def _symbols(self, *, may_leave_symbols: bool) -> Iterator[Problem]:
        loaded = list({each.path: each for each in (*self._own, *self._global)}.values())
        lacking = set(self._file.undefined)
        for library in loaded:
            lacking -= library.defined if lacking else set()
        of_driver = r"cu[A-Z]|nvml|cuvid|NvEnc" if self._process.missing else r"(?!)"
        names = sorted(name for name in map(demangled, lacking) if not re.match(of_driver, name))
        if not self._global:
            names = [name for name in names if not re.match("_?Py", name)]
        # The linker leaves out a library that has none of the symbols.
        near = [*self._linked_from, *self._file.rpath, *self._file.runpath]
        near += self._python.matching("torch/lib") if self._python else []
        nearby = [*(each.path for each in loaded), *providers.libraries_in(near)] if names else []
        causes = {name: twins.cause(name, nearby) for name in names[:_MAX_SYMBOLS]}
        unexplained = [] if may_leave_symbols else [name for name in causes if not causes[name][0]]
        folders = self._folders if unexplained else []
        for name, paths in providers.defining(unexplained, providers.libraries_in(folders)).items():
            causes[name] = self._unlinked(name, paths)
        problems: dict[str, Problem] = {}
        for name, (cause, fix) in causes.items():
            more = f" (one of {len(names)})" if names[1:] else ""
            problems.setdefault(fix, Problem("symbol", name, f"{name} is undefined{more}: {cause}", fix))
        yield from (problem for fix, problem in problems.items() if fix)

    def _unlinked(self, name: str, paths: Sequence[str]) -> tuple[str, str]:
        if self._python and re.match("_?Py", name):
            return f"Python {self._python.version} does not have it", "Build it with the Python that is to import it."
        if name.startswith("__cudaRegisterLinkedBinary"):
            return "its relocatable device code was never linked", "Add a device link, or link it with shim-c++."
        loaded = {providers.stem(each.soname or each.path): each.path for each in self._process.loaded.values()}
        for path in (path for path in paths if providers.stem(path) in loaded):
            cause = f"{path} defines it, but {loaded[providers.stem(path)]} is loaded in its place"
            return cause, "Take that one out of LD_PRELOAD or LD_LIBRARY_PATH, or update it."
        if paths:
            return f"{paths[0]} defines it, and was not linked", f"Add {flags_for(paths[0])} to the link"
        return "no library that was found here defines it", "Add the source or the library that does to the link."


def flags_for(library: str) -> str:
    folder, name = os.path.split(library)
    spelled = providers.stem(name) if name.endswith((".so", ".a")) else f":{name}"
    return shlex.join([f"-L{folder}", f"-l{spelled}"])
