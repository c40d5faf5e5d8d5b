"""Splits a device pass at its unoptimised bitcode, so that an edit which leaves that alone skips the back end.

clang ignores the language's options when it reads bitcode, and some of them steer its code generator. So a pass is
split only if each of its options is known to act through the bitcode, or in the same way on both inputs.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import encode_json, get_json
from crosstool_shim.compilers.gcc.preprocessing import without
from crosstool_shim.compilers.gcc.remote import names_files
from crosstool_shim.config.context import Context
from crosstool_shim.model.pipeline import Action, RemoteCommand, StageInputs
from crosstool_shim.util import files
from crosstool_shim.util.process import Result

_HARMLESS = (
    r"-f(no-)?(cuda-(is-device|allow-variadic-functions|short-ptr)|gpu-(rdc|default-stream=.*|defer-diag)"
    r"|hip-(new-launch-api|kernel-arg-name|fp32-correctly-rounded-divide-sqrt)|offload-uniform-block|gpu-approx-\w+"
    r"|(type-)?visibility.*|apply-global-visibility-to-externs|half-no-semantic-interposition|threadsafe-statics"
    r"|(debug|coverage)-compilation-dir.*|(debug|macro|coverage|file)-prefix-map=.*|file-reproducible|dwarf[\w-]*"
    r"|deprecated-macro|autolink|gnuc-version=.*|skip-odr-check-in-gmf|(cxx-)?exceptions|rtti|addrsig|math-errno"
    r"|(function|data)-sections|unroll-loops|sized-deallocation|implicit-modules|wrapv|char8_t|(un)?signed-char"
    r"|denormal-fp-math(-f32)?=.*|fp-contract=(on|off|fast-honor-pragmas)|atomic-[\w-]+|unwind-tables=.*|common"
    r"|(error|\w+-backtrace)-limit.*|(template|constexpr|bracket)-\w+.*|message-length=.*|[\w-]*diagnostics.*)"
    r"|-fno-rounding-math|-munsafe-fp-atomics|-mrelocation-model|-mframe-pointer=.*|-mconstructor-aliases|-mllvm"
    r"|-mlink-builtin-bitcode|-mcode-object-version=.*|-main-file-name|--mrelax-relocations|-mrelax-all"
    r"|--offload-new-driver"
)
_NEEDING_A_LOOK = ("-f", "-m", "--", "-R", "-load", "-plugin", "-exception-model")
#: Only the front end has a use for these. The first take a value.
_FOR_SOURCE = (
    *("-D", "-U", "-I", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "-resource-dir"),
    *("-internal-isystem", "-internal-externc-isystem", "-mlink-builtin-bitcode", "-x"),
)
_FLAGS_FOR_SOURCE = r"-[DUI].+|-cuid=.*|-std=.*"
_WRITING_BITCODE = ("-emit-llvm-bc", "-emit-llvm-uselists", "-disable-llvm-passes")
#: A back end that is quicker than this is not worth writing bitcode and starting clang again.
_MIN_SECONDS = 0.5
#: A light pass that has grown by this much is measured again.
_GROWTH = 1.5


def is_understood(argv: Sequence[str]) -> bool:
    unknown = (word for word in argv if word.startswith(_NEEDING_A_LOOK) and not re.fullmatch(_HARMLESS, word))
    return argv[-3] == "-x" and not {"-emit-obj", "-S"}.isdisjoint(argv) and not any(unknown)


def can_be_split(argv: Sequence[str]) -> bool:
    """For CUDA, clang fuses every multiplication with an addition. From bitcode it spares those of libdevice."""
    return argv[-2] == "hip" and is_understood(argv)


def back_ends_words(argv: Sequence[str]) -> list[str]:
    return without(argv[:-1], _FOR_SOURCE, _FLAGS_FOR_SOURCE)


class Halves:
    def __init__(
        self,
        whole: Action,
        inputs: Callable[[Action], StageInputs],
        env: Mapping[str, str],
        source: str,
        context: Context,
    ) -> None:
        """`inputs` keys an action on its words and on the files that it reads."""
        self._whole, self._inputs, self._env = whole._replace(inputs=None), inputs, env
        self._store, self._is_forced = context.store, context.settings.text("reuse_kernels") == "on"
        self._memo = f"{files.digest_text('bitcode', whole.argv[0], whole.arch, source)}.{layout.MEMO}"
        self._is_redone = False

    def actions(self, shippable: Callable[[Action], Action]) -> list[Action]:
        whole, (output,) = self._whole, self._whole.writes
        if last := get_json(self._store, self._memo):
            return [
                whole,
                Action("its time", [output], expand=lambda results: self._after_whole(results[output], last)),
            ]
        bitcode = f"{output}.bc"
        flags = (bitcode if word == output else word for word in whole.argv)
        front = whole._replace(
            name=f"{whole.name}'s bitcode",
            argv=[*(word for word in flags if word not in ("-emit-obj", "-S")), *_WRITING_BITCODE],
            writes=[bitcode],
            tool="device front end",
            shown=self._shown,
        )
        argv = [*back_ends_words(whole.argv), "-x", "ir", bitcode]
        back = whole._replace(reads=[bitcode], argv=argv, tool="device back end", shown=self._shown)
        back = back._replace(inputs=lambda: self._inputs(back), remote_command=lambda: self._remote(back))
        last_step = Action("its messages", [bitcode, output], [output], expand=self._after_halves)
        return [shippable(front), back, last_step]

    def _shown(self, text: bytes) -> bytes:
        return b"" if self._is_redone else text

    def _remote(self, back: Action) -> RemoteCommand | None:
        return None if names_files([back.argv]) else RemoteCommand([back.argv], back.reads, env=self._env)

    def _after_halves(self, results: Mapping[str, Result]) -> list[Action]:
        (output,) = self._whole.writes
        front, back = results[f"{output}.bc"], results[output]
        # Without the source, the back end can't say where a warning belongs.
        if back.text:
            self._is_redone = True
            self._remember({"warns": True})
            return [self._whole._replace(reads=[output], remote_command=None)]
        if 0 < back.cpu_seconds < _MIN_SECONDS and not self._is_forced:
            self._remember({"seconds": front.cpu_seconds + back.cpu_seconds})
        return []

    def _after_whole(self, result: Result, last: Mapping[str, float]) -> list[Action]:
        if not result.text if last.get("warns") else result.cpu_seconds > last["seconds"] * _GROWTH:
            self._remember({})
        return []

    def _remember(self, why_whole: Mapping[str, float]) -> None:
        with contextlib.suppress(OSError):
            self._store.put(self._memo, encode_json(why_whole))
