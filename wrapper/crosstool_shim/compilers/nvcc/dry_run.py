"""nvcc's dry run, read strictly enough to be run in its place."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.compilers.nvcc import toolkit as cuda
from crosstool_shim.model.pipeline import FOLDER, PathWord, typed
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import programs
from crosstool_shim.util.shell import shell_words
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System


class Pass(StrEnum):
    PREPROCESS = "preprocess"
    FRONT_END = "cudafe++"
    CICC = "cicc"
    PTXAS = "ptxas"
    TILEIRAS = "tileiras"
    FATBINARY = "fatbinary"
    HOST = "host"


#: The options whose value a tool writes.
_WRITES = {
    Pass.PREPROCESS: ("-o",),
    Pass.FRONT_END: ("--gen_c_file_name",),
    Pass.CICC: (
        "-o",
        "-olto",
        "--stub_file_name",
        "--gen_c_file_name",
        "--gen_device_file_name",
        "--tile_bc_file_name",
    ),
    Pass.PTXAS: ("-o",),
    Pass.TILEIRAS: ("-o",),
    Pass.FATBINARY: ("--create", "--embedded-fatbin"),
    Pass.HOST: ("-o",),
}
_PATH_OPTIONS = ("--orig_src_file_name", "--orig_src_path_name", "-nvvmir-library")
#: cudafe++ has it. In CUDA 11, and where there is no host code, the first cicc does.
MAKES_ID = "--gen_module_id_file"
_FILE = re.compile(re.escape(FOLDER) + r"/[^,]*")
_FILTER = "#$ -- Filter Dependencies -- > "


class Line(NamedTuple):
    tool: Pass
    argv: list[str]

    def value(self, option: str) -> str:
        for before, word in zip(["", *self.argv], self.argv, strict=False):
            if before == option or word.startswith(option + "="):
                return word if before == option else word.partition("=")[2]
        return ""

    @property
    def words(self) -> list[str | PathWord]:
        return typed(self.argv, _PATH_OPTIONS)

    @property
    def writes(self) -> list[str]:
        options = list(_WRITES[self.tool])
        if MAKES_ID in self.argv:
            options.append("--module_id_file_name")
        return list(filter(None, map(self.value, options)))

    @property
    def reads(self) -> list[str]:
        named = dict.fromkeys(path for word in self.argv if FOLDER in word for path in _FILE.findall(word))
        writes = self.writes
        return [path for path in named if path not in writes]

    @property
    def text(self) -> str:
        """The preprocessed file that a front end reads."""
        (path,) = (each for each in self.reads if each.endswith(".ii"))
        return path

    def with_value(self, option: str, value: str) -> Line:
        pairs = zip(["", *self.argv], self.argv, strict=False)
        words = (value if before == option else word for before, word in pairs)
        return self._replace(argv=[f"{option}={value}" if word.startswith(f"{option}=") else word for word in words])


def asking(argv: Sequence[str]) -> list[str]:
    """The command for a dry run, with one thread. With more, nvcc redirects each line, and 12.0 then fails."""
    args = nvcc_parser.parse(argv[1:])
    # The counts are swapped, since nvcc warns if two differ.
    last = next((arg.value for arg in reversed(args) if arg.name == "-t"), "1")
    swapped = {last: ["-t1"], "1": [f"-t{last}"]}
    words = (swapped.get(arg.value, arg.words) if arg.name == "-t" else arg.words for arg in args)
    return [argv[0], *(word for each in words for word in each), "--dryrun"]


def read(text: str, system: System) -> tuple[list[Line], str]:
    """The commands, and nvcc's own warnings. Raises Unsplittable for any line that is not understood."""
    warnings = ""
    for printed in text.splitlines():
        if printed.startswith("nvcc warning"):
            warnings += printed + "\n"
        elif not printed.startswith("#$ ") or not (
            re.match(r"#\$ \w+=", printed) or printed.startswith(_FILTER) or _is_plain(printed[3:])
        ):
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
    lines = [Line(_tool_of(argv), argv) for argv in commands_in(text, system)]
    written: set[str] = set()
    for line in lines:
        # For a target of PTX alone, ptxas only checks it.
        if (
            not (line.writes or line.tool == Pass.PTXAS)
            or not written.issuperset(line.reads)
            or not written.isdisjoint(line.writes)
        ):
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        written.update(line.writes)
    tools = [line.tool for line in lines]
    if Pass.HOST in tools or Pass.FRONT_END in tools:
        is_whole = tools.count(Pass.FRONT_END) == tools.count(Pass.HOST) == 1 and Pass.FATBINARY in tools
        is_whole = is_whole and tools[-1] == Pass.HOST
    else:
        is_whole = bool(lines and lines[-1].writes)
    if not (is_whole and Pass.CICC in tools and sum(MAKES_ID in each.argv for each in lines) == 1):
        raise Unsplittable(Unsplit.UNKNOWN_LINE)
    return lines, warnings


