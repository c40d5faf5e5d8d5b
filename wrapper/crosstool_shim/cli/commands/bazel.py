"""`shim bazel init`, which writes what a team commits, and `shim bazel fetch`, which its repository rule runs."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from argparse import Namespace

from crosstool_shim.cache.local.store import open_store
from crosstool_shim.cli.build_systems import bazel_front, bazel_repository, ml_toolchain, workspace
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
_ONLY_GPU = model.KEYS["cache.only_gpu"].variable
_CACHES_ITSELF = r"(?m)^(build|common) .*--(disk|remote)_cache[= ]\S"
_OF_THEIR_TOOLCHAIN = [
    "Each action's variables now hold paths of yours. So Bazel's disk and remote caches won't serve other users under",
    "--config=shim (the shim's remote.cache does), and a remote worker compiles without the shim and its rules.",
    "Run this again after changing shim.yaml, or upgrading the shim.",
]


def run(options: Namespace) -> int:
    if options.action == "init":
        return _init(options.ml_toolchain and os.path.abspath(options.ml_toolchain), options.toolchain)
    if not (options.into and options.bazel_version is not None):
        raise UserError("`shim bazel fetch` is for the repository rule. Run `shim bazel init`.", status=2)
    print(json.dumps(bazel_repository.write(options.into, options.bazel_version, options.archs_per_target)))
    return 0


def _init(ml_original: str | None, choice: str | None) -> int:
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
    settings, notes = load_settings(), []
    if settings.origin("cache.only_gpu") == model.BUILT_IN and re.search(_CACHES_ITSELF, workspace.options()):
        os.environ[_ONLY_GPU] = env[_ONLY_GPU] = "1"
        settings = load_settings()
        notes.append("Bazel has a cache of its own here, so the shim caches only GPU code (cache.only_gpu).")
    theirs = (
        "" if ml_original or choice == "shim" else workspace.own_toolchain() or ("--toolchain keep" if choice else "")
    )
    tools = {} if ml_original or theirs else installed_compilers(settings)
    store = open_store(settings)
    try:
        store.prepare()
        writable = os.path.realpath(store.top) if settings.switch("cache.enabled") else ""
    except OSError:
        writable = ""

    front = bazel_front.variables(settings) if theirs or ml_original else {}
    if ml_original:
        options = _replace_ml_wrappers(ml_original, settings, front)
        summary = "the wrappers of rules_ml_toolchain"
    elif theirs:
        options = _add_repository(env, writable)[1:] or ["--announce_rc=false"]  # A config must have an option.
        summary = f"the workspace's own C++ toolchain ({theirs}), which stays as it is"
        notes += _OF_THEIR_TOOLCHAIN
    else:
        options = _add_repository(env, writable)
        summary = ", ".join(tool.path for tool in tools.values()) or "the host compiler alone"
        notes.append("The workspace has no C++ toolchain of its own, so it gets the shim's. Else use --toolchain keep.")
    workspace.write_own(f"{FOLDER}/.gitignore", b"# Written by `shim bazel init`.\n/local.*\n")
    needed = [sys.executable, PACKAGE, writable, settings.text("toolchain.host_compiler")]
    needed += [*(tool.path for tool in tools.values()), front.get("LD_PRELOAD", "")]
    workspace.write(f"{FOLDER}/local.bazelrc", _local_options(needed, writable, front if theirs else {}))
    lines = [f"build:shim {option}" for option in options]
    workspace.write_block(".bazelrc", [*lines, f"try-import %workspace%/{FOLDER}/local.bazelrc"])
    print(f"Wrote {top}/{FOLDER}, for {summary}.", *notes, sep="\n")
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
    attributes = 'name = "shim"' + (", archs_per_target = True" if bazel_repository.has_only_our_gpu_targets() else "")
    for marker in markers[:2] if markers[0] == "MODULE.bazel" else markers[:1]:
        first = f"shim_repository = use_repo_rule({rule})" if marker == "MODULE.bazel" else f"load({rule})"
        workspace.write_block(marker, [first, "", f"shim_repository({attributes})"])
    packages = ["", "rules_cuda"] if bazel_repository.rules_cuda_name() else [""]
    return [f"--extra_toolchains=@shim//{package}:toolchain" for package in packages]


def _replace_ml_wrappers(original: str, settings: Settings, front: dict[str, str]) -> list[str]:
    """Returns the options of --config=shim."""
    copy = f"{FOLDER}/local.{ml_toolchain.NAME}"
    if kept := ml_toolchain.write_copy(original, copy, settings, front):
        print(
            f"Their other wrappers are kept as {', '.join(kept)}. The shim steps in at the compilers that those start."
        )
    workspace.write_block(".bazelignore", [copy])
    return [ml_toolchain.override_option(original, copy)]


def _markers_in(folder: str) -> list[str]:
    return [name for name in workspace.BAZEL_MARKERS if os.path.isfile(f"{folder}/{name}")]


def _local_options(needed: list[str], writable: str, variables: dict[str, str]) -> bytes:
    options = [f"--sandbox_writable_path={writable}"] if writable else []
    options += [f"--{each}action_env={name}={value}" for each in ("", "host_") for name, value in variables.items()]
    if any(
        is_within(spell(path), "/tmp") for path in filter(None, needed) for spell in (os.path.abspath, os.path.realpath)
    ):
        options.append("--sandbox_add_mount_pair=/tmp")  # The sandbox would have a /tmp of its own.
    return os.fsencode("".join(f"build:shim {shlex.quote(option)}\n" for option in options))
