"""What the back ends that split compiles share."""

from __future__ import annotations

import os
from typing import NoReturn

from crosstool_shim.args.model import Trait
from crosstool_shim.args.nvcc_parser import FLAG_VARIABLES
from crosstool_shim.cache import history
from crosstool_shim.discovery import key, unit_ids
from crosstool_shim.discovery.recipe import CompileRecipe
from crosstool_shim.errors import Unsplittable
from crosstool_shim.system import files
from crosstool_shim.system.interface import System
from crosstool_shim.toolchain import scripts

#: Their words are in the stages' commands by now.
_SPENT_VARIABLES = (*FLAG_VARIABLES, "HCC_AMDGPU_TARGET", "HIPCC_COMPILE_FLAGS_APPEND")


def refuse(counter: str) -> NoReturn:
    raise Unsplittable(counter)


def check_driver(path: str, system: System) -> None:
    """Stages bypass a script in front of the driver, so it may do nothing but pass its words on."""
    if not scripts.only_passes_on(path, system):
        raise Unsplittable("script")


def keyed_variables(recipe: CompileRecipe) -> list[str]:
    labelled = ((*label.partition(" ")[::2], value) for label, value in recipe.key_fields().items())
    return [
        f"{name}={value}" for kind, name, value in labelled if kind == history.VARIABLE and name not in _SPENT_VARIABLES
    ]


def unit_id(recipe: CompileRecipe, *, unique: bool) -> str:
    """The same for any architectures. With `unique` no other unit has it; otherwise every checkout gets it."""
    job, places = recipe.job, recipe.context.places
    flags = [
        key.flag_text(arg, places) for arg in job.args if not arg.has(Trait.ARCH | Trait.NAMES_OUTPUT | Trait.DEPFILE)
    ]
    where = recipe.unit() if unique else places.portable(os.path.abspath(job.sources[0].words[0]))
    return files.digest_text(*flags, where)


def check_unexported(recipe: CompileRecipe, output: bytes) -> None:
    """For an object that got an id which other units may have too."""
    if unit_ids.is_exported(recipe.job, output):
        raise Unsplittable("exported_id")
