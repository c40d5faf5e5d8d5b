"""A throwaway project, and the real toolchains to run on it."""

import contextlib
import functools
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import toolchains
from crosstool_shim.cache import history
from crosstool_shim.cache.local import stats
from crosstool_shim.cache.local.store import Store

REPOSITORY = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
KERNEL = '#include <cstdio>\n__global__ void fill(int *p) { *p = 1; }\nint main() { puts("ok"); }\n'
HIP_KERNEL = "#include <hip/hip_runtime.h>\n" + KERNEL


@functools.cache
def nvcc():
    """The machine's own, or else NVIDIA's wheel."""
    return shutil.which("nvcc") or cuda("wheel")


@functools.cache
def cuda_root():
    plan = subprocess.run([nvcc(), "--dryrun", "-E", "-x", "cu", os.devnull], capture_output=True, text=True).stderr
    return Path(re.search(r"_HERE_=(.*)", plan)[1].strip()).parent


def cuda(version):
    prefix = toolchains.path(f"cuda-{version}")
    return str(next(prefix.glob("nvidia/cu*/bin/nvcc" if version == "wheel" else "bin/nvcc")))


def gcc(version):
    return str(toolchains.path(f"gcc-{version}") / "bin/x86_64-conda-linux-gnu-g++")


def icpx():
    return str(toolchains.path("dpcpp") / "bin/icpx")


def sycl_runtime():
    """The variables with which a SYCL program finds its libraries and the CPU device."""
    root = toolchains.path("dpcpp")
    return {"LD_LIBRARY_PATH": f"{root}/lib", "OCL_ICD_VENDORS": f"{root}/etc/OpenCL/vendors"}


