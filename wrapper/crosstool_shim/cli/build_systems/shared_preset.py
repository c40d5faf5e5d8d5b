"""The part of a preset that shapes commands, in a form that holds no path of one user's."""

from __future__ import annotations

import json
import os
import re
from typing import Any

from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config import locate, schema
from crosstool_shim.model.base_dirs import is_within
from crosstool_shim.model.preset import IN_BUNDLE, PROJECT, SHAPING, Preset
from crosstool_shim.model.rules import Advice, Rule
from crosstool_shim.model.settings import BUILT_IN, Settings
from crosstool_shim.util import files
from crosstool_shim.util.errors import UserError

MAX_NAMED_FILES = 10_000


class SharedPreset:
    """Made in the workspace's folder."""

    def __init__(self, preset: Preset, settings: Settings) -> None:
        #: By their paths in the bundle: the files that compiles read, and the texts of settings files, for --explain.
        self.inputs: dict[str, str] = {}
        self.texts: dict[str, str] = {}
        self._numbers: dict[str, int] = {}
        self._workspace = os.path.realpath(os.getcwd())
        user = locate.user_file(settings.system)
        folders = (os.path.realpath(os.path.dirname(path)) for path in settings.files if path != user)
        self._top = os.path.commonpath([self._workspace, *folders])
        layers = {
            "own": [layer for path, text in preset.files if (layer := self._own_layer(path, text, path == user))],
            "built_in": [self._pack(path) for path in locate.built_in_files(preset.kind, settings.system)],
            "workspace": PROJECT + self._workspace.removeprefix(self._top.rstrip("/")),
        }
        given = {name: value for name, (value, origin) in settings.values.items() if origin != BUILT_IN}
        values = {**given, **preset.values}
        shaping = {name: values[name] for name in sorted(values) if name.startswith((*SHAPING, "project"))}
        self.preset = Preset(
            preset.kind, {**shaping, "cache.dir": "", "cache.enabled": False}, sealed=True, layers=layers
        )

    def leave_out(self, names: list[str], local: Preset) -> Preset:
        """For settings that the commands bring themselves. Returns `local`, which then refuses one that does not."""
        values = {name: value for name, value in self.preset.values.items() if name not in names}
        self.preset = self.preset._replace(values=values, untracked=names)
        return local._replace(untracked=names)

    def _pack(self, path: str) -> dict[str, Any]:
        folder = locate.built_in_folder()
        name = "flag_rules" + path.removeprefix(folder)
        self.texts[name] = files.read_text(path)
        return self._layer(schema.read(files.read(path), path, VOCABULARY), path, name)

    def _own_layer(self, path: str, text: str, is_users: bool) -> dict[str, Any] | None:
        layer = schema.read(os.fsencode(text), path, VOCABULARY)
        if not (layer["rules"] or layer["advice"] or layer["switches"]):
            return None
        name = "user.yaml" if is_users else "project.yaml"
        self.texts[name] = text
        return self._layer(layer, path, name)

    def _layer(self, layer: dict[str, Any], path: str, name: str) -> dict[str, Any]:
        def moved(where: str) -> str:
            return f"{IN_BUNDLE}/{name}{where.removeprefix(path)}"

        def rule(old: Rule) -> Rule:
            actions = self._with_bundled_files(old.actions, os.path.dirname(path))
            return old._replace(
                source=moved(old.source), when=self._clause(old.when), unless=self._clause(old.unless), actions=actions
            )

        def advice(old: Advice) -> Advice:
            return old._replace(source=moved(old.source), when=self._clause(old.when))

        return {
            "rules": list(map(rule, layer["rules"])),
            "advice": list(map(advice, layer["advice"])),
            "switches": [(rule_id, enabled, moved(where)) for rule_id, enabled, where in layer["switches"]],
        }

    def _clause(self, conditions: dict[str, Any]) -> dict[str, Any]:
        """With `source:` patterns that hold for any checkout."""
        top = re.escape(self._top.rstrip("/") + "/")
        patterns = [
            (written, re.escape(PROJECT + "/") + regex.removeprefix(top) if regex.startswith(top) else regex)
            for written, regex in conditions.get("source", ())
        ]
        return {**conditions, "source": patterns} if patterns else conditions

    def _with_bundled_files(self, actions: dict[str, Any], folder: str) -> dict[str, Any]:
        """What a rule names through ${rules_dir} becomes an input of the action."""

        def bundled(found: re.Match[str]) -> str:
            path = os.path.realpath(folder + json.loads(f'"{found[1]}"'))
            if is_within(self._workspace, path):
                return json.dumps(os.path.relpath(path, self._workspace))[1:-1]
            name = f"files/{self._numbers.setdefault(path, len(self._numbers))}/{os.path.basename(path)}"
            self._add_inputs(path, name)
            return json.dumps(f"{IN_BUNDLE}/{name}")[1:-1]

        return dict(json.loads(re.sub(r'\$\{rules_dir\}((?:/(?:[^"\\,$]|\\u)*)?)', bundled, json.dumps(actions))))

    def _add_inputs(self, path: str, name: str) -> None:
        if os.path.isfile(path):
            self.inputs[name] = path
        for top, _, names in os.walk(path):
            # A BUILD file would make its folder a package of its own.
            paths = (f"{top}/{each}" for each in names if each not in ("BUILD", "BUILD.bazel"))
            self.inputs.update((name + each.removeprefix(path), each) for each in paths if os.path.isfile(each))
            if len(self.inputs) > MAX_NAMED_FILES:
                raise UserError(
                    f"rules name more than {MAX_NAMED_FILES} files, under {path}. Make that folder a cc_library."
                )
