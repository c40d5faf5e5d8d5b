"""The repository `@shim`: the toolchains for this machine, the macros, and the toolkits' libraries."""

from __future__ import annotations

import json
import os
import re
import string

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import open_store
from crosstool_shim.cli.build_systems import bazel_libraries, bazel_toolchain, bundle, workspace
from crosstool_shim.cli.build_systems.bazel_libraries import Libraries
from crosstool_shim.cli.build_systems.shared_preset import SharedPreset
from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.hip import ROCM
from crosstool_shim.compilers.nvcc import CUDA
from crosstool_shim.config import locate
from crosstool_shim.driver.presets import installed_compilers, preset_of
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import archs
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import files, programs, versions
from crosstool_shim.util.own_code import PACKAGE

_ARCH_SETTINGS = {language: f"toolchain.{language}_archs" for language in ("cuda", "hip")}
#: Each gets a config_setting.
_KNOWN_ARCHS = {
    "cuda": "sm_50 sm_52 sm_53 sm_60 sm_61 sm_62 sm_70 sm_72 sm_75 sm_80 sm_86 sm_87 sm_88 sm_89 sm_90 sm_90a "
    + " ".join(f"sm_{number}{end}" for number in (100, 101, 103, 110, 120, 121) for end in ("", "a", "f")),
    "hip": "gfx900 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 "
    "gfx1150 gfx1151 gfx1200 gfx1201",
}


def write(folder: str, bazel_version: str, archs_per_target: bool) -> list[str]:
    """Runs in the workspace. Returns the files whose change must make Bazel fetch again."""
    settings = _settings()
    tools = installed_compilers(settings)
    preset = preset_of("bazel", settings, tools, sealed=True)
    shared = SharedPreset(preset, settings)
    if archs_per_target and has_only_our_gpu_targets():
        preset = shared.leave_out([name for name in _ARCH_SETTINGS.values() if settings.text(name)], preset)
    bundled = bundle.Bundle(folder, preset, shared)
    host = bazel_toolchain.facts(preset, settings, bundled.digest)
    bundled.write_wrapper("wrapper", "compiler", host.digest)
    bundled.write_wrapper("command", "command")
    bundled.write_wrapper("validate_static_library", "validate_static_library")
    if not host.is_gnu:
        workspace.write(f"{folder}/module.modulemap", os.fsencode(bazel_toolchain.module_map(host.include_folders)))

    loaded = loads(bazel_version, bzlmod="+" in os.path.basename(folder))
    _fill(folder, "defs.bzl", loaded)
    _fill(folder, "toolkit.bzl", loaded)
    machine = os.uname().machine
    cpu = "k8" if machine == "x86_64" else machine
    attributes = {**host.attributes, "cpu": cpu, "cxx_builtin_include_directories": host.include_folders}
    lines = "\n".join(f"    {name} = {_starlark(value)}," for name, value in attributes.items())
    values = {
        "constraints": [f"@@platforms//cpu:{machine}", "@@platforms//os:linux"],
        "files": ["wrapper", "validate_static_library", *bundled.inputs],
        "module_map": None if host.is_gnu else "module.modulemap",
    }
    _fill(folder, "BUILD.bazel", {**loaded, "attributes": lines}, **values)

    memo = Memo(open_store(settings), settings.system)
    cuda = bazel_libraries.of_cuda(tools[CUDA.setting].path, memo) if CUDA.setting in tools else None
    hip = bazel_libraries.of_hip(settings, memo) if ROCM.setting in tools else None
    _write_toolkit(f"{folder}/cuda", cuda, settings, is_off=search.is_turned_off(CUDA, settings))
    _write_toolkit(f"{folder}/hip", hip, settings, is_off=search.is_turned_off(ROCM, settings))
    if name := rules_cuda_name():
        _fill(folder, "rules_cuda/BUILD.bazel", {"rules_cuda": name})
        _fill(folder, "rules_cuda/toolchain.bzl", {"rules_cuda": name})

    packs = [f"{top}/{name}" for top, _, names in os.walk(locate.built_in_folder()) for name in names]
    own = [f"{PACKAGE}/__init__.py", *packs, *bundle.code_files().values(), *shared.inputs.values()]
    user = locate.xdg_folder("XDG_CONFIG_HOME", ".config", settings.system)
    sought = [f"{top}/{name}" for top in filter(None, (os.getcwd(), user)) for name in locate.NAMES]
    return list(dict.fromkeys([*host.files, *own, *settings.files, *sought]))


