"""What HIP code needs from a link: its architectures, archives that hipcc can see into, and the runtime."""

from __future__ import annotations

import os

from crosstool_shim.compilers.hip import rocm
from crosstool_shim.compilers.link import inputs, libraries, objects
from crosstool_shim.compilers.link.link import Link, parse
from crosstool_shim.model import changes
from crosstool_shim.model.arguments import Arg
from crosstool_shim.model.device_code import DeviceCode
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language
from crosstool_shim.util import versions


def device_link_flags(code: DeviceCode) -> list[str]:
    """For a link of the kernels alone, into an archive."""
    archs = (f"--offload-arch={arch}" for arch in code.hip_relocatable or ())
    return ["-fgpu-rdc", "--hip-link", "--emit-static-lib", *archs]


def keep_kernels(link: Link, job: Job) -> None:
    held = link.code.hip_relocatable
    if held is None or Language.HIP not in link.driver.kind.links:
        return
    words = [] if job.relocatable else ["-fgpu-rdc"]
    if "--hip-link" not in job.names:
        words.append("--hip-link")
    # Without -fgpu-rdc a program fails to link, and a shared library is left for a later device link.
    if not (link.add(changes.HIP_DEVICE_LINK, words) or job.relocatable):
        return
    if not held.keys() & link.driver.archs(job):
        link.add(changes.DEVICE_LINK_ARCHS, [f"--offload-arch={arch}" for arch in held])
    for each, code in link.contents:
        is_indirect = not each.arg.is_input or each.is_in_script or objects.thin_members(each.path, link.system)
        if code.hip_relocatable is not None and is_indirect and each.arg in link.args:
            words = _by_path(link, each.arg)
            # From release 16, clang looks into an archive that -l names.
            is_lost = each.arg.name != "-l" or versions.parse(link.driver.host(job).version) < (16,)
            if link.gate.makes(changes.HIP_ARCHIVE, [each.arg], words, certain=is_lost):
                position = link.args.index(each.arg)
                link.args[position : position + 1] = parse(words)


def runtime(link: Link, job: Job) -> list[str]:
    if inputs.names_library(job.args, link.system, "amdhip64"):
        return []
    driver = link.driver.tool.path
    if rocm.root_of(driver, link.system) not in ("", "/usr"):
        path = rocm.runtime_of(driver, link.system)
    else:
        path = rocm.runtime_library(link.context.settings, link.context.memo)
    return libraries.shared(path, link.system) or ["-lamdhip64"]


def _by_path(link: Link, arg: Arg) -> list[str]:
    """Words that mean what `arg` does, and name each file with kernels by its path."""
    held = [(each, code) for each, code in link.contents if each.arg == arg]
    paths = [each.path for each, _ in held]
    with_kernels = [each.path for each, code in held if code.hip_relocatable is not None]
    if any(each.is_in_script for each, _ in held):
        # The script stays for the libraries that it names, unless it names objects, which can't be linked twice.
        only_archives = all(objects.is_archive(path, link.system) for path in paths)
        return [*link.opened(with_kernels), *arg.words] if only_archives else link.opened(paths)
    if not inputs.linker_words(arg):
        return [member for path in with_kernels for member in link.opened([path])]
    spelled = {
        name: link.opened([path]) for path in with_kernels for name in (f"-l{os.path.basename(path)[3:-2]}", path)
    }
    items = (word for each, word in inputs.named(link.args, link.system) if each is arg)
    return [word for item in items for word in spelled.get(item, ["-Xlinker", item])]
