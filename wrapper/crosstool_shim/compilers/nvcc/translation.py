"""Arguments in gcc's dialect to nvcc's words. Those in nvcc's own dialect keep their spelling."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from crosstool_shim.compilers.link import inputs
from crosstool_shim.compilers.nvcc import forwarding, quoting
from crosstool_shim.compilers.nvcc import options as nvcc_options
from crosstool_shim.config.context import Context
from crosstool_shim.config.rules.gate import Gate
from crosstool_shim.model import changes, languages
from crosstool_shim.model.arguments import Arg, Dialect, Side, values_of
from crosstool_shim.model.changes import Declared
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.languages import Language
from crosstool_shim.util import depfiles
from crosstool_shim.util.errors import UserError

_SAME_IN_BOTH = ("-c", "-E", "-M", "-MM", "-MD", "-MMD", "-MP", "-w", "-v", "-shared", "-m64", "-r")
_PATH_LISTS = ("-I", "-isystem", "-include", "-L", "-l")
_SUFFIXES_NVCC_LINKS = (".o", ".obj", ".a", ".lib", ".so", ".res", ".cubin", ".fatbin", ".ltoir", ".gpu", ".cup")
#: Linker flags that govern the inputs after them.
_POSITIONAL = r"--?(whole-archive|(no-)?as-needed|push-state|start-lib|B(static|dynamic)|static|dn|dy|b|format=.*)"
_ENDING = r"--?(no-whole-archive|pop-state|end-lib|call_shared)"


class Translation:
    def __init__(self, job: Job, context: Context, gate: Gate) -> None:
        self.job = job
        self._gate = gate
        self._system = context.system
        self.scratch = context.scratch
        self.files: dict[str, str] = {}
        own = [arg for arg in job.args if arg.dialect == Dialect.GCC and not arg.side]
        # Options of one name keep their order only if all take one route.
        self._through_host = {
            arg.name for arg in own if arg.name in _PATH_LISTS and not quoting.can_name(arg.value or "")
        }
        if any(arg.name == "-g" and arg.value for arg in own):
            self._through_host.add("-g")
        self._links = job.phase == Phase.LINK
        #: Whether inputs must stay among the linker's flags, and whether one of those has come yet.
        self._keeps_order = self._links and (gate.routed or _has_bracketed_inputs(job.args))
        self._position_matters = False
        self._target_given = False

    def words(self) -> list[str]:
        words: list[str] = []
        for arg in self.job.args:
            words += self._words_for(arg)
            if arg.name in ("-Wl,", "-Xlinker") and self._keeps_order:
                self._position_matters |= any(re.fullmatch(_POSITIONAL, word) for word in inputs.linker_words(arg))
        return words + self._defaults()

    def _words_for(self, arg: Arg) -> Sequence[str]:
        if arg.is_input and not arg.language:
            return self._link_input(arg)
        if arg.name == "-l" and self._position_matters:
            return self._kept_in_place(arg, [f"-l{name}" for name in values_of([arg], "-l")])
        if arg.side in (Side.HOST, Side.DEVICE) and (arg.dialect == Dialect.GCC or arg.name in ("-D", "-U", "-O")):
            return self._for_one_side(arg)
        if arg.dialect == Dialect.NVCC:
            return self._own(arg)
        change = self._change_of_forwarded(arg)
        if self._is_forwarded(arg) and not change:
            return arg.words
        if arg.parts and arg.name != "-Wp,":
            return [word for part in arg.parts for word in self._words_for(part)]
        if arg.name in ("-Wl,", "-Xlinker"):
            return self._gate.words_for(change or changes.LINKER_FLAG, arg, _for_linker(inputs.linker_words(arg)))
        if arg.side == Side.HOST_COMPILER:
            return for_host(arg.words)  # A rule has opened its -Xcompiler.
        native = None if arg.name in self._through_host else self._native(arg)
        if native is None:
            return self._gate.words_for(change or changes.HOST_FLAG, arg, for_host(arg.words))
        spelling = changes.NVCC_QUOTING if arg.name in ("-D", "-U", "-o") else changes.NVCC_SPELLING
        return self._gate.words_for(change or spelling, arg, native)

    def _is_forwarded(self, arg: Arg) -> bool:
        return not (self._gate.routed or arg.is_added) and forwarding.is_forwarded(arg, self.job)

    def _change_of_forwarded(self, arg: Arg) -> Declared | None:
        if not self._is_forwarded(arg):
            return None
        if self._keeps_order and arg.name == "-Wl,":
            return changes.LINKER_ORDER
        return changes.FORWARDED_TEXT if forwarding.loses_meaning(arg) else None

    def _own(self, arg: Arg) -> Sequence[str]:
        is_fused = len(arg.words) == 1 and re.match(r"-[\w-]+\s", arg.words[0])
        if is_fused and arg.name not in ("-D", "-U", "-I", "-L", "-l"):
            return self._gate.words_for(changes.FUSED_WORDS, arg, arg.words[0].split(None, 1))
        return arg.words

    def _native(self, arg: Arg) -> Sequence[str] | None:
        """nvcc's own form of a gcc flag, where it has one."""
        name, value = arg.name, arg.value or ""
        if arg.is_input:
            quoting.check_input(value)
            return arg.words
        if name in _SAME_IN_BOTH or (name == "-g" and not value):
            return [name]
        if name in ("-D", "-U"):
            return _spelled(arg, quoting.macro(value.partition("\n")[0]))
        if name in _PATH_LISTS:
            return _spelled(arg, quoting.listed_path(value))
        match name:
            case "-o":
                return ["-o", quoting.output(value)]
            case "-MF":
                return ["-MF", value]
            case "-MT" | "-MQ":
                first, self._target_given = not self._target_given, True
                return ["-MT", depfile_target(self.job)] if first else []
            case "-x":
                return [] if value == "none" else ["-x", "cu" if languages.of_name(value) == Language.CUDA else value]
            case "-O" if value in ("", "0", "1", "2", "3"):
                return [f"-O{value or 1}"]
            case "-std" if value.startswith("c++"):
                return [f"-std={value}"]
            case "-ftemplate-depth" | "-ftemplate-backtrace-limit":
                return [f"{name}={value}"]
            case "-W" if value.removeprefix("error=") in set(nvcc_options.ERROR_KINDS) - {
                "reorder",
                "deprecated-declarations",
            }:
                return ["-Werror", value.removeprefix("error=")]
            case "-S" | "-fsyntax-only":
                return ["-c", "-Xcompiler", name]
            case "-###":
                return ["--dryrun"]
            case "-save-temps":
                return ["--keep"]
        return None

    def _for_one_side(self, arg: Arg) -> Sequence[str]:
        if arg.name in ("-D", "-U"):
            words = ["-include", self._macro_header(arg)]
            reason = "nvcc gives each -D to every pass, so a header tests __CUDA_ARCH__."
        elif arg.side == Side.HOST:
            words, reason = for_host(arg.words), changes.HOST_FLAG.reason
        elif arg.name == "-O" and (arg.value or "").isdigit():
            words, reason = ["-Xptxas", arg.text], "ptxas optimises device code."
        elif arg.text == "-ffast-math":
            words, reason = ["--use_fast_math"], "This is nvcc's fast math, for device code alone."
        else:
            raise UserError(
                f"nvcc has no way to give {arg.text}, from {arg.origin}, to the device pass alone. "
                "Use one of nvcc's device options, such as -Xptxas, in its place."
            )
        return words if self._gate.makes(changes.ONE_PASS, [arg], words, why=reason) else arg.words

    def _macro_header(self, arg: Arg) -> str:
        name, equals, body = (arg.value or "").partition("\n")[0].partition("=")
        guard = "#ifndef __CUDA_ARCH__" if arg.side is Side.HOST else "#ifdef __CUDA_ARCH__"
        lines = [f"#undef {name.partition('(')[0]}"]
        if arg.name == "-D":
            lines.append(f"#define {name} {body if equals else 1}\n")
        path = self.scratch.fresh_path(f"{arg.side}-only.h")
        self.files[path] = "\n".join([guard, *lines, "#endif\n"])
        return path

    def _link_input(self, arg: Arg) -> Sequence[str]:
        path = arg.words[0]
        if self._position_matters:
            return self._kept_in_place(arg, [path])
        if self._links and not path.endswith(_SUFFIXES_NVCC_LINKS) and self._system.is_file(path):
            return self._gate.words_for(changes.LINKER_INPUT, arg, _for_linker([path]))
        if arg.dialect == Dialect.GCC:
            quoting.check_input(path)
        return arg.words

    def _kept_in_place(self, arg: Arg, items: list[str]) -> Sequence[str]:
        words = _for_linker(items)
        for item in items:
            if item.startswith("-l") or item.endswith((".o", ".a")):
                words += ["-Xnvlink", quoting.shell_word(item)]  # It may hold relocatable device code.
        return self._gate.words_for(changes.LINKER_ORDER, arg, words)

    def _defaults(self) -> list[str]:
        """Where gcc and nvcc would choose different names."""
        job, words = self.job, []
        if job.named_output is None and job.stop in ("-S", "-fsyntax-only") and job.phase == Phase.COMPILE:
            words += ["-o", quoting.output(job.output or self.scratch.fresh_path("unused.o"))]
        in_gcc_terms = any(arg.name in ("-MD", "-MMD") and arg.dialect == Dialect.GCC for arg in job.args)
        if in_gcc_terms and job.depfile and job.named_output:
            if "-MF" not in job.names and quoting.output(job.depfile) != job.depfile:
                words += ["-MF", job.depfile]
            if not self._target_given and depfiles.escape(job.named_output) != job.named_output:
                words += ["-MT", depfiles.escape(job.named_output)]
        return words if self._gate.makes(changes.GCC_DEFAULT, [], words) else []


def _has_bracketed_inputs(args: Sequence[Arg]) -> bool:
    """Whether a library stands between two linker flags that govern it. nvcc would put the flags side by side."""
    marks = ""
    for arg in args:
        if arg.name == "-l" or (arg.is_input and not arg.language and not arg.words[0].endswith(".o")):
            marks += "i"
        marks += "".join("f" for word in inputs.linker_words(arg) if re.fullmatch(f"{_POSITIONAL}|{_ENDING}", word))
    return bool(re.search("fi+f", marks))


def depfile_target(job: Job) -> str:
    return " ".join([*values_of(job.args, "-MT"), *map(depfiles.escape, values_of(job.args, "-MQ"))])


def for_host(words: Iterable[str]) -> list[str]:
    return [each for word in words for each in ("-Xcompiler", quoting.shell_word(word))]


def _for_linker(words: Iterable[str]) -> list[str]:
    return [each for word in words for each in ("-Xlinker", quoting.linker_word(word))]


def _spelled(arg: Arg, value: str) -> list[str]:
    glued = len(arg.words) == 1 and len(arg.name) == 2 and not value.startswith("=")
    return [arg.name + value] if glued else [arg.name, value]
