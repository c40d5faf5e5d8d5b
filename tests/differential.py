"""Random edits, each followed by a compile through the shim and one by the plain compiler.

PYTHONPATH=tests:third_party python tests/differential.py STEPS [FIRST_SEED]
"""

import collections
import copy
import os
import random
import re
import shutil
import sys
import tempfile

import support
from crosstool_shim.util import depfiles, elf
from support import CLANG, COMPILERS, GCC, HIPCC, ICPX, NEW_DRIVER, NVCC, OPENMP, WRAPPER, Project

FOLDERS = ("a", "b", "c", "src")
#: A header includes only later names, so there is no cycle.
NAMES = ("one.h", "sub/two.h", "three.h", "sub/one.h")
FLAGS = ("-O1", "-O2", "-g", "-DMODE=1", "-DMODE=2", "-UMODE", "-std=c++17", "-std=c++20", "-w")
STEPS_PER_SEED = 50
ON_DEVICE = " || ".join(compiler.on_device for compiler in (*COMPILERS, OPENMP))
#: Each is a compiler that is given a header of its own first, which it may take precompiled.
PRECOMPILED = {GCC: ".gch", CLANG: ".pch"}
#: These put temporary names or the source's inode in an object, so only the strings of the test are compared.
BY_STRINGS = (ICPX, NEW_DRIVER, OPENMP)


class World:
    """All that an edit may change."""

    def __init__(self, randomness, compiler):
        self.compiler = compiler
        self.files = {f"fallback/{name}": "" for name in NAMES}
        self.links = {}
        self.source = _source(randomness)
        self.search = [("-I", "a"), ("-I", "b"), ("-isystem", "c")]
        self.flags = []
        self.env = {}
        self.script_flag = None
        self.checkout = 0
        self.absolute = randomness.random() < 0.5
        self.output = "main.o"
        self.precompiled = None  # the value in a precompiled header
        self.exports_id = False
        self.clock_lags = False
        self.last_line = 0


def _lookup(randomness, name):
    spelled = randomness.choice(['"{}"', "<{}>"]).format(name)
    optional = randomness.choice(['"{}"', "<{}>"]).format("optional/" + name)
    return randomness.choice(
        [
            *[f"#include {spelled}\n"] * 3,
            f"#undef NAME\n#define NAME {spelled}\n#include NAME\n",
            f'#undef TEXT\n#undef QUOTED\n#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n#if __has_include(QUOTED(optional/{name}))\n"computed"\n#endif\n',
            f"#if MODE == 1\n#include {spelled}\n#endif\n",
            f"#if {ON_DEVICE}\n#include {spelled}\n#endif\n",
            f"#if !({ON_DEVICE})\n#include {spelled}\n#endif\n",
            f'#if __has_include({optional})\n"found"\n#endif\n',
            f'#if HAS({optional})\n"wrapped"\n#endif\n',
        ]
    )


def _header(randomness, name):
    later = NAMES[NAMES.index(name) + 1 :]
    text = f'"{randomness.randrange(4)}{name}"\n' + "".join(
        _lookup(randomness, each) for each in later if randomness.random() < 0.4
    )
    guard = f"GUARD_{randomness.randrange(9)}"
    return randomness.choice(
        [text, text, text + "#warning look\n", text + "__FILE__\n", f"#ifndef {guard}\n#define {guard}\n{text}#endif\n"]
    )


def _source(randomness):
    return "".join(_lookup(randomness, name) for name in randomness.choices(NAMES, k=4))


