"""Sends a pass of gcc or clang to a farm with its source and its headers, so that the worker sees what it would here.

The files lie in a copy of their folders, under ROOT. The worker also preprocesses them, and its result counts only if
that text equals ours. So a header that is missing there, or found in another order, can't change an object.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from crosstool_shim.compilers.gcc.preprocessing import without
from crosstool_shim.compilers.gcc.remote import HOST_BOUND, names_files
from crosstool_shim.compilers.keys import file_names
from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.keys.preprocessed import Preprocessed
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.arguments import Trait
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.pipeline import FOLDER, PathWord, RemoteCommand, typed
from crosstool_shim.util import files
from crosstool_shim.util.process import Result

ROOT = f"{FOLDER}/.root"
_OUTPUT, _TEXT = f"{FOLDER}/shipped.out", f"{FOLDER}/shipped.i"
_SEARCHED = ("-I", "-iquote", "-isystem", "-idirafter")
_READ = (
    *_SEARCHED,
    *("-include", "-imacros", "-internal-isystem", "-internal-externc-isystem", "-c-isystem", "-cxx-isystem"),
    *("-resource-dir", "-isysroot", "-mlink-builtin-bitcode", "-fmacro-prefix-map", "-ffile-prefix-map"),
)
_DEPFILE_OPTIONS = ("-MD", "-MMD", "-MF", "-MT", "-MQ", "-dependency-file")
_FOR_CODE = r"-S|-emit-(obj|llvm-bc|llvm-uselists)"
#: Their files are no text that a preprocessor shows.
_NOT_SHOWN = r"-fmodule.*|-include-pch|-fpch.*|-[fv]*vfsoverlay.*|-I-|-fsanitize.*|-f(no-)?(working-dir|unique-int).*"


def for_pass(
    commands: Sequence[Sequence[str]], key: CompileKey, env: Mapping[str, str], ask: Ask
) -> RemoteCommand | None:
    """`commands` are the compiler proper, and perhaps its assembler. None if it must stay. This writes its depfile."""
    compiler, *assembler = commands
    is_clang = compiler[1] == "-cc1"
    bound = (word for word in compiler if re.fullmatch(f"{HOST_BOUND}|{_NOT_SHOWN}", word))
    if key.job.any_has(Trait.RAW_PATHS) or any(is_clang or not word.startswith("-fopenmp") for word in bound):
        return None
    local = f"{FOLDER}/{os.urandom(4).hex()}.i"
    flags = [] if is_clang else ["-v", "-fpch-preprocess"]
    result, found = ask(Command([*_preprocessing(compiler), *flags], key.commands[0].env), local)
    text = Preprocessed(files.read(local))
    files.remove(local)
    if result.status or found.trouble or _is_bound(text, found, is_clang=is_clang):
        return None
    source = key.job.sources[0].words[0]
    words = without(compiler, _DEPFILE_OPTIONS, "-MP|-sys-header-deps")
    words = words if is_clang else _with_whole_search(words, result.text, text)
    typed_words = typed(words, _READ, [source])[1:]
    if names_files([["", *(word for word in typed_words if isinstance(word, str))], *assembler]):
        return None
    there = [words[0], *map(_moved, typed_words)]
    there.insert(1 + is_clang, f"-fmacro-prefix-map={ROOT}=")
    libraries = [word for before, word in itertools.pairwise(words) if before == "-mlink-builtin-bitcode"]
    found.add(Dependency.FILE, *libraries)
    found.stamps.update({path: files.stamp(path) for path in libraries})
    *first, last = there, *assembler
    output = last[last.index("-o") + 1]
    is_bitcode = "-emit-llvm-bc" in words

    def is_exact(result: Result, outputs: Sequence[bytes]) -> bool:
        # A message would name the copies. Bitcode names its source, and only a back end reads that.
        holds_a_path = not is_bitcode and os.fsencode(FOLDER) + b"/.root" in outputs[0]
        return not (result.text or holds_a_path) and _comparable(outputs[1]) == _comparable(text.text)

    return RemoteCommand(
        [[*_preprocessing(there), "-o", _TEXT], *first, [_OUTPUT if word == output else word for word in last]],
        [word for word in words if word.startswith(FOLDER) and word != words[words.index("-o") + 1]],
        env=env,
        is_exact=is_exact,
        found=found,
        copies=dict(_copies([*(path for run in found.runs for path in run.reads), *libraries], typed_words)),
        cwd=ROOT + os.getcwd(),
        outputs=[_OUTPUT, _TEXT],
    )


def _preprocessing(argv: Sequence[str]) -> list[str]:
    return [*without(argv, ("-o", "-fcuda-include-gpubinary"), _FOR_CODE + "|-fembed-offload-object=.*"), "-E"]


def _is_bound(text: Preprocessed, found: Accesses, *, is_clang: bool) -> bool:
    """Whether what follows preprocessing reads a file, or puts a path in the code."""
    if text.asks_for_file_names or text.includes_in_assembler or b"#pragma GCC pch_preprocess" in text.text:
        return True
    own = [path for path, is_system in text.files.items() if not is_system]
    texts = found.texts_read() if is_clang and b"__PRETTY_FUNCTION__" in text.text else {}
    return file_names.names_unnamed_types(texts, [path for path in texts if path in own or path not in text.files])


def _with_whole_search(words: Sequence[str], verbose: str, text: Preprocessed) -> list[str]:
    """gcc has folders built in. It also takes the real path of a system header, where that is shorter."""
    quoted, _, rest = verbose.partition('#include "..." search starts here:\n')[2].partition("#include <...>")
    lists = [re.findall(r"(?m)^ (.*)", part) for part in (quoted, rest.partition("End of search list.")[0])]
    named = {word.path.rstrip("/") for word in typed(words, ["-I"])[1:] if isinstance(word, PathWord)}
    named |= {word[2:].rstrip("/") for word in words if word.startswith("-I")}
    named -= set(re.findall(r'ignoring duplicate directory "(.*?)/*"\n +as it is a non-system', verbose))
    search = [word for folder in lists[0] for word in ("-iquote", folder)]
    for folder in lists[1]:
        is_own = folder.rstrip("/") in named
        search += ["-I", folder] if is_own else ["-isystem", min(folder, os.path.realpath(folder), key=len)]
    first = ["-include", "stdc-predef.h"] if any(path.endswith("/stdc-predef.h") for path in text.files) else []
    kept = without(words[1:], (*_SEARCHED, "-iprefix", "-isysroot", "-imultiarch"), "-(I|iquote|isystem|idirafter).+")
    return [words[0], "-nostdinc", "-fno-canonical-system-headers", *search, *first, *kept]


def _moved(word: str | PathWord) -> str:
    if isinstance(word, str):
        return word
    return word.option + (ROOT if word.path.startswith("/") else "") + word.path


def _copies(paths: Sequence[str], words: Sequence[str | PathWord]) -> Iterator[tuple[str, str]]:
    """Each file's place under ROOT. A folder that a path only passes through gets an empty file, to be there."""
    cwd = os.getcwd()
    for path in paths:
        if os.path.isfile(path) and not path.startswith(FOLDER):
            yield ROOT + os.path.normpath(os.path.join(cwd, path)), path
    for path in ("./..", *paths, *(word.path for word in words if isinstance(word, PathWord))):
        for climb in re.finditer(r"/\.\.(?![^/])", whole := os.path.join(cwd, path)):
            yield ROOT + os.path.normpath(f"{whole[: climb.start()]}/.folder"), os.devnull


def _comparable(text: bytes) -> bytes:
    """Linux ignores a line marker's flag 4."""
    text = re.sub(rb'(\n# \d+ ")' + re.escape(os.fsencode(ROOT)), rb"\1", b"\n" + text)
    return re.sub(rb'("(?: [12])? 3) 4\n', rb"\1\n", text)
