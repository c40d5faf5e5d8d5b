"""`shim bazel init`, which writes what a team commits, and `shim bazel fetch`, which its repository rule runs."""

from __future__ import annotations

import json
import os
import shlex
import sys
from argparse import Namespace

from crosstool_shim.cache.local.store import open_store
from crosstool_shim.cli.build_systems import bazel_repository, ml_toolchain, workspace
from crosstool_shim.compilers.hip import rocm
from crosstool_shim.compilers.registry import TOOLCHAINS
from crosstool_shim.config import locate
from crosstool_shim.driver.presets import installed_compilers
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import settings as model
from crosstool_shim.model.base_dirs import is_within
from crosstool_shim.model.settings import Settings, ValueType
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.own_code import PACKAGE

FOLDER = "tools/shim"
#: All that the settings and the search for toolchains read.
_VARIABLES = (
    *("PATH", "HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CONDA_PREFIX", "VIRTUAL_ENV", "SHIM_CONFIG", locate.TRUST),
    *(key.variable for key in model.KEYS.values()),
    *(name for toolchain in TOOLCHAINS for name in (*toolchain.program_variables, *toolchain.root_variables)),
    *rocm.LOCATION_VARIABLES,
)


def run(options: Namespace) -> int:
    if options.action == "init":
        return _init(options.ml_toolchain and os.path.abspath(options.ml_toolchain))
    if not (options.into and options.bazel_version is not None):
        raise UserError("`shim bazel fetch` is for the repository rule. Run `shim bazel init`.", status=2)
    print(json.dumps(bazel_repository.write(options.into, options.bazel_version)))
    return 0


def _init(ml_original: str | None) -> int:
    top = next((each for each in locate.upward([os.getcwd()]) if _markers_in(each)), None)
    if top is None:
        raise UserError("this is no Bazel workspace. Run it where MODULE.bazel or WORKSPACE is, or create one of them.")
    env = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    for name, (value, origin) in load_settings().values.items():
        if origin in env and model.KEYS[name].kind in (ValueType.PATH, ValueType.PROGRAM):
            env[origin] = value  # The fetch runs in another folder.
    env.update({"SHIM_CONFIG": os.path.abspath(env["SHIM_CONFIG"])} if env.get("SHIM_CONFIG") else {})
    os.chdir(top)
    os.environ.update(env)
    settings = load_settings()
    tools = {} if ml_original else installed_compilers(settings)
    store = open_store(settings)
    try:
        store.prepare()
        writable = os.path.realpath(store.top) if settings.switch("cache.enabled") else ""
    except OSError:
        writable = ""

    if ml_original:
        options = _replace_ml_wrapper(ml_original, settings)
        summary = "the wrapper of rules_ml_toolchain"
    else:
        options = _add_repository(env, writable)
        summary = ", ".join(tool.path for tool in tools.values()) or "the host compiler alone"
    workspace.write_own(f"{FOLDER}/.gitignore", b"# Written by `shim bazel init`.\n/local.*\n")
    needed = [sys.executable, PACKAGE, writable, settings.text("toolchain.host_compiler")]
    workspace.write(
        f"{FOLDER}/local.bazelrc", _local_options([*needed, *(tool.path for tool in tools.values())], writable)
    )
    lines = [f"build:shim {option}" for option in options]
    workspace.write_block(".bazelrc", [*lines, f"try-import %workspace%/{FOLDER}/local.bazelrc"])
    print(f"Wrote {top}/{FOLDER}, for {summary}.")
    print("Build with `bazel build --config=shim //...`. Commit all but local.*, which are this machine's.")
    return 0


def _add_repository(env: dict[str, str], writable: str) -> list[str]:
    """Returns the options of --config=shim."""
    for name in ("BUILD.bazel", "repository.bzl"):
        workspace.write_own(f"{FOLDER}/{name}", workspace.template(f"bazel/workspace/{name}.in"))
    local = {"command": [sys.executable, "-m", "crosstool_shim"], "env": env, "writable": writable}
    workspace.write(f"{FOLDER}/local.json", json.dumps(local, indent=2).encode() + b"\n")
    rule = f'"//{FOLDER}:repository.bzl", "shim_repository"'
    markers = _markers_in(".")
    for marker in markers[:2] if markers[0] == "MODULE.bazel" else markers[:1]:
        first = f"shim_repository = use_repo_rule({rule})" if marker == "MODULE.bazel" else f"load({rule})"
        workspace.write_block(marker, [first, "", 'shim_repository(name = "shim")'])
    packages = ["", "rules_cuda"] if bazel_repository.rules_cuda_name() else [""]
    return [f"--extra_toolchains=@shim//{package}:toolchain" for package in packages]


def _replace_ml_wrapper(original: str, settings: Settings) -> list[str]:
    """Returns the options of --config=shim."""
    copy = f"{FOLDER}/local.{ml_toolchain.NAME}"
    ml_toolchain.write_copy(original, copy, settings)
    workspace.write_block(".bazelignore", [copy])
    return [ml_toolchain.override_option(original, copy)]


def _markers_in(folder: str) -> list[str]:
    return [name for name in workspace.BAZEL_MARKERS if os.path.isfile(f"{folder}/{name}")]


def _local_options(needed: list[str], writable: str) -> bytes:
    options = [f"--sandbox_writable_path={writable}"] if writable else []
    if any(
        is_within(spell(path), "/tmp") for path in filter(None, needed) for spell in (os.path.abspath, os.path.realpath)
    ):
        options.append("--sandbox_add_mount_pair=/tmp")  # The sandbox would have a /tmp of its own.
    return os.fsencode("".join(f"build:shim {shlex.quote(option)}\n" for option in options))
