"""Puts the layers of settings together, weakest first."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import open_store
from crosstool_shim.config import locate, values
from crosstool_shim.model import changes
from crosstool_shim.model import settings as model
from crosstool_shim.model.preset import Preset
from crosstool_shim.model.rules import Advice, Rule, Vocabulary
from crosstool_shim.model.settings import Settings, Value, ValueType
from crosstool_shim.util import environment, files, runfiles
from crosstool_shim.util.errors import UserError, did_you_mean
from crosstool_shim.util.execroot import BAZEL_PWD, is_execroot
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.system import System

MAX_FILE_BYTES = 8 << 20


def load(
    vocabulary: Vocabulary,
    source_folders: Sequence[str] = (),
    *,
    bare: bool = False,
    preset: Preset | None = None,
    system: System | None = None,
) -> Settings:
    """`bare` reads no one's files, and has no cache. A compile gives the `system` that its record is made from."""
    system = system or System()
    settings, preset = Settings(system), preset or Preset()
    starts = [os.getcwd(), *source_folders]
    project, user = (
        (None, None) if bare or preset.sealed else (locate.project_file(starts, system), locate.user_file(system))
    )
    contents = {} if bare else {path: os.fsencode(text) for path, text in preset.files}
    contents.update((path, _read(path, system)) for path in (user, project) if path)
    settings.files = list(contents)
    if default_cache := locate.xdg_folder("XDG_CACHE_HOME", ".cache", system):
        settings.values["cache.dir"] = Value(default_cache, model.BUILT_IN)
    strongest = {name: Value(value, model.WRAPPER) for name, value in preset.values.items()} | _from_variables(system)
    if bare:
        off = {"cache.dir": "", "cache.enabled": False, "log": ""}
        strongest.update({name: Value(value, "SHIM_DISABLE") for name, value in off.items()})
    settings.values.update(strongest)

    # A file may move the cache, so parsed files are kept where the variable or the default puts it.
    memo = Memo(open_store(settings), system, deferred=True)
    memo_folder = settings.text("cache.dir")
    packs = [] if preset.layers else locate.built_in_files(preset.kind, system)
    built_in = _layers({path: _read(path, system) for path in packs}, vocabulary, memo)
    with environment.Defaults(**({"HOME": preset.home} if preset.home else {})):
        own = _layers(contents, vocabulary, memo)
    for path, layer in zip(contents, own, strict=True):
        given = {name: Value(*value) for name, value in layer["values"].items()}
        settings.values.update(given)
        settings.personal += given.items() if path == user else ()
    settings.values.update(strongest)
    settings.personal += strongest.items()
    settings.frozen = bool(preset.files)
    if settings.switch("cache.enabled") and settings.text("cache.dir") == memo_folder:
        memo.store = open_store(settings)
    memo.flush()

    _find_among_runfiles(settings)
    settings.generators = [entry for layer in own for entry in layer["generators"]]
    if preset.layers:
        own, built_in = [] if bare else preset.layers["own"], preset.layers["built_in"]
        settings.working_folder_alias = preset.layers["workspace"]
    settings.rules = _rules_in_order(own, built_in)
    settings.advice = [Advice(*entry) for layer in (*reversed(own), *built_in) for entry in layer["advice"]]
    _apply_switches(settings, own)
    own_ids = {entry[0] for layer in own for entry in layer["rules"]}
    settings.own_rules = [rule for rule in settings.rules if rule.id in own_ids]
    settings.has_own_advice = any(layer["advice"] for layer in own)
    settings.has_sandbox_root = preset.sealed or system.variable("PWD") == BAZEL_PWD
    if preset.sealed or (settings.has_sandbox_root and (preset.kind or is_execroot(starts[0]))):
        settings.values["root"] = Value(starts[0], "Bazel runs each action in a root of its own")
        _keep_compilers_relative(settings, starts[0])
    elif not settings.text("root"):
        root, why = locate.root(starts, project, system)
        if root:
            settings.values["root"] = Value(root, why)
    return settings


