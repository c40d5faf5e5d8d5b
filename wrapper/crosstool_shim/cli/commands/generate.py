"""`shim generate`: a generator that the build system runs."""

from __future__ import annotations

import contextlib
import os
from argparse import Namespace

from crosstool_shim.config.context import Context
from crosstool_shim.config.generator import Generator, named_files, overlap
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.execution.generators import guard, waiting
from crosstool_shim.execution.generators.coordinator import Coordinator
from crosstool_shim.util import environment, process, programs
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.system import System


def run(options: Namespace) -> int:
    if not options.words:
        raise UserError("no command is given. Write: shim generate --out FILE --in FILE -- COMMAND...", status=2)
    here, system = os.getcwd(), System()
    outputs, inputs = ([_named(text, here) for text in texts] for texts in (options.outputs, options.inputs))
    if overlap([each for each in inputs if not each[1]], outputs):
        raise UserError("a file is both an input and an output, which is a cycle. Write to another file.", status=2)
    fields = {"outputs": outputs, "inputs": inputs, "command": options.words, "folder": here}
    generator = Generator.of({**fields, "deterministic": options.deterministic}, system)
    for path in (base for base, _ in outputs if _is_standard_output(base)):
        raise UserError(
            f"{path} is written by a redirection, which no lock can cover. Write: -- sh -c 'COMMAND > FILE'", 2
        )
    enclosing = waiting.enclosing()
    same = [position for position, (identity, _, _) in enumerate(enclosing) if identity == generator.id]
    if same and (len(same) > 1 or same[0] < len(enclosing) - 1 or enclosing[-1][2] == generator.command):
        raise waiting.Cycle([*(name for _, name, _ in enclosing[same[0] :]), generator.name])
    if same or system.switched_on("SHIM_DISABLE"):
        # A declared generator whose command is this one already holds the lock.
        chain = waiting.variable_for([*enclosing, [generator.id, generator.name, generator.command]]) if same else {}
        env = {**chain, environment.ACTIVE: os.environ.get(environment.ACTIVE, "")}
        name = options.words[0]
        for folder in (base if glob else os.path.dirname(base) for base, glob in outputs):
            with contextlib.suppress(OSError):
                os.makedirs(folder, exist_ok=True)
        process.replace_self(
            [name if "/" in name else programs.first_on_path(name, system) or name, *options.words[1:]], env
        )
    context = Context(load_settings())
    context.generates_only = True
    try:
        Coordinator(context, context.lock_dir).bring_up_to_date(generator)
    except OSError as error:
        raise guard.unusable_locks(error) from None
    finally:
        context.scratch.remove()
    return 0


def _is_standard_output(path: str) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(1))
    except OSError:
        return False


def _named(text: str, folder: str) -> list[str]:
    """A build system passes real paths, whose folders may hold a wildcard's character."""
    inside = text.removeprefix(folder + "/")
    return (
        [os.path.normpath(os.path.join(folder, text)), ""]
        if os.path.isfile(text)
        else list(named_files(inside, folder))
    )
