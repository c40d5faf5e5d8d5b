"""Under `shim run`, looks at each GPU program and extension that is linked. An installer soon deletes its file."""

from __future__ import annotations

import os
import re

from crosstool_shim.cache.local import run_notes
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.link import inputs
from crosstool_shim.compilers.loading import binary, gpu_code, providers, python
from crosstool_shim.compilers.loading.linkage import Linkage
from crosstool_shim.model.command import Command
from crosstool_shim.util.system import System

_OF_GPUS = r"lib(cudart|amdhip64|c10|torch|sycl)"


def check(output: str, command: Command) -> None:
    system, file = System(), binary.at(os.path.abspath(output))
    if not file or file.is_object:
        return
    run_notes.add(run_notes.LINKED, file.soname or os.path.basename(output))
    is_for_gpus = file.has_section(*gpu_code.SECTIONS) or any(re.match(_OF_GPUS, name) for name in file.needed)
    ours = binary.at("/proc/self/exe")
    # conda's builders set each run path afterwards.
    if not (is_for_gpus and ours and ours.machine == file.machine) or system.switched_on("CONDA_BUILD"):
        return
    given = inputs.given_folders(gcc_parser.parse_plain(command.argv[1:]), system)
    given += [os.path.dirname(word) for word in command.argv[1:] if re.search(r"^[^-].*\.so[.\d]*$", word)]
    folders = providers.unique([*map(os.path.abspath, given), *providers.prefix_folders(command.argv[0], system)])
    is_plain = not (file.interpreter or file.is_extension)
    linkage = Linkage(file, None if file.interpreter else python.building(), system, linked_from=folders)
    problems = linkage.problems(built=run_notes.subjects(run_notes.LINKED), may_leave_symbols=is_plain)
    # No one can tell what will load a plain library, so its problems count only if the build's command then fails.
    for problem in problems:
        run_notes.add(
            run_notes.MAY_NOT_LOAD if is_plain else run_notes.WILL_NOT_LOAD,
            os.path.basename(output),
            str(problem),
            problem.subject,
        )