def commands_in(text: str, system: System) -> Iterator[list[str]]:
    """The tools that nvcc would run, each by the path that nvcc's own PATH gives it."""
    variables = cuda.dryrun_variables(text)
    own_folders = [
        folder for folder in variables.get("PATH", "").split(":") if folder not in programs.search_path(system)
    ]
    for line in re.findall(r"(?m)^#\$ (?!\w+=|--|rm )(.+)$", text):
        name, *words = shell_words(line) or [""]
        name = re.sub(r"\$(\w+)", lambda found: variables.get(found[1], found[0]), name)
        paths = () if "/" in name else (f"{folder}/{name}" for folder in own_folders)
        yield [next(programs.usable(paths, system), name), *words]


def _is_plain(command: str) -> bool:
    """Whether a shell would only split it into words."""
    unquoted = re.sub(
        r"""\\.|'[^']*'|"((?:[^"\\]|\\.)*)\"""",
        lambda found: _live(found[1] or ""),
        command.removeprefix('"$CICC_PATH/cicc"'),
    )
    return not re.search(r"""[$`*?<>|;&(){}\[~'"]|^--|^rm |\s#""", unquoted)


def _live(quoted: str) -> str:
    return "$" if re.search(r"[$`]", re.sub(r"\\.", "", quoted)) else "x"


def _tool_of(argv: list[str]) -> Pass:
    name = os.path.basename(argv[0])
    if name in (Pass.FRONT_END, Pass.CICC, Pass.PTXAS, Pass.TILEIRAS, Pass.FATBINARY):
        return Pass(name)
    if "-x" in argv and ("-E" in argv) != ("-c" in argv):
        return Pass.PREPROCESS if "-E" in argv else Pass.HOST
    raise Unsplittable(Unsplit.UNKNOWN_LINE)


def with_lasting_names(lines: list[Line]) -> list[Line]:
    """nvcc's names for one architecture's files depend on the others in the list, and keys must not."""
    stem = _stem(lines)
    names: dict[str, str] = {}
    for line in lines:
        if line.tool == Pass.CICC:
            for path in (*line.reads, *line.writes):
                if found := re.search(r"\.(cpp1\.ii|ptx|ltoir|tilebc|cudafe1\.(stub\.c|c|gpu))$", path):
                    names[path] = f"{stem}.{line.value('-arch')}.{found[1]}"
        elif line.tool in (Pass.PTXAS, Pass.TILEIRAS) and len(line.reads) == 1 and line.writes:
            names[line.writes[0]] = f"{names.get(line.reads[0], '').removesuffix('.ptx')}.{line.value('-arch')}.cubin"
    if len(set(names.values())) < len(names):
        raise Unsplittable(Unsplit.UNKNOWN_LINE)
    return [
        line._replace(argv=[_FILE.sub(lambda found: names.get(found[0], found[0]), word) for word in line.argv])
        for line in lines
    ]


def _stem(lines: Sequence[Line]) -> str:
    return (
        next(line for line in lines if MAKES_ID in line.argv).value("--module_id_file_name").removesuffix(".module_id")
    )


def for_device_alone(lines: list[Line], *, keeps_names: bool) -> list[Line]:
    """With the result among the intermediate files, whose names need not follow the source's, which may be random."""
    stem, last = _stem(lines), lines[-1]
    option = "--create" if last.tool == Pass.FATBINARY else "-o"
    ending = {Pass.CICC: "ptx", Pass.PTXAS: "cubin"}.get(last.tool, "fatbin")
    lines = [*lines[:-1], last.with_value(option, f"{stem}.{ending}")]
    if not lines[-1].value("--gen_c_file_name") and last.tool == Pass.CICC:
        # As for -cubin. Without these, cicc writes neither its module id nor the device code as C.
        options = {"--gen_c_file_name": "c", "--stub_file_name": "stub.c", "--gen_device_file_name": "gpu"}
        added = [word for option, suffix in options.items() for word in (option, f"{stem}.cudafe1.{suffix}")]
        lines[-1] = last._replace(argv=[last.argv[0], *added, *lines[-1].argv[1:]])
    if keeps_names:
        return lines
    renamed = (
        line._replace(argv=[word.replace(f"{stem}.", f"{FOLDER}/device.") for word in line.argv]) for line in lines
    )
    return [line.with_value("--include_file_name", "device.fatbin.c") for line in renamed]
