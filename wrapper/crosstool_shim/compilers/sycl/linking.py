"""What SYCL code needs from a link: its flag, whole archives, and the runtime."""

from __future__ import annotations

import os

from crosstool_shim.compilers.detect import identify, search
from crosstool_shim.compilers.link import inputs, libraries, objects
from crosstool_shim.compilers.link.link import Link, parse
from crosstool_shim.compilers.sycl import SYCL, installation
from crosstool_shim.model import changes
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language

#: For a link of the kernels alone, into an object.
DEVICE_LINK_FLAGS = ["-fsycl", "-fsycl-link"]


def keep_kernels(link: Link, job: Job) -> None:
    _take_whole_archives(link)
    if link.code.sycl and not job.is_sycl and Language.SYCL in link.driver.kind.links:
        link.add(changes.SYCL_LINK, ["-fsycl"])
    if link.code.computecpp and link.driver.kind.is_general:
        choosers = [arg for arg in link.args if arg.text.startswith(("-fsycl", "-sycl", "-no-serial-memop"))]
        if link.gate.makes(changes.COMPUTECPP_LINK, choosers, []):
            link.args = [arg for arg in link.args if arg not in choosers]


def runtime(link: Link, job: Job) -> list[str]:
    """icpx's code calls its own math and string libraries too."""
    folder = installation.library_folder(link.context.settings)
    own = [f"-l{name}" for name in ("svml", "imf", "intlc") if link.system.exists(f"{folder}/lib{name}.so")]
    sycl = libraries.shared(f"{folder}/libsycl.so", link.system)
    return [*sycl, "-Wl,--push-state,--as-needed", *own, "-lm", "-Wl,--pop-state"]


def computecpp_runtime(link: Link, job: Job) -> list[str]:
    tool = search.find(SYCL, link.context.settings, names=("compute++",))
    is_named = inputs.names_library(job.args, link.system, "ComputeCpp")
    if is_named or not identify.kind_of(tool.path, link.context.memo).leaves_links_to_host:
        return []
    root = os.path.dirname(os.path.dirname(link.system.real_path(tool.path)))
    return [*libraries.shared(f"{root}/lib/libComputeCpp.so", link.system), "-lOpenCL"]


def _take_whole_archives(link: Link) -> None:
    for (arg, path, _), code in link.contents:
        is_named_plainly = arg.is_input or arg.name == "-l"
        # Searching the arguments comes last: for every input, it would take quadratic time.
        if code.sycl_linked and is_named_plainly and objects.is_archive(path, link.system) and arg in link.args:
            words = ["-Wl,--push-state,--whole-archive", *arg.words, "-Wl,--pop-state"]
            if link.gate.makes(changes.SYCL_ARCHIVE, [arg], words):
                position = link.args.index(arg)
                link.args = [each for each in link.args if each != arg]
                link.args[position:position] = parse(words)
