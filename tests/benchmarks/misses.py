"""What a miss costs, on one core and with no warm compilers"""

import functools
import itertools
import os
import shutil

import support
import toolchains
from benchmarks import sources
from benchmarks.hits import call, installed
from benchmarks.timing import medians

FOLDERS = [f"include/{number}" for number in range(300)]
INCLUDES = "".join(f'#include "{number}.h"\n' for number in range(300))
#: Each file's name, its text, its compiler's words, and the number of rounds.
CASES = {
    "small CUDA": ("a.cu", support.KERNEL, [support.cuda_root() / "bin/nvcc"], 21),
    "<iostream>": ("a.cpp", '#include <iostream>\nint main() { std::cout << "ok"; }\n', ["/usr/bin/g++"], 15),
    "300 -I flags and headers": ("b.cpp", INCLUDES, ["/usr/bin/g++", *(f"-I{folder}" for folder in FOLDERS)], 15),
    "small C": ("a.c", sources.SMALL_C, ["/usr/bin/gcc"], 31),
}
#: What no tuning of a miss's own work can save. Each is shown with the plain compile's time added.
FLOORS = {
    "Python's start alone": "pass",
    "with the libraries": "import blake3, ctypes, json, re, select, signal, struct",
    "with the shim's modules": """from crosstool_shim.util.startup import imports
imports.install()
import gc, os
gc.disable()
import crosstool_shim.entry, crosstool_shim.driver.call, crosstool_shim.compilers.gcc.backend
import crosstool_shim.compilers.keys.paths, crosstool_shim.execution.observer.observation
os._exit(0)""",
}
CONFIGURE = """AC_INIT([sample], [1])
AC_PROG_CC
AC_PROG_CXX
AC_CHECK_HEADERS([arpa/inet.h dirent.h dlfcn.h fcntl.h float.h limits.h locale.h malloc.h netdb.h poll.h pthread.h
  signal.h stddef.h sys/file.h sys/ioctl.h sys/mman.h sys/socket.h sys/time.h termios.h wchar.h absent.h windows.h])
AC_CHECK_FUNCS([alarm dup2 fork ftruncate getcwd gettimeofday memchr memmove memset mkdir munmap realpath select
  setenv socket strchr strdup strerror strndup strtol strtoul uname absent_function])
AC_CHECK_LIB([m], [cos])
AC_CHECK_LIB([absent], [nothing])
AC_CHECK_TYPES([ptrdiff_t, long long, absent_t])
AC_CHECK_SIZEOF([long])
AC_C_BIGENDIAN
AC_OUTPUT
"""


def run(project):
    peers, programs = toolchains.path("peers") / "bin", installed(project)
    headers = {f"{folder}/{number}.h": f"int value_{number}();\n" for number, folder in enumerate(FOLDERS)}
    project.write(headers | {".git": "", "configure.ac": CONFIGURE})
    project.env.update(SHIM_WARM="off", CCACHE_DIR=str(project.top / "ccache"))
    launchers = {"plain": [], "shim": [programs / "shim"], "ccache": [peers / "ccache"]}
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        for title, case in CASES.items():
            compare(project, title, launchers, programs / "python", *case)
        configure(project, launchers)
    finally:
        os.sched_setaffinity(0, cores)
        os.chdir("/")


def compare(project, title, launchers, python, name, text, compiler, rounds):
    numbers = itertools.count()

    def edit():
        # Each side of a CUDA file changes, so that no stage is reused.
        number = next(numbers)
        on_device = f"__device__ int on_device = {number};\n" if name.endswith(".cu") else ""
        project.write({name: f"{text}int number = {number};\n{on_device}"})

    words = [*compiler, "-O2", "-c", name, "-o", "a.o"]
    contestants = {name: functools.partial(call, project, *each, *words) for name, each in launchers.items()}
    floors = {name: functools.partial(call, project, python, "-c", text) for name, text in FLOORS.items()}
    times = medians({**contestants, **floors}, rounds, edit)
    starts = (times["shim"] - times["plain"]) / times["Python's start alone"]
    times.update({name: times[name] + times["plain"] for name in FLOORS})
    print(f"{title}: {shares(times)}; the shim adds {starts:.1f} bare Python starts", flush=True)


def configure(project, launchers):
    def forget():
        for folder in (project.cache, project.top / "ccache"):
            shutil.rmtree(folder, ignore_errors=True)

    def configuring(launcher):
        start = "".join(f"{word} " for word in launcher)
        return lambda: project.run("./configure", f"CC={start}gcc", f"CXX={start}g++")

    project.run("autoconf")
    times = medians({name: configuring(each) for name, each in launchers.items()}, 5, forget)
    print(f"./configure, with empty caches: {shares(times)}", flush=True)


def shares(times):
    plain = times.pop("plain")
    return ", ".join([f"plain {plain * 1000:.0f} ms", *(f"{name} {each / plain:.2f}" for name, each in times.items())])
