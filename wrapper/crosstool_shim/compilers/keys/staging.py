"""What the back ends that split compiles share."""

from __future__ import annotations

import os
from collections.abc import Collection

from crosstool_shim.compilers.keys import key, unit_ids
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.model.arguments import Trait
from crosstool_shim.model.key_fields import FieldKind
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files
from crosstool_shim.util.startup.hints import NoReturn


def refuse(reason: Unsplit) -> NoReturn:
    raise Unsplittable(reason)


def keyed_variables(recipe: CompileRecipe, spent: Collection[str]) -> list[str]:
    """As NAME=VALUE. The driver has turned those of `spent` into words of the stages' commands."""
    return [f"{name}={value}" for name, value in recipe.keyed(FieldKind.VARIABLE).items() if name not in spent]


def unit_id(recipe: CompileRecipe, *, unique: bool) -> str:
    """The same for any architectures. With `unique` no other unit has it; otherwise every checkout gets it."""
    job, base_dirs = recipe.job, recipe.context.base_dirs
    flags = [
        key.flag_text(arg, base_dirs)
        for arg in job.args
        if not arg.has(Trait.ARCH | Trait.NAMES_OUTPUT | Trait.DEPFILE)
    ]
    where = recipe.unit() if unique else base_dirs.portable(os.path.abspath(job.sources[0].words[0]))
    return files.digest_text(*flags, where)


def source_id(recipe: CompileRecipe) -> str:
    """The same for any flags, and in every checkout."""
    return files.digest_text(recipe.context.base_dirs.portable(os.path.abspath(recipe.job.sources[0].words[0])))


def check_unexported(recipe: CompileRecipe, output: bytes) -> None:
    """For an object that got an id which other units may have too."""
    if unit_ids.is_exported(recipe.job, output):
        raise Unsplittable(Unsplit.EXPORTED_ID)
