"""Random CUDA files around one shared header, each compiled warm and cold.

PYTHONPATH=tests:third_party python tests/warm_differential.py SEEDS [FIRST_SEED]
"""

import collections
import random
import shutil
import sys
import tempfile

from support import Project
from warm_sources import same_as_cold

STEPS_PER_SEED = 6
COUNTED = ("warm.used", "cold.", "stage.wrong_guess")
SOURCES = ("a.cu", "longer-name.cu", "sub/a.cu")
#: One of each group is taken. Most groups are often left out.
FLAGS = (
    ("-O0", "-O1", "-O2", "-O3"),
    ("-std=c++17", "-std=c++20"),
    ("", "", "", "", "", "-g", "-G", "-lineinfo", "-rdc=true"),
    ("", "-Xcompiler=-fPIC", "-Xcompiler=-fPIC,-fvisibility=hidden", "-Xcompiler=-ffunction-sections,-fdata-sections"),
    (
        "",
        "",
        "-Xcompiler=-Wall,-Wextra",
        "-Xcompiler=-fopenmp",
        "-Xcompiler=-ffast-math",
        "-Xcompiler=-march=x86-64-v3",
    ),
    ("", "", "--use_fast_math", "-DNDEBUG", "--default-stream=per-thread", "--expt-relaxed-constexpr"),
)
SYSTEM_HEADERS = ("<map>", "<memory>", "<functional>", "<iostream>", "<cuda_fp16.h>", "<complex>", "<algorithm>")
START = "#include <cassert>\n#include <cstdio>\n#include <string>\n#include <typeinfo>\n#include <vector>\n"
#: What a header declares, and a use of it. Each leaves some state in a parser. `@` is a number of the pair's own.
PAIRS = (
    ("template <class T> __global__ void k@(T *p) { *p += @; }", "k@<<<1, 1>>>((int *)p); k@<<<1, 1>>>((float *)p);"),
    ("static __global__ void k@(int *p) { assert(p); *p = __LINE__; }", "k@<<<1, 1>>>((int *)p);"),
    ("namespace { __global__ void k@() { printf(\"%s\", __func__); } }", "k@<<<1, 1>>>();"),
    ("namespace { struct S@ { virtual ~S@() {} }; }", "puts(typeid(S@).name()); p = new S@;"),
    ("static __device__ int d@[4] = {1, @}; static __constant__ float c@;", "cudaMemcpyToSymbol(d@, p, 4);"),
    ("static __managed__ int m@ = @;", "m@++;"),
    ("inline std::string s@ = \"text @\";", "puts(s@.c_str());"),
    ("static std::vector<int> v@ = {@, __COUNTER__};", "v@.push_back(__COUNTER__);"),
    ("inline int &f@() { static int n = rand(); return n; }", "f@()++;"),
    ("inline thread_local std::vector<char> t@;", "t@.resize(@);"),
    ("template <class T> struct S@ { static inline T v = T(@); };", "S@<long>::v++; S@<double>::v *= 1.5;"),
    ("struct S@ : std::exception { const char *what() const noexcept override { return \"@\"; } };", "if (!p) throw S@();"),
    ("inline auto l@ = [](auto x) { return x + @; };", "printf(\"%d %f\", l@(1), l@(2.));"),
    ("template <class F> __global__ void k@(F f) { f(); }", "k@<<<1, 1>>>([=] __device__() { *(int *)p = @; });"),
    (
        "template <class F> __global__ void k@(F f) { f(2); }",
        "auto l = [=] __host__ __device__(int n) { *(int *)p = n; }; l(1); k@<<<1, 1>>>(l);",
    ),
    ("constexpr int f@(int n) { return n < 2 ? @ : n * f@(n - 1); }", "constexpr int n = f@(5); *(int *)p = n;"),
    ("[[deprecated]] inline void f@() {}", "f@();"),
    ("inline void f@() { int unused; }", "int never_used;"),
    ("static int f@() { return @; }", "*(int *)p = f@();"),
    ("__attribute__((constructor)) static void f@() { puts(\"@\"); }", ""),
    ("__attribute__((weak)) int w@ = @; extern \"C\" int e@() __asm__(\"renamed@\");", "w@ += e@();"),
    ("asm(\".pushsection .note.n@; .long @; .popsection\");", ""),
    ("template <class T> int f@(T) { return 1; } extern template int f@(int);", "*(int *)p = f@(1) + f@('c');"),
    ("template <class T> const char *f@() { return __PRETTY_FUNCTION__; }", "struct L {}; puts(f@<L>());"),
    ("inline const char *f@() { return __FILE__; } enum { E@ = __LINE__ }; typedef struct { int v; } U@;", "puts(f@());"),
    ("#pragma pack(push, 1)\nstruct S@ { char c; long l; };\n#pragma pack(pop)", "*(int *)p = sizeof(S@);"),
    ("#pragma nv_diag_suppress 177", "int suppressed;"),
    ("#pragma GCC diagnostic ignored \"-Wunused-variable\"", "int suppressed;"),
    ("#pragma GCC push_options\n#pragma GCC optimize(\"O1\")\ninline int f@(int n) { return n * @; }\n#pragma GCC pop_options", "*(int *)p = f@(rand());"),
    ("__attribute__((optimize(\"O0\"))) inline int f@(int n) { return n * @; }", "*(int *)p = f@(rand());"),
    ("__attribute__((target_clones(\"avx2\", \"default\"))) static int f@() { return @; }", "*(int *)p = f@();"),
    ("static std::string s@ __attribute__((init_priority(20@)));", "puts(s@.c_str());"),
    ("template <class T> int f@(T, int n = [] { static int c; return ++c; }()) { return n; } inline int g@() { return f@(1); }", "*(int *)p = f@(1) + g@();"),
    ("inline const char *f@(const char *s = __builtin_FILE()) { return s; } inline auto g@() { return f@(); }", "puts(f@()), puts(g@());"),
    ("#line 500 \"generated@.h\"\ninline int f@() { return __LINE__; }", "*(int *)p = f@();"),
    ("inline double f@(double *v) { double s = 0;\n#pragma omp parallel for reduction(+ : s)\nfor (int n = 0; n < 99; n++) s += v[n] * @.5;\nreturn s; }", "printf(\"%f\", f@((double *)p));"),
    ("template <int N> __global__ void k@(float *v) { __shared__ float s[N]; extern __shared__ float e@[];\n#pragma unroll\nfor (int n = 0; n < N; n++) s[n] = sinf(v[n]) + e@[n];\n__syncthreads(); *v = s[threadIdx.x]; }", "k@<8><<<1, 8>>>((float *)p);"),
    ("struct B@ { __device__ virtual int f() { return @; } }; static __global__ void k@(B@ **b) { *b = new B@; }", "k@<<<1, 1>>>((B@ **)p);"),
)  # fmt: skip


