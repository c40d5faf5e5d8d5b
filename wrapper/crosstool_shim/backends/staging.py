"""What the back ends that split compiles share."""

from __future__ import annotations

import os
import re
from typing import NoReturn

from crosstool_shim.args.model import Trait
from crosstool_shim.args.nvcc_parser import FLAG_VARIABLES
from crosstool_shim.cache import history
from crosstool_shim.discovery import key
from crosstool_shim.discovery.recipe import CompileRecipe
from crosstool_shim.errors import Unsplittable
from crosstool_shim.system import files
from crosstool_shim.toolchain import programs, rocm, scripts

#: Their words are in the stages' commands by now.
_SPENT_VARIABLES = (*FLAG_VARIABLES, "HCC_AMDGPU_TARGET", "HIPCC_COMPILE_FLAGS_APPEND")


def refuse(counter: str) -> NoReturn:
    raise Unsplittable(counter)


def check_driver(path: str, depth: int = 0) -> None:
    """Stages bypass a script in front of the driver, so it may do nothing but pass its words on."""
    if not scripts.is_script(path) or rocm.is_stock(path):
        return
    body = re.sub(r"(?m)^\s*#.*", "", files.read_text(path)).strip()
    found = re.fullmatch(r"""(?:exec +)?["']?([\w./+-]+)["']?(?: +[\w./+=,-]+| +"\$@")+""", body)
    inner = programs.resolve(found[1]) if found and depth < scripts.MAX_DEPTH else None
    check_driver(inner or refuse("script"), depth + 1)


def keyed_variables(recipe: CompileRecipe) -> list[str]:
    labelled = ((*label.partition(" ")[::2], value) for label, value in recipe.key_fields().items())
    return [
        f"{name}={value}" for kind, name, value in labelled if kind == history.VARIABLE and name not in _SPENT_VARIABLES
    ]


def unit_id(recipe: CompileRecipe, *, unique: bool) -> str:
    """The same in every checkout and for any architectures. With `unique`, no other object of a program has it."""
    job, places = recipe.job, recipe.context.places
    flags = [
        key.flag_text(arg, places) for arg in job.args if not arg.has(Trait.ARCH | Trait.NAMES_OUTPUT | Trait.DEPFILE)
    ]
    source = job.sources[0].words[0]
    where = (
        [places.identity(source), places.identity(job.output or "")]
        if unique
        else [places.portable(os.path.abspath(source))]
    )
    return files.digest_text(*flags, *where)
