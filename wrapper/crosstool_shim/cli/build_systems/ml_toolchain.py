"""A copy of rules_ml_toolchain, the hermetic toolchain of TensorFlow, XLA and JAX, with the shim in its wrappers."""

from __future__ import annotations

import glob
import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping

from crosstool_shim.cli.build_systems import bazel_front, workspace, wrapper_script
from crosstool_shim.cli.build_systems.bundle import Bundle
from crosstool_shim.cli.build_systems.shared_preset import SharedPreset
from crosstool_shim.driver.presets import preset_of
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import files
from crosstool_shim.util.errors import UserError

NAME = "rules_ml_toolchain"
_WRAPPER = "nvcc_wrapper"
_OTHERS = ("clang", "clang++", "clang-with-sanitizer", "hipcc_wrapper", "icpx_wrapper")


def write_copy(original: str, copy: str, settings: Settings, front: Mapping[str, str]) -> list[str]:
    """The repository has no hook for its wrappers, so Bazel is pointed at a changed copy. Returns those that stay."""
    wrappers = glob.glob(f"cc/impls/*/wrappers/{_WRAPPER}", root_dir=original)
    listed = [f'"{_WRAPPER}",' in files.read_text(f"{original}/{os.path.dirname(path)}/BUILD") for path in wrappers]
    if not (listed and all(listed)) or os.path.realpath(original) == os.path.realpath(copy):
        raise UserError(
            f"{original} is not a copy of {NAME} in a layout that the shim knows.\n"
            f"Name the one that Bazel fetched: $(bazel info output_base)/external/{NAME}"
        )
    shutil.rmtree(copy, ignore_errors=True)
    try:
        shutil.copytree(original, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    except OSError as error:
        raise UserError(f"cannot copy {original} to {copy}: {error}. Check the paths and their permissions.") from None
    # Each action names its compilers, in GCC_PATH and NVCC_PATH.
    preset = preset_of("cuda", settings, None, sealed=True)
    shared = SharedPreset(preset, settings)
    for folder in (f"{copy}/{os.path.dirname(path)}" for path in wrappers):
        bundled = Bundle(folder, preset, shared)
        bundled.write_wrapper(_WRAPPER, "compiler")
        names = "".join(f"{json.dumps(name, ensure_ascii=False)}, " for name in (_WRAPPER, *bundled.inputs))
        workspace.write(
            f"{folder}/BUILD", files.read(f"{folder}/BUILD").replace(f'"{_WRAPPER}",'.encode(), os.fsencode(names))
        )
    rules = files.digest_text(repr(shared.preset)) if bazel_front.changes_commands(settings) else ""
    for path in (path for name in _OTHERS for path in glob.glob(f"{glob.escape(copy)}/cc/impls/*/wrappers/{name}")):
        _go_in_front(path, front, rules)
    return [f"{name}.theirs" for name in _OTHERS if glob.glob(f"cc/impls/*/wrappers/{name}.theirs", root_dir=copy)]


def _go_in_front(path: str, front: Mapping[str, str], rules: str) -> None:
    """Their wrapper runs as it is. Ours is the same for all users, and finds our variables through its link."""
    folder, name = os.path.split(path)
    if f'"{name}",' not in (build := files.read_text(f"{folder}/BUILD")):
        return
    os.rename(path, f"{path}.theirs")
    lines = (f"export {variable}={shlex.quote(value)}\n" for variable, value in front.items())
    workspace.write(f"{folder}/shim-front", os.fsencode("".join(lines)))
    note = f"# Rules {rules}\nshim_has_rules=1\n" if rules else ""
    workspace.write(
        path, f"{wrapper_script.HEAD}{note}".encode() + workspace.template("bazel/wrappers/front.sh"), executable=True
    )
    workspace.write(f"{folder}/BUILD", os.fsencode(build.replace(f'"{name}",', f'"{name}", "{name}.theirs",')))


def override_option(original: str, copy: str) -> str:
    """Bazel names a module's folder with a suffix. A checkout is taken for a module if MODULE.bazel names it."""
    parent, name = os.path.split(os.path.abspath(original))
    is_fetched = os.path.basename(parent) == "external"
    is_module = name != NAME if is_fetched else re.search(rf"""["']{NAME}["']""", files.read_text("MODULE.bazel"))
    return f"--override_{'module' if is_module else 'repository'}={NAME}=%workspace%/{copy}"