def _keep_compilers_relative(settings: Settings, execroot: str) -> None:
    """A compiler's path enters depfiles, where Bazel refuses a sandbox's."""
    for name, (path, origin) in settings.values.items():
        is_program = model.KEYS[name].kind is ValueType.PROGRAM
        if is_program and path.startswith(execroot + "/") and settings.system.variable("PWD") == BAZEL_PWD:
            relative = path.removeprefix(execroot + "/")
            settings.values[name] = Value(relative if "/" in relative else f"./{relative}", origin)


def _find_among_runfiles(settings: Settings) -> None:
    system = settings.system
    for name, (path, origin) in settings.values.items():
        if model.KEYS[name].kind == ValueType.PROGRAM and os.path.isabs(path) and not system.exists(path):
            as_written = os.path.relpath(path, os.path.dirname(origin) or ".")
            settings.values[name] = Value(runfiles.locate(as_written, system) or path, origin)


def _from_variables(system: System) -> dict[str, Value]:
    found = {}
    for name, key in model.KEYS.items():
        # A server's settings can't change a hit, and its token is new in each job.
        read = system.unnoted_variable if name.startswith("remote.") else system.variable
        if text := read(key.variable).strip():
            try:
                found[name] = Value(values.convert(key.kind, text, os.getcwd()), key.variable)
            except ValueError as error:
                raise UserError(f"{key.variable}: {error}.") from None
    return found


def _layers(contents: dict[str, bytes], vocabulary: Vocabulary, memo: Memo) -> list[dict[str, Any]]:
    if not contents:
        return []

    def parse() -> tuple[list[dict[str, Any]], list[str]]:
        from crosstool_shim.config import schema

        return [schema.read(data, path, vocabulary) for path, data in contents.items()], []

    question = ["settings", sys.getfilesystemencoding(), memo.system.variable("HOME"), *contents]
    question += map(memo.system.real_path, dict.fromkeys(map(os.path.dirname, contents)))
    return memo.remember(question, parse, version=files.digest(b"\0".join(contents.values())))


def _read(path: str, system: System) -> bytes:
    if not system.is_file(path) and path != os.devnull:
        raise UserError(f"{path} is not a regular file, or is a link to nothing. Replace it or remove it.")
    try:
        with system.open(path) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}. Check its permissions.") from None
    if len(data) > MAX_FILE_BYTES:
        raise UserError(f"{path}:1: the file is larger than {MAX_FILE_BYTES >> 20} MiB. Is this the right file?")
    return data


def _rules_in_order(own: list[dict[str, Any]], built_in: list[dict[str, Any]]) -> list[Rule]:
    """People's rules come first, so that the built-in ones repair what those add. A stronger file's id wins."""
    rules = {entry[0]: Rule(*entry)._replace(kind="") for layer in own for entry in layer["rules"]}
    for layer in built_in:
        for entry in layer["rules"]:
            rules.setdefault(entry[0], Rule(*entry))
    return list(rules.values())


def _apply_switches(settings: Settings, own: list[dict[str, Any]]) -> None:
    """`disable` and `enable` take the name of any rule, advice or change."""
    switches = [switch for layer in own for switch in layer["switches"]]
    known = {*(each.id for each in settings.rules), *(each.id for each in settings.advice), *changes.DECLARED}
    for name, _, where in switches:
        # Only a wrapper loads the packs with these starts.
        if name not in known and not name.startswith(("crosstool-", "bazel-")):
            raise UserError(f"{where}: there is no rule '{name}'. {did_you_mean(name, known) or 'See `shim rules`.'}")
    states = {name: enabled for name, enabled, _ in switches}
    settings.switches = [where for _, _, where in switches]
    settings.enabled = {name for name, enabled in states.items() if enabled}
    settings.disabled = states.keys() - settings.enabled
    settings.rules = [rule._replace(enabled=states[rule.id]) if rule.id in states else rule for rule in settings.rules]
    settings.advice = [each for each in settings.advice if each.id not in settings.disabled]