def clean_environment():
    unwanted = (
        "SHIM_",
        "NVCC_",
        "HIP",
        "HCC_",
        "ROCM",
        "CUDA",
        "XDG_",
        "LC_",
        "CONDA",
        "MAKE",
        "PYTHONDONTWRITE",
        "AWS_",
        "MAX_JOBS",
        # A terminal has these, and a CI job may not.
        "SHELL",
        "TERM",
        "OLDPWD",
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    folders = [str(BIN), *env["PATH"].split(":")]
    if toolchains.ARE_ALLOWED:
        folders.append(os.path.dirname(nvcc()))
    return {**env, "PATH": ":".join(folders), "LANG": "C.UTF-8", "SHIM_DEBUG": "1", "AWS_EC2_METADATA_DISABLED": "true"}


class Project:
    def __init__(self, top, name="project"):
        self.top = Path(top)
        self.path = self.top / name
        self.path.mkdir(parents=True, exist_ok=True)
        self.cache = self.top / "cache"
        self.temporary = self.top / "tmp"
        self.temporary.mkdir(exist_ok=True)
        own = {"SHIM_CACHE_DIR": self.cache, "XDG_CONFIG_HOME": self.top / "config", "TMPDIR": self.temporary}
        own.update(SHIM_LOCK_DIR=self.top / "locks", XDG_CACHE_HOME=self.top / "user-cache")
        own.update(XDG_STATE_HOME=self.top / "state")
        own.update(AWS_CONFIG_FILE=self.top / "aws/config", AWS_SHARED_CREDENTIALS_FILE=self.top / "aws/credentials")
        self.env = {**clean_environment(), **{name: str(value) for name, value in own.items()}}

    def __truediv__(self, name):
        return self.path / name

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def example(self, name):
        shutil.copytree(REPOSITORY / "examples" / name, self.path, dirs_exist_ok=True)
        return self

    def script(self, name, body):
        self.write({name: f"#!/bin/sh\n{body}\n"})
        (self.path / name).chmod(0o755)
        return str(self.path / name)

    def first_on_path(self, folder):
        self.env["PATH"] = f"{self.path / folder}:{self.env['PATH']}"

    def start(self, *argv, env=None, cwd="", **options):
        folder = self.path / cwd
        merged = {**self.env, "PWD": str(folder), **(env or {})}
        merged = {name: str(value) for name, value in merged.items() if value is not None}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(list(map(str, argv)), cwd=folder, env=merged, errors="surrogateescape", **streams)

    def attempt(self, *argv, given=None, **options):
        with self.start(*argv, **options, **({"stdin": subprocess.PIPE} if given else {})) as process:
            try:
                stdout, stderr = process.communicate(given, timeout=600)
            except subprocess.TimeoutExpired:
                process.kill()
                raise
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def run(self, *argv, **options):
        done = self.attempt(*argv, **options)
        assert done.returncode == 0, f"{argv} failed:\n{done.stdout}{done.stderr}"
        return done

    def fail(self, *argv, **options):
        """What the shim said."""
        done = self.attempt(*argv, **options)
        assert done.returncode != 0, f"{argv} succeeded"
        assert "Traceback" not in done.stderr
        return "\n".join(line for line in done.stderr.splitlines() if line.startswith("shim:"))

    def printed(self, *argv, **options):
        return self.run(*argv, **options).stdout.strip()

    def explain(self, *argv, **options):
        return json.loads(self.run("shim", "--explain", "--json", *argv, **options).stdout)

    def argv(self, *argv, **options):
        """The words of the last command of the plan."""
        return self.explain(*argv, **options)["commands"][-1]["argv"]

    def fired(self, *argv, **options):
        return {change["rule"] for change in self.explain(*argv, **options)["changes"]}

    @property
    def store(self):
        return Store(str(self.cache), 1 << 40, False)

    def counters(self):
        return stats.read(self.store)

    def last(self, output):
        return history.last(self.store, str(self.path / output))

    def build(self, *argv, **options):
        """Compiles through the shim, and returns `hit`, `miss` or `uncached`."""
        self.run("shim", *argv, **options)
        return self.last(os.path.join(options.get("cwd", ""), argv[argv.index("-o") + 1])).outcome

    def read(self, name):
        return (self.path / name).read_bytes()


class Compiler(NamedTuple):
    """How to compile a small source that shows a marker in its host part, and in its device part."""

    name: str
    suffix: str
    flags: tuple = ()
    on_device: str = "0"

    @property
    def path(self):
        return {"nvcc": nvcc, "icpx": icpx}.get(self.name, lambda: shutil.which(self.name) or f"./{self.name}")()

    @property
    def label(self):
        return {NEW_DRIVER: "new offload driver", OPENMP: "OpenMP offload"}.get(self, self.name)

    @property
    def source(self):
        return "main" + self.suffix

    def command(self, *flags, source=None, output="main.o"):
        return [self.path, *self.flags, *flags, "-c", source or self.source, "-o", output]

    def device_marker(self, text):
        # Bitcode packs strings, and leaves a symbol's name as it is.
        if "-fopenmp" in self.flags:
            return f"#pragma omp declare target\nint pick() __asm__({text});\nint pick() {{ return 1; }}\n#pragma omp end declare target\n"
        if "--offload-new-driver" in self.flags:
            return f"__attribute__((device)) int pick __asm__({text}) = 1;\n"
        if self.name == "icpx":
            return f"__attribute__((sycl_device)) int pick() __asm__({text});\nint pick() {{ return 1; }}\n"
        return f"__attribute__((device)) char on_device[64] = {text};\n"


GCC = Compiler("g++", ".cpp")
CLANG = Compiler("clang++-15", ".cpp")
NVCC = Compiler("nvcc", ".cu", ("--no-compress",), "defined(__CUDA_ARCH__)")
HIPCC = Compiler("hipcc", ".hip", ("--offload-arch=gfx906",), "defined(__HIP_DEVICE_COMPILE__)")
ICPX = Compiler("icpx", ".cpp", ("-fsycl",), "defined(__SYCL_DEVICE_ONLY__)")
_BARE_HIP = ("-x", "hip", "--offload-arch=gfx906", "-nogpulib", "-nogpuinc")
NEW_DRIVER = Compiler("clang++-15", ".hip", (*_BARE_HIP, "--offload-new-driver"), "defined(__HIP_DEVICE_COMPILE__)")
OPENMP = Compiler("clang++-15", ".cc", ("-fopenmp", "--offload-arch=gfx906", "-nogpulib"), "defined(__AMDGCN__)")
#: `nvcc_wrapper` writes it into a project.
WRAPPER = Compiler("nvcc_wrapper", ".cpp", ("--no-compress", "-MD", "-MF", "main.d"), "defined(__CUDA_ARCH__)")
GPU_COMPILERS = (NVCC, HIPCC, ICPX)
COMPILERS = (GCC, CLANG, *GPU_COMPILERS)


#: As Kokkos's nvcc_wrapper does, it compiles C++ as CUDA, drops a flag, and makes the depfile in a second call.
NVCC_WRAPPER = """#!/bin/bash
words=() output=() depfile= target=
while [ $# -gt 0 ]; do
  case $1 in
    --version) exec nvcc --version;;
    -MD|-c|-pedantic) ;;
    -MF) depfile=$2; shift;;
    -MT) target=$2; shift;;
    -o) output=(-o "$2"); shift;;
    -Xcompiler) words+=("$1" "$2"); shift;;
    -Werror) words+=(-Xcompiler -Werror);;
    *.cpp) words+=(-x cu "$1");;
    *) words+=("$1");;
  esac
  shift
done
nvcc "${words[@]}" -c "${output[@]}" || exit
[ -z "$depfile" ] || nvcc "${words[@]}" -M -MT "${target:-${output[1]}}" -o "$depfile"
"""


def nvcc_wrapper(project):
    project.write({"nvcc_wrapper": NVCC_WRAPPER})
    (project / "nvcc_wrapper").chmod(0o755)
    return str(project / "nvcc_wrapper")


def clang_22():
    """The words that start it as a CUDA compiler."""
    root = toolchains.path("clang-22")
    return [str(root / "bin/clang++"), f"--cuda-path={root}/targets/x86_64-linux", "-Wno-unknown-cuda-version"]


#: Stands in for a file server whose clock is behind this machine's.
LAGGING_FILE_CLOCK = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
  int result = ((int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += 5;
  return result;
}
"""


@functools.cache
def has_history():
    """An earlier release is built from it, and a shallow clone has none."""
    asking = ["git", "-C", REPOSITORY, "cat-file", "-e", "a2af619"]
    return bool(shutil.which("git")) and not subprocess.run(asking, capture_output=True).returncode


def copy_of_the_repository(project, target):
    """As a clone would have it."""
    for name in project.printed("git", "-C", REPOSITORY, "ls-files", "-co", "--exclude-standard").splitlines():
        if (REPOSITORY / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, target / name)
    return target


def c_program(project, name, text, *flags):
    """Built outside the project. Returns its path."""
    (project.top / f"{name}.c").write_text(text)
    project.run("gcc", "-w", project.top / f"{name}.c", *flags, "-o", project.top / name)
    return str(project.top / name)


#: The shim knows a compiler's driver by a name that it holds. Any other program is a wrapper, and runs on every call.
DRIVER_MARK = 'char mark[] = "GCC_EXEC_PREFIX";\n'


def driver(project, name, commands):
    """A stand-in for a compiler's own driver, which gives `commands` to a shell, as nvcc does."""
    text = f"""#include <unistd.h>\n{DRIVER_MARK}int main(int count, char **words) {{
      char *all[999] = {{"sh", "-c", {json.dumps(commands)}}};
      while (count--) all[count + 3] = words[count];
      execv("/bin/sh", all);
    }}"""
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    return str(shutil.move(c_program(project, "driver", text), project / name))


def preloaded(project, name, text):
    return c_program(project, f"{name}.so", text, "-shared", "-fPIC", "-ldl")


def starts_python(project, *words, **options):
    """Whether the launcher handed over, and what the call did."""
    done = project.run("strace", "-qq", "-e", "trace=execve", "-o", "../calls", "shim", *words, **options)
    return b"shim-python" in project.read("../calls"), done


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def wait_for_retries(process, name, count=3):
    """Until the process has tried a lock file that many more times, which shows that it waits there."""
    calls = ("-e", "trace=flock", "-e", "status=failed")
    with subprocess.Popen(
        ["strace", "-qy", *calls, "-p", str(process.pid)], stderr=subprocess.PIPE, text=True
    ) as trace:
        tries = list(itertools.islice((line for line in trace.stderr if name in line), count))
        trace.terminate()
    assert len(tries) == count, "it ended without waiting"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@contextlib.contextmanager
def memory_limit(size):
    """The words that run a command in a control group of its own, below ours and with no swap. Needs root."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in groups:
        above, limits = f"memory{groups['memory']}", {"memory.limit_in_bytes": size, "memory.swappiness": 0}
    else:
        above, limits = groups[""].lstrip("/"), {"memory.max": size, "memory.swap.max": 0}
    (folder := Path("/sys/fs/cgroup", above, f"shim-test-{os.getpid()}")).mkdir()
    try:
        for name, value in limits.items():
            (folder / name).write_text(str(value))
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', folder / "cgroup.procs"]
    finally:
        wait_until(lambda: not (folder / "cgroup.procs").read_text())
        folder.rmdir()