def has_only_our_gpu_targets() -> bool:
    """Those name their architectures in their commands, so no other action need depend on them."""
    return not (workspace.compiles_gpu_code_by_flags() or rules_cuda_name())


def rules_cuda_name() -> str:
    """What the workspace calls rules_cuda. Empty if it does not use it."""
    for marker in workspace.BAZEL_MARKERS:
        text = re.sub(r"#.*", "", files.read_text(marker))
        for arguments in re.findall(r"""\(([^()]*\bname\s*=\s*["']rules_cuda["'][^()]*)""", text):
            alias = re.search(r"""\brepo_name\s*=\s*["']([\w.-]+)""", arguments)
            return alias[1] if alias else "rules_cuda"
        if "@rules_cuda//" in text:
            return "rules_cuda"
    return ""


def loads(bazel_version: str, *, bzlmod: bool) -> dict[str, str]:
    """From Bazel 8 the C++ rules are rules_cc's. A build from source gives no version, and is new."""
    if (versions.parse(bazel_version) or (99,))[0] < 8:
        config = "@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl"
        return {"load_config": f'load("{config}", "cc_toolchain_config")', "load_library": "", "rules": "native."}
    # By its canonical name, Bazel's own dependency serves, and the module need not declare one.
    rules = "@@rules_cc+" if bzlmod else "@rules_cc"
    config = f'load("{rules}//cc/private/toolchain:unix_cc_toolchain_config.bzl", "cc_toolchain_config")'
    names = ", ".join(f'_{name} = "{name}"' for name in ("cc_binary", "cc_library", "cc_test"))
    return {
        "load_config": f'{config}\nload("{rules}//cc:defs.bzl", "cc_toolchain")',
        "load_library": f'load("{rules}//cc:defs.bzl", {names})',
        "rules": "_",
    }


def _settings() -> Settings:
    """As with Bazel's own toolchain, CC names the host compiler, unless a setting does."""
    settings = load_settings()
    named = os.environ.get("CC", "").strip()
    if settings.text("toolchain.host_compiler") or not named or os.path.basename(named) in programs.ENTRY_POINTS:
        return settings
    os.environ["SHIM_HOST_COMPILER"] = named
    return load_settings()


def _write_toolkit(package: str, found: Libraries | None, settings: Settings, *, is_off: bool) -> None:
    language = os.path.basename(package)
    if found:
        bazel_libraries.link_headers(found, package)
    text = _filled(
        "toolkit.BUILD.bazel",
        {},
        archs=archs.split(settings.text(_ARCH_SETTINGS[language])),
        known_archs=_KNOWN_ARCHS[language].split(),
        enabled=not is_off,
        found=bool(found),
        defines=found.defines if found else [],
        libraries=bazel_libraries.linkopts(found) if found else {},
    )
    workspace.write(f"{package}/BUILD.bazel", text)


def _fill(folder: str, name: str, code: dict[str, str], **values: object) -> None:
    workspace.write(f"{folder}/{name}", _filled(name, code, **values))


def _filled(name: str, code: dict[str, str], **values: object) -> bytes:
    template = string.Template(workspace.template(f"bazel/repository/{name}.in").decode())
    return os.fsencode(template.substitute(code, **{key: _starlark(value) for key, value in values.items()}))


def _starlark(value: object) -> str:
    return repr(value) if value is None or isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