def edit(world, randomness, earlier):
    """Returns the world after one edit, and the edit's name."""
    kinds = {"nothing": 3, "back": 4, "header": 6, "optional": 2, "remove": 2, "link": 1, "source": 1, "search": 2}
    kinds |= {"flag": 2, "variable": 1, "script": 1, "checkout": 2, "output": 1, "compiler": 1}
    kinds |= {"precompiled": 1, "id": 1, "clock": 1, "last line": 4 if world.compiler == NVCC else 0}
    (kind,) = randomness.choices(list(kinds), list(kinds.values()))
    world = copy.deepcopy(randomness.choice(earlier[-6:]) if kind == "back" else world)
    folder, name = randomness.choice(FOLDERS), randomness.choice(NAMES)
    match kind:
        case "header":
            world.files[f"{folder}/{name}"] = _header(randomness, name)
            world.links.pop(f"{folder}/{name}", None)
        case "optional":
            if world.files.pop(f"{folder}/optional/{name}", None) is None:
                world.files[f"{folder}/optional/{name}"] = ""
        case "remove":
            own = [path for path in world.files if not path.startswith("fallback")]
            world.files.pop(randomness.choice(own or [""]), None)
        case "link":
            world.files.pop(f"{folder}/{name}", None)
            world.links[f"{folder}/{name}"] = (
                f"{randomness.choice(['fallback', 'a'] if folder != 'a' else ['fallback'])}/{name}"
            )
        case "source":
            world.source = _source(randomness)
        case "search":
            world.search = [(randomness.choice(["-I", "-isystem"]), each) for each in randomness.sample(FOLDERS, 3)]
        case "flag":
            kept = [flag for flag in world.flags if randomness.random() < 0.6]
            new = randomness.choice(FLAGS)
            world.flags = [*(flag for flag in kept if flag[:2] != new[:2]), new]
        case "variable":
            world.env = randomness.choice([{}, {"CPATH": folder}, {"CPLUS_INCLUDE_PATH": folder}, {"LANG": "C"}])
        case "script":
            world.script_flag = randomness.choice([None, "-DSCRIPT=1", "-DSCRIPT=2"])
        case "checkout":
            world.checkout ^= 1
        case "output":
            world.output = randomness.choice(["main.o", "other.o"])
        case "precompiled":
            world.precompiled = randomness.choice([None, "1", "2"])
        case "id":
            world.exports_id = not world.exports_id
        case "last line":
            world.last_line += 1
        case "clock":
            world.clock_lags = not world.clock_lags
        case "compiler" if world.compiler in (GCC, CLANG):
            world.compiler = CLANG if world.compiler == GCC else GCC
    return world, kind


def _precompiled(project, world):
    """Its text differs from the header's, so the object shows which was used. It is made once for each set of flags."""
    flags = [*world.flags, *filter(None, [world.script_flag])]
    header = project.top / f"first-{world.precompiled}.h"
    made = project.top / "-".join([header.name, world.compiler.name, *flags])
    if not header.exists():
        header.write_text(f'#define FIRST "precompiled {world.precompiled}"\n')
    if not made.exists():
        project.run(world.compiler.path, *flags, "-x", "c++-header", header, "-o", made)
    return made.read_bytes()


def lay_out(world, project):
    """Leaves what is unchanged alone, and keeps the time of what it changes. Returns the command."""
    compiler = world.compiler
    tail = '#if MODE == 1\n"mode"\n#endif\n#if SCRIPT == 1\n"script"\n#endif\n#ifdef FIRST\nFIRST\n#endif\n'
    body = f'"text"\n{world.source}{tail}'
    on_device = "__attribute__((device))" if compiler in (NVCC, HIPCC, WRAPPER) else ""
    text = f"#define HAS(x) __has_include(x)\nchar on_host[] =\n{body};\n"
    # A warm compiler is parked after this, with all that the edits change behind it.
    text += "#include <string>\n" if compiler == NVCC else ""
    text += f"{on_device} char on_device[4000] =\n{body};\n" if on_device else ""
    text += compiler.device_marker(f"\n{body}") if compiler in BY_STRINGS else ""
    text += "namespace { int own; }\nint *address = &own;\n" if world.exports_id else ""
    text += f"int last_line = {world.last_line};\n"
    wanted = {**world.files, f"src/{compiler.source}": text, ".git": ""}
    program = compiler.path
    if compiler == WRAPPER:
        wanted[compiler.name] = support.NVCC_WRAPPER
    if world.script_flag:
        wanted[f"bin/{compiler.name}"] = f'#!/bin/sh\nexec {program} {world.script_flag} "$@"\n'
    first = []
    if compiler in PRECOMPILED:
        first = ["-include", "first.h"]
        wanted["first.h"] = '#define FIRST "as text"\n'
        if world.precompiled:
            wanted["first.h" + PRECOMPILED[compiler]] = _precompiled(project, world)
    links = {project / path: str(project / target) for path, target in world.links.items()}
    for path in [each for each in project.path.rglob("*") if each.is_symlink() or each.is_file()]:
        if (
            links.get(path) != os.readlink(path)
            if path.is_symlink()
            else str(path.relative_to(project.path)) not in wanted
        ):
            path.unlink()
    for name, content in wanted.items():
        if not (project / name).exists() or project.read(name) != os.fsencode(content):
            project.write({name: content})
            os.utime(project / name, (1e9, 1e9))
            (project / name).chmod(0o755)
    for path, target in links.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_symlink():
            path.symlink_to(target)
    top = f"{project.path}/" * world.absolute
    search = [word for flag, folder in [*world.search, ("-isystem", "fallback")] for word in (flag, top + folder)]
    # The stages give an object an id of their own, unless the command names one.
    search += ["-cuid=1"] * (compiler == HIPCC)
    command = compiler.command(
        *world.flags, *search, *first, "-MD", "-MF", "main.d", source=f"{top}src/{compiler.source}", output=world.output
    )
    return [project / "bin" / compiler.name if world.script_flag else command[0], *command[1:]]


