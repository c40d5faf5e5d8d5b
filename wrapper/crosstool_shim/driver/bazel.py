"""What Bazel's actions expect of a toolchain, beyond a compiler's own work."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.config.values import convert
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.arguments import Arg, Trait
from crosstool_shim.model.job import Job
from crosstool_shim.model.plan import Step
from crosstool_shim.model.preset import Preset
from crosstool_shim.model.settings import KEYS
from crosstool_shim.util import files
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.execroot import BAZEL_PWD, is_execroot
from crosstool_shim.util.system import System

#: As defs.bzl writes it.
SETS = "--shim-set="


def lacks_pwd(system: System) -> bool:
    """Bazel's C++ actions have one. Those of rules_cuda do not."""
    return is_execroot(os.getcwd()) and not system.variable("PWD") and system.is_folder(BAZEL_PWD)


def with_header_stamp(steps: Sequence[Step], job: Job) -> list[Step]:
    """For `parse_headers`. The compiler only checks the header, and Bazel wants an output all the same."""
    if not job.checks_a_header:
        return list(steps)

    def finish(found: Accesses | None) -> None:
        files.write_atomically(output := job.named_output or "", b"")
        if found:
            found.written.add(files.in_real_folder(output))

    return [*steps[:-1], steps[-1]._replace(finish=finish)]


def settings_among(args: Sequence[Arg], preset: Preset) -> tuple[list[Arg], Preset]:
    """The macros put a language's settings on its commands, so that a change reruns only those."""
    given = [arg for arg in args if arg.text.startswith(SETS)]
    values = dict(arg.text.removeprefix(SETS).partition("=")[::2] for arg in given)
    for name, text in values.items():
        try:
            values[name] = text and convert(KEYS[name].kind, text, "")
        except (KeyError, ValueError) as error:
            raise UserError(f"{name}: {error}. Correct --@shim//cuda:archs or --@shim//hip:archs.") from None
    return [arg for arg in args if arg not in given], preset._replace(
        values={**preset.values, **values}, untracked=() if given else preset.untracked
    )


def check_tracked(preset: Preset, job: Job) -> None:
    """Bazel would keep such an object after the setting has changed."""
    languages = {source.language for source in job.sources}
    for name in preset.untracked if not job.any_has(Trait.ARCH) else ():
        if name.removeprefix("toolchain.").partition("_")[0] in languages:
            raise UserError(
                f"Bazel can't tell that this compile uses {name}: its target is no cuda_library or hip_library.\n"
                "Run `shim bazel init` again. For another repository's target, remove archs_per_target from its block."
            )
