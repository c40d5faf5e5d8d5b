"""Time and memory at a usual size and at ten times that"""

import os
import shutil
import statistics
import sys
import time

#: The shim's own share: its tools' time and memory are left out.
MEASURE = """
import os, resource, sys
from crosstool_shim import entry
def leave(status):
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = [line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")]
    os.write(2, f"\\n{usage.ru_utime + usage.ru_stime} {peak[0]}".encode())
    os._exit(status)
entry.signals.leave = leave
entry.main("shim", sys.argv[1:])
"""


def arguments(project, count):
    kinds = ("-DA{}=1", "-UB{}", "-Wno-unused-variable", "-O2", "-DC{}=a,b")
    project.write({"flags": "\n".join(kinds[n % 5].format(n) for n in range(count)), "a.c": "", "a.cu": ""})
    yield "for gcc, explained", ["--explain", "gcc", "@flags", "-c", "a.c"]
    yield "for nvcc, explained", ["--explain", "shim-c++", "@flags", "-c", "a.cu"]
    yield "for hipcc, explained", ["--explain", "shim-c++", "@flags", "-x", "hip", "-c", "a.cu"]
    project.run("gcc", "-c", "a.c")
    for number in range(count // 10):
        os.link(project / "a.o", project / f"{count}-{number}.o")
    project.write({"objects": "\n".join(f"{count}-{n}.o" + " -lm" * 9 for n in range(count // 10))})
    yield "in a link, explained", ["--explain", "shim-c++", "@objects"]


def headers(project, count):
    names = [f"d{n // 100}/h{n}.h" for n in range(count)]
    project.write({f"inc/{name}": f"#include <stddef.h>\nint x{n};\n" for n, name in enumerate(names)})
    project.write({"a.c": "".join(f'#include "{name}"\n' for name in names)})
    time.sleep(0.1)
    for title in ("a miss", "a hit"):
        yield title, ["gcc", "-Iinc", "-MD", "-c", "a.c"]


def rules(project, count):
    rule = "  - {{id: r{0}, reason: x, when: {{compiler: gcc, no_flag: -DN{0}}}, add: -DR{0}=1, remove: -DR{1}=*}}\n"
    project.write({"shim.yaml": "rules:\n" + "".join(rule.format(n, n // 2) for n in range(count)), "a.c": ""})
    for title in ("all firing, a miss", "all firing, a hit"):
        yield title, ["gcc", "-c", "a.c"]
    (project / "shim.yaml").unlink()


def run(project):
    print("| input | call | a tenth | in full | ratio of times |")
    for make, full in ((arguments, 100_000), (headers, 20_000), (rules, 2_000)):
        figures = {}
        for count in (full // 10, full):
            shutil.rmtree(project.cache, ignore_errors=True)
            for title, words in make(project, count):
                runs = [
                    project.run(sys.executable, "-c", MEASURE, *words).stderr.split()[-2:]
                    for _ in range(1 if "miss" in title else 3)
                ]
                figures.setdefault(title, []).append(
                    [statistics.median(map(float, each)) for each in zip(*runs, strict=True)]
                )
        for title, sizes in figures.items():
            cells = " | ".join(f"{seconds:.2f} s, {peak / 1024:.0f} MB" for seconds, peak in sizes)
            print(f"| {full:,} {make.__name__} | {title} | {cells} | {sizes[1][0] / sizes[0][0]:.1f} |", flush=True)
