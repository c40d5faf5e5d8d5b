"""What HIP code needs from a link: its architectures, archives that hipcc can see into, and the runtime."""

from __future__ import annotations

import os

from crosstool_shim.compilers.hip import rocm
from crosstool_shim.compilers.link import inputs, libraries, objects
from crosstool_shim.compilers.link.link import Link, parse
from crosstool_shim.model.arguments import Arg
from crosstool_shim.model.device_code import DeviceCode
from crosstool_shim.model.job import Job


def device_link_flags(code: DeviceCode) -> list[str]:
    """For a link of the kernels alone, into an archive."""
    archs = (f"--offload-arch={arch}" for arch in code.hip_relocatable or ())
    return ["-fgpu-rdc", "--hip-link", "--emit-static-lib", *archs]


def keep_kernels(link: Link, job: Job) -> None:
    held = link.code.hip_relocatable
    if held is None:
        return
    words = [] if job.relocatable else ["-fgpu-rdc"]
    if "--hip-link" not in job.names:
        words.append("--hip-link")
    if not held.keys() & link.driver.archs(job):
        words += [f"--offload-arch={arch}" for arch in held]
    link.add(words, "hip-device-link", "An input holds relocatable HIP code, which must be linked for its GPUs.")
    for each, code in link.contents:
        is_indirect = not each.arg.is_input or each.is_in_script or objects.thin_members(each.path, link.system)
        if code.hip_relocatable is not None and is_indirect and each.arg in link.args:
            words = _by_path(link, each.arg)
            reason = "hipcc finds kernels only in a regular archive that is named by its path."
            link.trace.translated("hip-archive", reason, [each.arg], words)
            position = link.args.index(each.arg)
            link.args[position : position + 1] = parse(words)


def runtime(link: Link, job: Job) -> list[str]:
    if inputs.names_library(job.args, link.system, "amdhip64"):
        return []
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
