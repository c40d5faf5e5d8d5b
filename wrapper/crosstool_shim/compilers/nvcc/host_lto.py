"""Repairs a link of CUDA objects that were compiled with gcc's -flto.

Each defines `fatbinData` in assembly, and the link-time optimiser puts all assembly in one file. So each is first made
into machine code by itself.
"""

from __future__ import annotations

from crosstool_shim.compilers.link import objects
from crosstool_shim.compilers.link.link import Link, parse
from crosstool_shim.model import changes
from crosstool_shim.model.command import Command
from crosstool_shim.model.job import Job
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import programs


def finish_objects(link: Link) -> list[Step]:
    """Their results take their places among the link's inputs."""
    if not link.code.cuda_in_gcc_lto or not link.gate.is_open(changes.CUDA_HOST_LTO):
        return []
    commands: list[Command] = []
    finished: dict[str, str] = {}
    for (arg, path, is_in_script), code in link.contents:
        can_be_replaced = (arg.is_input or arg.name == "-l") and not is_in_script and arg in link.args
        if not (code.cuda_in_gcc_lto and can_be_replaced) or objects.thin_members(path, link.system):
            continue
        if path not in finished:
            is_archive = objects.is_archive(path, link.system)
            finished[path] = output = link.context.scratch.fresh_path("plain.a" if is_archive else "plain.o")
            commands += _for_archive(path, output, link) if is_archive else [_for_object(path, output, link)]
        if link.gate.makes(changes.CUDA_HOST_LTO, [arg], [finished[path]]):
            position = link.args.index(arg)
            link.args[position : position + 1] = parse([finished[path]])
    return [Step("finish the CUDA objects", commands, Uncacheable(Refusal.LINK))] if commands else []


def _for_object(path: str, output: str, link: Link) -> Command:
    gcc = link.driver.host_path(Job(link.args))
    return Command([gcc, "-r", "-nostdlib", "-flto", "-flinker-output=nolto-rel", path, "-o", output])


def _for_archive(path: str, output: str, link: Link) -> list[Command]:
    scratch, ar = link.context.scratch, programs.require("ar", "this link", "Install binutils.", link.system)
    names = [name for name, code in link.members[path] if code.cuda_in_gcc_lto]
    commands, results = list[Command](), list[str]()
    for name in names:
        member = scratch.fresh_path("member.o")
        results.append(result := scratch.fresh_path("plain.o"))
        # Members may share a name, so each is taken out of the copy before the next is read.
        copies = {} if commands else {output: path}
        commands.append(_for_object(member, result, link)._replace(copies=copies, members={member: (output, name)}))
        commands.append(Command([ar, "dS", "--", output, name]))
    return [*commands, Command([ar, "qs", output, *results])]
