"""Which files a compile may read, as far as is known before it runs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from crosstool_shim.model.base_dirs import is_within
from crosstool_shim.util import depfiles
from crosstool_shim.util.globs import source_regex
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.system import System

#: A file as (its path, ""), or a set of files as (a folder, a glob under it).
Files = Sequence[str]


class PossibleInputs:
    def __init__(self, system: System, **fields: Any) -> None:
        self._system = system
        self.title: str = fields["title"]
        self.cwd: str = fields["cwd"]
        self.sources: list[str] = fields["sources"]
        self.forced: list[str] = fields["forced"]  # by -include
        self.folders: list[str] = fields["folders"]
        self.depfile: str = fields["depfile"]
        #: What the rule on standard output is for, under -M.
        self.listed_target: str = fields["listed_target"]
        #: The folders whose headers the depfile leaves out.
        self.unlisted: list[str] = fields["unlisted"]

    @property
    def fields(self) -> dict[str, Any]:
        """As they are written in a compile's lock file."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def may_read(self, outputs: Sequence[Files]) -> bool:
        folders = [*self.folders, *map(os.path.dirname, self.sources)]
        return (
            self.leads_to(outputs, folders)
            or self.any_among([*self.sources, *self.forced], outputs)
            or self.depfile_names(outputs)
        )

    def leads_to(self, outputs: Sequence[Files], folders: Iterable[str]) -> bool:
        for folder in {self._system.real_path(os.path.join(self.cwd, each)) for each in set(folders)}:
            for base, glob in outputs:
                if is_within(base, folder) or (("/" in glob or "**" in glob) and is_within(folder, base)):
                    return True
        return False

    def any_among(self, paths: Iterable[str], outputs: Sequence[Files]) -> bool:
        endings = tuple(map(_ending, outputs))
        candidates = (os.path.join(self.cwd, path) for path in paths if path.endswith(endings))
        return any(holds(each, resolved(path, self._system)) for path in candidates for each in outputs)

    def depfile_names(self, outputs: Sequence[Files]) -> bool:
        text = self._system.read_text(os.path.join(self.cwd, self.depfile)) if self.depfile else ""
        # Most depfiles need no parsing.
        names = (os.path.basename(base) + ("/" if glob else "") for base, glob in outputs)
        if not text or not any(depfiles.escape(name) in text for name in names):
            return False
        return self.any_among(depfiles.prerequisites(text), outputs)

    def _includes(self, outputs: Sequence[Files]) -> bool:
        """By `..` or through a link. The text is followed only where a source names an output, or one is missing."""
        texts = [
            self._system.read_text(path)
            for path in (os.path.join(self.cwd, each) for each in self.sources)
            if self._system.is_file(path)
        ]
        missing = any(not self._system.exists(base) for base, _ in outputs)
        named = any(os.path.basename(base) in text for text in texts for base, _ in outputs)
        if named or (missing and any(re.search(r'include\s*(?:"|<[^>]*/)', text) for text in texts)):
            return self.mentions(outputs)
        return False

    def needs_any(self, generators: Sequence[dict[str, Any]]) -> bool:
        """Asked of all their outputs at once, so that each folder is resolved once."""
        outputs = [some for each in generators if not each["only_for"] for some in each["outputs"]]
        together = [{"only_for": (), "outputs": outputs}] if outputs else []
        return any(map(self.needs, (*together, *(each for each in generators if each["only_for"]))))

    def needs(self, generator: dict[str, Any]) -> bool:
        """For a declared generator, as the settings hold it."""
        if not generator["only_for"]:
            outputs = settled(generator["outputs"], self._system)
            return self.may_read(outputs) or self._includes(outputs)
        paths = [os.path.normpath(os.path.join(self.cwd, source)) for source in self.sources]
        paths += map(self._system.real_path, paths[:])
        return any(re.fullmatch(regex, path, re.S) for _, regex in generator["only_for"] for path in paths)

    def mentions(self, outputs: Sequence[Files]) -> bool:
        """Whether a compile names an output, judged from its text."""
        pending = [os.path.join(self.cwd, path) for path in (*self.sources, *self.forced)]
        folders = [os.path.join(self.cwd, folder) for folder in self.folders]
        seen = set()
        while pending:
            path = pending.pop()
            if self.any_among([path], outputs):
                return True
            if self._system.is_file(path) and (real := self._system.real_path(path)) not in seen:
                seen.add(real)
                text = self._system.read_text(path)
                for name in re.findall(r'(?:include|embed)\w*[ \t(]*[<"]([^<>"\n\0]+)', text):
                    pending += [os.path.join(folder, name) for folder in (os.path.dirname(path), *folders)]
                if re.search(r"#[ \t]*include[ \t]+\w", text) and _names_any(text, outputs):
                    return True
        return False


def _names_any(text: str, outputs: Sequence[Files]) -> bool:
    """For `#include MACRO`."""
    names = (source_regex((glob or base).rpartition("/")[2]) for base, glob in outputs)
    return any(re.search(name + '[">]', text) for name in names)


def resolved(path: str, system: System) -> str:
    """An output may itself be a link, so only its folder is resolved."""
    folder, name = os.path.split(path)
    return os.path.join(system.real_path(folder), name)


def settled(sets: Iterable[Files], system: System) -> list[Files]:
    return [[system.real_path(base), glob] if glob else [resolved(base, system), ""] for base, glob in sets]


def holds(some: Files, path: str) -> bool:
    base, glob = some
    if not glob:
        return path == base
    return is_within(path, base) and bool(re.fullmatch(source_regex(glob), path[len(base.rstrip("/")) + 1 :], re.S))


def _ending(some: Files) -> str:
    return re.split(r"[*?/\]}]", some[1])[-1] if some[1] else os.path.basename(some[0])
