"""`shim bazel init`, which writes what a team commits, and `shim bazel fetch`, which its repository rule runs."""

from __future__ import annotations

import json
import os
import shlex
import sys
from argparse import Namespace

from crosstool_shim.cache.local.store import open_store
from crosstool_shim.cli.build_systems import bazel_repository, workspace
from crosstool_shim.compilers.hip import rocm
from crosstool_shim.compilers.registry import TOOLCHAINS
from crosstool_shim.config import locate
from crosstool_shim.driver.presets import installed_compilers
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import settings as model
from crosstool_shim.model.base_dirs import is_within
from crosstool_shim.model.settings import ValueType
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.own_code import PACKAGE

FOLDER = "tools/shim"
_MARKERS = ("MODULE.bazel", "WORKSPACE.bazel", "WORKSPACE")
#: All that the settings and the search for toolchains read.
_VARIABLES = (
    *("PATH", "HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CONDA_PREFIX", "VIRTUAL_ENV", "SHIM_CONFIG", locate.TRUST),
    *(key.variable for key in model.KEYS.values()),
    *(name for toolchain in TOOLCHAINS for name in (*toolchain.program_variables, *toolchain.root_variables)),
    *rocm.LOCATION_VARIABLES,
)


def run(options: Namespace) -> int:
    if options.action == "init":
        return _init()
    if not (options.into and options.bazel_version is not None):
        raise UserError("`shim bazel fetch` is for the repository rule. Run `shim bazel init`.", status=2)
    print(json.dumps(bazel_repository.write(options.into, options.bazel_version)))
    return 0


def _init() -> int:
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
    tools = installed_compilers(settings)
    store = open_store(settings)
    try:
        store.prepare()
        writable = os.path.realpath(store.top) if settings.switch("cache.enabled") else ""
    except OSError:
        writable = ""

    for name in ("BUILD.bazel", "repository.bzl"):
        workspace.write_own(f"{FOLDER}/{name}", workspace.template(f"bazel/workspace/{name}.in"))
    workspace.write_own(f"{FOLDER}/.gitignore", b"# Written by `shim bazel init`.\n/local.*\n")
    local = {"command": [sys.executable, "-m", "crosstool_shim"], "env": env, "writable": writable}
    workspace.write(f"{FOLDER}/local.json", json.dumps(local, indent=2).encode() + b"\n")
    needed = [sys.executable, PACKAGE, writable, *(tool.path for tool in tools.values())]
    workspace.write(
        f"{FOLDER}/local.bazelrc", _local_options([*needed, settings.text("toolchain.host_compiler")], writable)
    )

    rule = f'"//{FOLDER}:repository.bzl", "shim_repository"'
    for marker in _markers_in(top)[: 1 + os.path.isfile("MODULE.bazel")]:
        first = f"shim_repository = use_repo_rule({rule})" if marker == "MODULE.bazel" else f"load({rule})"
        workspace.write_block(marker, [first, "", 'shim_repository(name = "shim")'])
    options = ["build:shim --extra_toolchains=@shim//:toolchain", f"try-import %workspace%/{FOLDER}/local.bazelrc"]
    workspace.write_block(".bazelrc", options)
    print(f"Wrote {top}/{FOLDER}, for {', '.join(tool.path for tool in tools.values()) or 'the host compiler alone'}.")
    print("Build with `bazel build --config=shim //...`. Commit all but local.*, which are this machine's.")
    return 0


def _markers_in(folder: str) -> list[str]:
    return [name for name in _MARKERS if os.path.isfile(f"{folder}/{name}")]


def _local_options(needed: list[str], writable: str) -> bytes:
    options = [f"--sandbox_writable_path={writable}"] if writable else []
    if any(
        is_within(spell(path), "/tmp") for path in filter(None, needed) for spell in (os.path.abspath, os.path.realpath)
    ):
        options.append("--sandbox_add_mount_pair=/tmp")  # The sandbox would have a /tmp of its own.
    return os.fsencode("".join(f"build:shim {shlex.quote(option)}\n" for option in options))