def _numbered(randomness, numbers):
    return [[text.replace("@", str(number)) for text in randomness.choice(PAIRS)] for number in numbers]


def _header(randomness, pairs):
    """System headers come between the declarations, so that a compiler is parked among them or after them."""
    parts = [declaration for declaration, _ in pairs]
    parts += [f"#include {name}" for name in randomness.sample(SYSTEM_HEADERS, 2)]
    randomness.shuffle(parts)
    return "\n".join(["#pragma once", START, *parts, "#include <cuda_bf16.h>\n"])


def _source(randomness, shared, step):
    own = _numbered(randomness, range(100, 100 + randomness.randrange(5)))
    uses = [use for _, use in (*randomness.sample(shared, randomness.randrange(len(shared))), *own)]
    return "\n".join(
        [
            "\n" * randomness.randrange(3) + randomness.choice(['#include "common.cuh"', '#include "through.cuh"']),
            *(declaration for declaration, _ in own),
            f"__device__ int step = {step};",
            *(f"void use{number}(void *p) {{ {use} }}" for number, use in enumerate(uses)),
            "",
        ]
    )


def run(top, seed, steps=STEPS_PER_SEED):
    """Fails at the first difference. Returns some of the warm compiles' counters."""
    randomness, project = random.Random(seed), Project(top)
    flags = ["-I.", "--extended-lambda", *filter(None, map(randomness.choice, FLAGS))]
    shared = _numbered(randomness, range(1, 9))
    project.write({"common.cuh": _header(randomness, shared), "through.cuh": '\n\n#include "common.cuh"\n'})
    total, source = collections.Counter(), SOURCES[0]
    try:
        for step in range(steps):
            source = randomness.choice([source, *SOURCES])
            project.write({source: _source(randomness, shared, step)})
            try:
                counters = same_as_cold(project, *flags, source=source)
                assert project.last("out.o").outcome == "miss", "the source does not compile, or is not cached"
            except AssertionError as error:
                raise AssertionError(f"seed {seed}, step {step}: {flags} {project / source}") from error
            total.update({name: count for name, count in counters.items() if name.startswith(COUNTED)})
    finally:
        project.run("shim", "warm", "stop")
    return total


def main(seeds, first_seed=0):
    total = collections.Counter()
    for done, seed in enumerate(range(first_seed, first_seed + seeds), 1):
        top = tempfile.mkdtemp()
        total += run(top, seed)
        shutil.rmtree(top)
        print(f"{done * STEPS_PER_SEED} steps, no difference: {dict(sorted(total.items()))}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
