"""A copy of rules_ml_toolchain, the hermetic toolchain of TensorFlow, XLA and JAX, with our nvcc wrapper."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil

from crosstool_shim.cli.build_systems import workspace
from crosstool_shim.cli.build_systems.bundle import Bundle
from crosstool_shim.cli.build_systems.shared_preset import SharedPreset
from crosstool_shim.driver.presets import preset_of
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import files
from crosstool_shim.util.errors import UserError

NAME = "rules_ml_toolchain"
_WRAPPER = "nvcc_wrapper"


def write_copy(original: str, copy: str, settings: Settings) -> None:
    """The repository has no hook for its wrapper, so Bazel is pointed at a changed copy."""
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


def override_option(original: str, copy: str) -> str:
    """Bazel names a module's folder with a suffix. A checkout is taken for a module if MODULE.bazel names it."""
    parent, name = os.path.split(os.path.abspath(original))
    is_fetched = os.path.basename(parent) == "external"
    is_module = name != NAME if is_fetched else re.search(rf"""["']{NAME}["']""", files.read_text("MODULE.bazel"))
    return f"--override_{'module' if is_module else 'repository'}={NAME}=%workspace%/{copy}"
