"""What Bazel must know of this machine's compilers. It is kept in the cache until one of them changes."""

from __future__ import annotations

import json
import os
from typing import Any

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import open_store
from crosstool_shim.cli.build_systems import bazel_flags
from crosstool_shim.compilers.detect import identify
from crosstool_shim.config import locate
from crosstool_shim.driver.survey import Survey
from crosstool_shim.model.base_dirs import is_within
from crosstool_shim.model.preset import Preset
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import environment, files, process
from crosstool_shim.util.own_code import PACKAGE
from crosstool_shim.util.startup.tuples import NamedTuple

#: As in an action under --incompatible_strict_action_env. The user's own PATH must not shape what a team shares.
_PATH = "/usr/bin:/bin:/usr/local/bin"


class HostFacts(NamedTuple):
    is_gnu: bool
    attributes: dict[str, Any]  # of cc_toolchain_config
    include_folders: list[str]
    files: list[str]  # that compiles were seen to use
    digest: str  # of those files


def facts(preset: Preset, settings: Settings, bundle_digest: str) -> HostFacts:
    variables = {name: os.environ[name] for name in bazel_flags.VARIABLES if name in os.environ}
    memo = Memo(open_store(settings), settings.system)
    host = preset.values["toolchain.host_compiler"]

    def work_out() -> tuple[HostFacts, list[str]]:
        is_gnu = identify.kind_of(host, memo).is_gnu
        attributes = bazel_flags.attributes(host, variables, settings.system, is_gnu=is_gnu)
        common = [*attributes["compile_flags"], *attributes["unfiltered_compile_flags"]]
        flags = {".c": [*common, *attributes["conly_flags"]], ".cc": [*common, *attributes["cxx_flags"]]}
        survey = Survey(preset._replace(untracked=()), settings, flags)
        folders = {folder for folder in survey.include_folders if not _is_ours(folder)}
        if not is_gnu:
            # The sanitizers' lists of exceptions are there, and enter depfiles.
            for words in ([], ["-no-canonical-prefixes"]):
                folders.add(
                    os.path.normpath(process.ask([host, *words, "-print-resource-dir"]).text.strip() + "/share")
                )
        used = sorted(path for path in survey.files if os.path.isfile(path) and not _is_ours(path))
        digest = files.digest_text(*sorted(set(map(files.digest_file, used))))
        found = HostFacts(is_gnu, attributes, sorted(filter(os.path.isabs, folders)), used, digest)
        return found, [*used, *bazel_flags.watched(host, settings.system)]

    temporary = {"TMPDIR": os.environ["TMPDIR"]} if "TMPDIR" in os.environ else {}
    with environment.Replaced({"PATH": _PATH, **temporary}):
        return HostFacts(*memo.remember(["bazel", bundle_digest, json.dumps(variables)], work_out))


def module_map(include_folders: list[str]) -> str:
    """For clang's layering_check: every system header, which any target may include."""
    found: set[str] = set()
    for folder in include_folders:
        for top, folders, names in os.walk(folder, followlinks=True):
            if any(os.path.samefile(top, above) for above in _between(top, folder)):
                folders.clear()  # A link leads back to a folder above.
            else:
                found.update(path for name in names if os.path.isfile(path := f"{top}/{name}"))
    lines = (f"  textual header {json.dumps(path, ensure_ascii=False)}\n" for path in sorted(found))
    return f'module "crosstool" [system] {{\n{"".join(lines)}}}\n'


def _between(inner: str, outer: str) -> list[str]:
    return [each for each in locate.upward([os.path.dirname(inner)]) if is_within(each, outer)]


def _is_ours(path: str) -> bool:
    """The shim's own files are inputs of each action, under names that every user shares."""
    return any(is_within(path, folder) for folder in (PACKAGE, locate.built_in_folder()))
