"""From the evidence of a finished compile to the conditions under which its result holds."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim import conditions
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import Trait, leaves
from crosstool_shim.discovery import headers, key, tools
from crosstool_shim.discovery.evidence import Evidence
from crosstool_shim.errors import Uncacheable
from crosstool_shim.places import BAZEL_PWD, SCRATCH, Places
from crosstool_shim.plan import Discovery
from crosstool_shim.storage.memo import Memo
from crosstool_shim.system import files

#: How a driver asks its parts for a side output, in case a script or a configuration file added the flag.
_SIDE_OUTPUT = (
    r"-f(test-coverage|profile-arcs|stack-usage|dump-.*)|-gsplit-dwarf|-(split-dwarf|stack-usage|coverage-\w+)-file.*"
)
#: Symbols that a compiler makes from the paths of a translation unit, and that two units must not share.
#: nvcc's names an external symbol where there is one, which two units can't share either.
_UNIT_ID = re.compile(rb"__hip_cuid_|__cuda_cuid_|uid[0-9a-f]{16}_|_GLOBAL__N__[0-9a-f]{8}_\d+_\w+?_[0-9a-f]{8}_\d")


class Findings:
    def __init__(self, job: Job, evidence: Evidence, outputs: Sequence[str], places: Places) -> None:
        self.job = job
        self.evidence = evidence
        self.outputs = outputs
        self.places = places
        self.found = Discovery()
        self._scratch = places.local(SCRATCH)
        self._words = {word for argv in evidence.commands for word in argv}

    def gather(self, drivers: list[str], keyed: Mapping[str, str], memo: Memo) -> Discovery:
        found, evidence = self.found, self.evidence
        sources = [arg.value or "" for arg in self.job.sources]
        texts = {path: _read(path) for path in (*sources, *evidence.files)}
        self._check_outputs()
        self._check_text(texts)
        written = {os.path.abspath(path) for path in self.outputs}
        found.add(conditions.FILE, *texts, *(arg.value or "" for arg in self.job.link_inputs))
        found.add(conditions.FILE, *tools.named_inputs(evidence, written))
        headers.add_lookups(found, evidence, texts, sources)
        scripts = tools.add_programs(found, evidence, drivers, memo)
        if "=native" in scripts or "=native'" in evidence.listing:
            found.add(conditions.CPU, "")
        lasting = {path: text for path, text in texts.items() if not path.startswith(self._scratch)}
        self._bind_places(lasting, scripts + "\0".join(keyed.values()))
        found.conditions = {each: None for each in found.conditions if not each[1].startswith(self._scratch)}
        found.missing = {
            folder: paths for folder, paths in found.missing.items() if not folder.startswith(self._scratch)
        }
        return found

    def _check_outputs(self) -> None:
        expected = any(arg.option.side_output or arg.has(Trait.OUTPUT_IN_OBJECT) for arg in leaves(self.job.args))
        for word in self._words:
            depfile = word in ("-MD", "-MMD", "-dependency-file") and not self.job.depfile
            if depfile or (not expected and re.fullmatch(_SIDE_OUTPUT, word)):
                raise Uncacheable("extra_outputs", f"something behind the driver adds {word}")

    def _check_text(self, texts: Mapping[str, bytes]) -> None:
        began = self.evidence.began
        if any(
            re.search(rb"pragma\s+(GCC|clang)\s+dependency", text) for text in texts.values() if b"dependency" in text
        ):
            raise Uncacheable("hidden_inputs", "#pragma GCC dependency")
        for text in self.evidence.texts:
            if self.evidence.search_paths and not text.has_markers:
                raise Uncacheable("hidden_inputs", "a flag keeps the preprocessor from naming its files")
            if text.includes_in_assembler:
                raise Uncacheable("assembler_include")
            if text.holds_time(began):
                raise Uncacheable("time_macro")
            if text.holds_timestamp:
                spelled = [*texts.values(), *map(os.fsencode, self._words)]
                if any(b"__TIMESTAMP__" in each for each in spelled):
                    raise Uncacheable("time_macro")
            if text.holds_date(began):
                self.found.add(conditions.DATE, "")

    def _bind_places(self, texts: Mapping[str, bytes], settings: str) -> None:
        """Ties the result to this checkout, if its path shaped the result or was not named relative to it."""
        result = b"\0".join(
            files.read(path) for path in self.outputs if path != self.job.depfile and os.path.isfile(path)
        )
        records_command = "-dwarf-debug-flags" in self._words
        debugging = any(re.fullmatch(r"-g|-g[1-3]|-ggdb\d?|-debug-info-kind=.*", word) for word in self._words)
        unexpected = records_command or (debugging and not key.has_debug_information(self.job))
        for name, folder in self.places.bases.items():
            raw = os.fsencode(folder)
            absolute = any(path.startswith(folder + "/") for path in texts)
            unmapped = absolute and key.mapped(folder, self.job, "-fmacro-prefix-map") == folder
            if (
                unexpected
                or raw in result
                or folder in settings
                or (absolute and debugging and key.mapped(folder, self.job, "-fdebug-prefix-map") == folder)
                or any(text.mentions(folder) or (unmapped and text.asks_for_file_names) for text in self.evidence.texts)
                or any(quote + raw + b"/" in text for text in texts.values() for quote in (b'"', b"<"))
            ):
                self.found.add(conditions.PLACE, name)
        if unexpected or any(
            os.fsencode(cwd) in result
            for cwd in (self.places.cwd, self.places.logical_cwd)
            if cwd not in ("/", BAZEL_PWD)
        ):
            self.found.add(conditions.PLACE, conditions.CWD)
        if records_command or _UNIT_ID.search(result):
            self.found.add(conditions.IDENTITY, *(arg.value or "" for arg in self.job.sources), conditions.OUTPUT)


def _read(path: str) -> bytes:
    if not os.path.isfile(path):
        if path == os.devnull:
            return b""
        raise Uncacheable("special_file" if os.path.exists(path) else "input_missing", path)
    return files.read(path)
