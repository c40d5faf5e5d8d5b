"""nvcc's dialect, from CUDA 11.8 to 13.5. A toolkit's own `--help` says what it adds to this, and what it lacks."""

from __future__ import annotations

import re

from crosstool_shim.model.arguments import Form, Option, Trait
from crosstool_shim.model.option_table import Table, rows
from crosstool_shim.model.statistics import Refusal

FLAG = Form.FLAG
VALUE = Form.SEPARATE | Form.EQUALS
GLUED = VALUE | Form.JOINED
PATHS = Trait.LIST | Trait.PATH
WORDS = Trait.LIST | Trait.ESCAPED

#: The -Werror kinds of every release. One that a toolkit does not list is the host compiler's.
ERROR_KINDS = (
    "all-warnings",
    "cross-execution-space-call",
    "default-stream-launch",
    "deprecated-declarations",
    "ext-lambda-captures-this",
    "missing-launch-bounds",
    "reorder",
)

_PHASES = [
    *rows("-cuda|--cuda -cubin|--cubin -fatbin|--fatbin -ptx|--ptx -optix-ir|--optix-ir -ltoir|--ltoir"),
    *rows("-tilebc|--tilebc -tilecubin|--tilecubin -tilefatbin|--tilefatbin", FLAG, 0, Refusal.EXTRA_OUTPUTS),
    *rows("-E|--preprocess -c|--compile -dc|--device-c -dw|--device-w -dlink|--device-link"),
    *rows("-link|--link -lib|--lib -run|--run"),
    *rows("-M|--generate-dependencies -MM|--generate-nonsystem-dependencies", FLAG, Trait.DEPFILE),
    *rows("-MD|--generate-dependencies-with-compile -MP|--generate-dependency-targets", FLAG, Trait.DEPFILE),
    *rows("-MMD|--generate-nonsystem-dependencies-with-compile", FLAG, Trait.DEPFILE),
    *rows("-MF|--dependency-output -MT|--dependency-target-name", VALUE, Trait.DEPFILE | Trait.NAMES_OUTPUT),
    *rows("-h|--help -V|--version -code-ls|--list-gpu-code -arch-ls|--list-gpu-arch", FLAG, Trait.PROBE),
]

_FILES = [
    *rows("-o|--output-file -odir|--output-directory", VALUE, Trait.NAMES_OUTPUT),
    *rows("-D|--define-macro -U|--undefine-macro", GLUED, WORDS),
    *rows("-I|--include-path", GLUED, PATHS),
    *rows("-include|--pre-include -isystem|--system-include", VALUE, PATHS),
    *rows("-l|--library", GLUED, Trait.LIST | Trait.LINK),
    *rows("-L|--library-path", GLUED, PATHS | Trait.LINK),
    *rows("-optf|--options-file", VALUE, Trait.LIST),
    *rows("-x|--x -ccbin|--compiler-bindir -arbin|--archiver-binary", VALUE),
    *rows("-ldir|--libdevice-directory -target-dir|--target-directory", VALUE, 0, Refusal.HIDDEN_INPUTS),
    *rows("-noprof|--dont-use-profile", FLAG, 0, Refusal.HIDDEN_INPUTS),
    *rows("-cudart|--cudart -cudadevrt|--cudadevrt -hls|--host-linker-script", VALUE, Trait.LINK),
    *rows("-shared|--shared -nodlink|--no-device-link -aug-hls|--augment-host-linker-script", FLAG, Trait.LINK),
    *rows("-r|--relocatable-link|--host-relocatable-link", FLAG, Trait.LINK),
]

_PASSED_ON = [
    *rows("-Xcompiler|--compiler-options -Xptxas|--ptxas-options -Xnvlink|--nvlink-options", VALUE, WORDS),
    *rows("-Xarchive|--archive-options -Xnvprune|--nvprune-options -Xtileiras|--tileiras-options", VALUE, WORDS),
    *rows(
        "-Xcudafe|--cudafe-options -Xcicc|--cicc-options -Xfatbin|--fatbin-options -run-args|--run-args", VALUE, WORDS
    ),
    *rows("-Xlinker|--linker-options", VALUE, Trait.LIST | Trait.LINK),
]

