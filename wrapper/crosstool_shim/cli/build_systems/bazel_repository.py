"""The repository `@shim`: a C++ toolchain for this machine, and the macros."""

from __future__ import annotations

import json
import os
import string

from crosstool_shim import __version__
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import open_store
from crosstool_shim.cli.build_systems import workspace, wrapper_script
from crosstool_shim.compilers.detect import identify
from crosstool_shim.config import locate
from crosstool_shim.driver.presets import installed_compilers, preset_of
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.driver.survey import Survey
from crosstool_shim.model.preset import Preset
from crosstool_shim.util import files, programs, versions
from crosstool_shim.util.own_code import PACKAGE

_BINUTILS = ("ar", "cpp", "dwp", "gcov", "ld", "nm", "objcopy", "objdump", "strip", "c++filt", "llvm-cov")


def write(folder: str, bazel_version: str) -> list[str]:
    """Runs in the workspace. Returns the files whose change must make Bazel fetch again."""
    settings = load_settings()
    preset = preset_of("bazel", settings, installed_compilers(settings), sealed=True)
    survey = Survey(preset, settings)
    own = [os.path.join(top, name) for top, _, names in os.walk(locate.built_in_folder()) for name in names]
    inputs = sorted(path for path in (*survey.files, *own, f"{PACKAGE}/__init__.py") if os.path.isfile(path))
    # The wrapper is an input of every action, so a change to this line rebuilds them all.
    note = f"Toolchain {files.digest_text(__version__, *map(files.digest_file, inputs))}"
    workspace.write(f"{folder}/wrapper", wrapper_script.script(preset, notes=[note]), executable=True)
    workspace.write(f"{folder}/command", wrapper_script.script(Preset(), "shim"), executable=True)

    host = preset.values["toolchain.host_compiler"]
    is_gcc = identify.kind_of(host, Memo(open_store(settings), settings.system)).is_gnu
    tools = {
        name: programs.on_path(name, settings.system, [os.path.dirname(host)]) or "/bin/false" for name in _BINUTILS
    }
    filled = {
        **loads(bazel_version, bzlmod="+" in os.path.basename(folder)),
        "cpu": _starlark({"x86_64": "k8"}.get(os.uname().machine, os.uname().machine)),
        "compiler": _starlark("gcc" if is_gcc else "clang"),
        "include_folders": _starlark(sorted(survey.include_folders)),
        "tools": _starlark({**tools, "gcc": "wrapper"}),
        "path_flags": _starlark(["-fno-canonical-system-headers"] if is_gcc else []),
    }
    for name in ("BUILD.bazel", "defs.bzl"):
        text = string.Template(workspace.template(f"bazel/repository/{name}.in").decode()).substitute(filled)
        workspace.write(f"{folder}/{name}", os.fsencode(text))
    user = locate.xdg_folder("XDG_CONFIG_HOME", ".config", settings.system)
    sought = [f"{top}/{name}" for top in filter(None, (os.getcwd(), user)) for name in locate.NAMES]
    return [*inputs, *settings.files, *sought]


def loads(bazel_version: str, *, bzlmod: bool) -> dict[str, str]:
    """From Bazel 8 the C++ rules are rules_cc's. A build from source gives no version, and is new."""
    if (versions.parse(bazel_version) or (99,))[0] < 8:
        config = "@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl"
        return {
            "load_config": _load(config, "cc_toolchain_config"),
            "load_library": "",
            "cc_library": "native.cc_library",
        }
    # By its canonical name, Bazel's own dependency serves, and the module need not declare one.
    rules = "@@rules_cc+" if bzlmod else "@rules_cc"
    config = _load(f"{rules}//cc/private/toolchain:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
    return {
        "load_config": config + "\n" + _load(f"{rules}//cc:defs.bzl", "cc_toolchain"),
        "load_library": _load(f"{rules}//cc:defs.bzl", "cc_library"),
        "cc_library": "cc_library",
    }


def _load(label: str, name: str) -> str:
    return f'load("{label}", "{name}")'


def _starlark(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
