"""200 builds at -j32 around generated headers, and what a compile that needs none pays"""

import statistics
import sys

BUILDS, SOURCES = 200, 8
SETTINGS = """generate:
  - {outputs: gen/first.h, inputs: VALUE, command: [./gen.sh, FIRST, VALUE, gen/first.h]}
  - {outputs: gen/second.h, inputs: gen/first.h, command: [./gen.sh, SECOND, VALUE, gen/second.h]}
"""
MAKEFILE = f"""all: {" ".join(f"{n}.s" for n in range(SOURCES))} made-1 made-2
%.s: src/%.c
\tshim-cc -Igen -Iold -MMD -S $< -o $@
made-%:
\tshim generate --out gen/first.h --in VALUE -- ./gen.sh FIRST VALUE gen/first.h
-include *.d
"""
#: The feature's whole share of a call: its imports, the plan's part, and the guard.
COST = """
import os, sys, time
import crosstool_shim.cache.steps
from crosstool_shim.compilers.gcc import parser
from crosstool_shim.config.context import Context
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model.job import Job
context = Context(load_settings())
job = Job(parser.parse([*(f"-Iinc/{n}" for n in range(10)), "-MD", "-c", "src/apart.c"]))
start = time.perf_counter()
from crosstool_shim.compilers import reading
from crosstool_shim.execution.generators.guard import Guard
imported = time.perf_counter()
guard = Guard(reading.possible_inputs_of(job, {}, context.system), context)
guard.enter(reading.kept_names(job, context.system, is_gnu=True))
guard.extend_depfile()
guard.leave()
print(imported - start, time.perf_counter() - imported)
"""


def run(project):
    project.script("gen.sh", 'echo >> runs; printf "#define $1 " > $3; sleep 0.02; cat $2 >> $3')
    text = '#include "first.h"\n#include "second.h"\nchar text[] = FIRST SECOND;\n'
    project.write({"shim.yaml": SETTINGS, "Makefile": MAKEFILE, **{f"src/{n}.c": text for n in range(SOURCES)}})
    project.write({f"old/{name}.h": f'#define {name.upper()} "old"\n' for name in ("first", "second")})
    failures = 0
    for build in range(BUILDS):
        if build % 2:
            project.run("rm", "-r", "gen", *project.path.glob("*.[sd]"))
        done = project.write({"VALUE": f'"<{build}>"\n', "runs": ""}).attempt("make", "-j32")
        right = not done.returncode and all(
            f"<{build}><{build}>".encode() in project.read(f"{n}.s") for n in range(SOURCES)
        )
        failures += not right or project.read("runs") != b"\n\n"
    print(f"{BUILDS} builds, {failures} failed, were wrong, or ran a generator twice")
    project.write({"src/apart.c": '#include <stdio.h>\n#include "own.h"\n', "src/own.h": ""})
    for title, settings in (("no generator declared", ""), ("two that it does not need", SETTINGS)):
        project.write({"shim.yaml": settings})
        samples = [
            map(float, project.printed(sys.executable, "-c", COST, env={"SHIM_LOCK_DIR": None}).split())
            for _ in range(31)
        ]
        imports, work = (statistics.median(each) * 1000 for each in zip(*samples, strict=True))
        print(f"{title}: {work:.2f} ms of work and {imports:.2f} ms of imports")
    assert not failures