def observe(project, world, command):
    preload = str(project.top / "lag.so") if world.clock_lags else None
    shortcuts = {"SHIM_WARM": "on", "SHIM_REUSE_KERNELS": "on"}
    done = project.attempt(*command, env={**world.env, "HIP_PLATFORM": "amd", "LD_PRELOAD": preload, **shortcuts})
    if done.returncode:
        return done.returncode, done.stderr, b"", set()
    listed = depfiles.prerequisites(project.read("main.d").decode())
    whole = project.read(world.output)
    (project / world.output).unlink()
    return 0, done.stderr, whole, {os.path.realpath(project / path) for path in listed}


def comparable(project, world, whole):
    """nvcc and icpx put temporary names in symbols and debug information, so those are set aside."""
    if world.compiler not in (NVCC, WRAPPER, *BY_STRINGS):
        return whole
    project.write({"compared.o": whole})
    if world.compiler in BY_STRINGS:
        return sorted(set(re.findall(rb"text[\w./-]*", whole)))
    project.run("strip", "--strip-debug", "compared.o")
    return [
        (name, re.sub(rb"_[0-9a-f]{8}_", b"", body))
        for name, _, body in elf.contents(project.read("compared.o"))
        if name not in (b".strtab", b".symtab")
    ]


def run(top, seed, compiler, steps):
    """Fails at the first difference. Returns how often each outcome came, and the shim's counters."""
    randomness = random.Random(seed)
    projects = [Project(top, name) for name in ("checkout-1", "checkout-two")]
    support.preloaded(projects[0], "lag", support.LAGGING_FILE_CLOCK)
    ids = {}
    worlds, outcomes = [World(randomness, compiler)], collections.Counter()
    for step in range(steps):
        world, kind = edit(worlds[-1], randomness, worlds)
        worlds.append(world)
        project, other = projects[world.checkout], projects[not world.checkout]
        command = lay_out(world, project)
        status, messages, whole, listed = observe(project, world, ["shim", *command])
        outcome = project.last(world.output)
        expected = observe(project, world, command)
        where = f"seed {seed}, step {step} ({kind}), {outcome.outcome} {outcome.reasons}: {command}"
        assert status == expected[0] == 0, f"{where}\n{messages}"
        assert comparable(project, world, whole) == comparable(project, world, expected[2]), where
        assert bytes(other.path) not in whole, where
        # The two checkouts are two repositories with one layout, which may be linked together.
        for exported in re.findall(rb"_GLOBAL__N__[0-9a-f]{8}_", whole):
            assert ids.setdefault(exported, project) is project, where
        assert messages == expected[1], f"{where}\n{messages}\n{expected[1]}"
        # hipcc's and icpx's own depfiles lack device-only headers.
        assert listed >= {path for path in expected[3] if os.path.exists(path)}, where
        assert not any(path.startswith(f"{other.path}/") for path in listed), where
        assert outcome.outcome != "uncached" and (outcome.outcome == "hit" or kind != "nothing" or not step), where
        outcomes[f"{world.compiler.label} {outcome.outcome}"] += 1
    projects[0].run("shim", "warm", "stop")
    return outcomes, collections.Counter(projects[0].counters())


def main(steps, first_seed=0):
    rota = [each for gpu in (NVCC, NEW_DRIVER, HIPCC, OPENMP, WRAPPER, ICPX) for each in (GCC, CLANG, gpu)]
    total = collections.Counter()
    for seed in range(first_seed, first_seed + steps // STEPS_PER_SEED):
        top = tempfile.mkdtemp()
        outcomes, counters = run(top, seed, rota[seed % len(rota)], STEPS_PER_SEED)
        total += outcomes + collections.Counter(
            {name: counters[name] for name in ("warm.used", "stage.kernels_reused")}
        )
        shutil.rmtree(top)
        print(
            f"{(seed - first_seed + 1) * STEPS_PER_SEED} steps, no difference: {dict(sorted(total.items()))}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