_CODE = [
    *rows("-arch|--gpu-architecture -code|--gpu-code -gencode|--generate-code", VALUE, Trait.ARCH),
    *rows("-O|--optimize -m|--machine -t|--threads", GLUED),
    *rows("-g|--debug", FLAG, Trait.DEBUG),
    *rows("-G|--device-debug -lineinfo|--generate-line-info -src-in-ptx|--source-in-ptx", FLAG, Trait.RAW_PATHS),
    *rows("-fdevice-sanitize|--fdevice-sanitize -sanitize|--sanitize", VALUE, Trait.RAW_PATHS),
    *rows("-std|--std -stdlib|--stdlib -rdc|--relocatable-device-code -e|--entries", VALUE),
    Option("-Werror", VALUE, ("--Werror",), choices=ERROR_KINDS),
    *rows(
        "-opt-info|--optimization-info -Ofc|--Ofast-compile -dQ|--version-ident -brief-diag|--brief-diagnostics", VALUE
    ),
    *rows(
        "-jtd|--jump-table-density -idp|--input-drive-prefix -ddp|--dependency-drive-prefix -dp|--drive-prefix", VALUE
    ),
    *rows("-pg|--profile -dlto|--dlink-time-opt -noeh|--no-exceptions -w|--disable-warnings"),
    *rows("-nohdinitlist|--no-host-device-initializer-list -nohdmoveforward|--no-host-device-move-forward"),
    *rows("-res-usage|--resource-usage -ewp|--extensible-whole-program -astoolspatch|--compile-as-tools-patch"),
    *rows("-err-no|--display-error-number -no-err-no|--no-display-error-number -reloc-ptx|--relocatable-ptx"),
    *rows("-safety-compat|--safety-compatibility"),
]


def _paired(names: str, form: int = FLAG, uncacheable: Refusal | None = None) -> list[Option]:
    """Options whose two spellings differ by a dash."""
    return [Option(f"-{name}", form, (f"--{name}",), 0, uncacheable) for name in names.split()]


_PAIRED = [
    *_paired("allow-unsupported-compiler use-local-env force-cl-env-setup lto gen-opt-lto m32 m64 no-align-double"),
    *_paired("expt-relaxed-constexpr extended-lambda expt-extended-lambda use_fast_math extra-device-vectorization"),
    *_paired("forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts jobserver"),
    *_paired("keep-device-functions restrict no-compress qpp-config skip-ptx-semantics-check fdevice-syntax-only"),
    *_paired("Wreorder Wdefault-stream-launch Wmissing-launch-bounds Wext-lambda-captures-this Wconversion"),
    *_paired("Wno-deprecated-declarations Wno-deprecated-gpu-targets"),
    *_paired("concat enable-tile prune simt-only tile-only utf-8"),
    *_paired("dopt ftemplate-backtrace-limit ftemplate-depth fmax-errors maxrregcount default-stream", VALUE),
    *_paired("ftz prec-div prec-sqrt fmad split-compile split-compile-extended compress-mode frandom-seed", VALUE),
    *_paired("static-global-template-stub device-entity-has-hidden-visibility device-stack-protector", VALUE),
    *_paired("diag-error diag-suppress diag-warn tile-preview apply-controls fdevice-time-trace-granularity", VALUE),
]

_NOT_CACHED = [
    *rows("-v|--verbose -v2|--verbose2 -dryrun|--dryrun", FLAG, 0, Refusal.REPORTS_ON_THE_RUN),
    *rows("-objtemp|--objdir-as-tempdir -clean|--clean-targets", FLAG, 0, Refusal.EXTRA_OUTPUTS),
    *_paired("keep save-temps", FLAG, Refusal.EXTRA_OUTPUTS),
    *_paired("keep-dir time fdevice-time-trace", VALUE, Refusal.EXTRA_OUTPUTS),
]

OPTIONS = [*_PHASES, *_FILES, *_PASSED_ON, *_CODE, *_PAIRED, *_NOT_CACHED]
TABLE = Table(OPTIONS)

_HELP_ROW = r"(?m)^(--[\w+-]+)(?: (\S.*?))?\s+(?:\((-[\w+-]+)\)|--[\w-]+)\s*$"
#: `--help` shows no value for these, though they take one.
_VALUE_NOT_SHOWN = ("--dependency-output",)


def listed_in_help(text: str) -> list[tuple[str, str, bool]]:
    """Each option of `nvcc --help`: its long name, its short name, and whether it takes a value."""
    found = re.findall(_HELP_ROW, text)
    return [(long, short or long[1:], bool(value) or long in _VALUE_NOT_SHOWN) for long, value, short in found]


def error_kinds_in_help(text: str) -> list[str]:
    allowed = re.search(r"(?ms)^--Werror .*?Allowed values for this option:(.*?)\.$", text)
    return re.findall(r"'([\w-]+)'", allowed[1]) if allowed else list(ERROR_KINDS)


def table_with(new_options: list[tuple[str, str, bool]], error_kinds: list[str]) -> Table:
    """The table, with a toolkit's options that it lacks. What they write is unknown, so they are not cached."""
    if not new_options and set(error_kinds) == set(ERROR_KINDS):
        return TABLE
    new = [
        Option(short, VALUE if takes_value else FLAG, (long,), 0, Refusal.UNKNOWN_OPTION)
        for long, short, takes_value in new_options
    ]
    return Table([*new, *OPTIONS, TABLE["-Werror"]._replace(choices=tuple(error_kinds))])
