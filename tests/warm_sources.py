"""CUDA sources with shared headers, and a comparison of warm compiles with cold ones."""

import json

import support

COMMON = """#pragma once
#include <cassert>
#include <cuda_fp16.h>
#include <string>
#include <vector>
static inline int helper(int value) { return value + 1; }
template <class T> __global__ void fill(T *values, T value) { assert(values); values[threadIdx.x] = value; }
template <class F> __global__ void apply(F function, int *values) { values[threadIdx.x] = function(threadIdx.x); }
"""
#: Each reaches the shared header through one of its own, and has names of another length.
FILES = {
    "common.cuh": COMMON,
    "a.cuh": '#include "common.cuh"\n\nint first(int *values);\n',
    "a.cu": """#include "a.cuh"
__global__ void scale(int *values) { assert(values); *values *= 3; }
int first(int *values) { scale<<<1, 1>>>(values); fill<<<1, 32>>>(values, 7); return helper(11); }
""",
    "longer-name.cuh": '// A comment moves the lines.\n#pragma once\n#include "common.cuh"\n',
    "longer-name.cu": """
#include "longer-name.cuh"
namespace { struct Tag { int v; }; __constant__ Tag tag; __global__ void hidden(Tag *out) { *out = tag; } }
static std::vector<std::string> names = {__FILE__, "two"};
int second(float *values) {
  hidden<<<1, 1>>>(nullptr);
  fill<<<1, 32>>>(values, 2.f);
#ifdef __CUDACC_EXTENDED_LAMBDA__
  apply<<<1, 32>>>([=] __device__(int n) { return n * 5; }, (int *)values);
#endif
  return names.size() + __LINE__;
}
""",
}
ON = {"SHIM_WARM": "on"}


def edit(project, name, old, new):
    text = project.read(name).decode()
    assert old in text
    project.write({name: text.replace(old, new)})


def counted(project, *words, env=ON, **options):
    """Compiles. Returns the counters of this call alone, and the call."""
    before = project.counters()
    done = project.attempt("shim", *words, env=env, **options)
    counters = {name: count - before.get(name, 0) for name, count in project.counters().items()}
    return {name: count for name, count in counters.items() if count}, done


def same_as_cold(project, *flags, source="a.cu", nvcc=None, env=ON):
    """Fails unless the object and the messages are those of a cold compile. Returns the counters."""
    words = [nvcc or support.nvcc(), *flags, "-c", source, "-o", "out.o"]
    counters, warm = counted(project, *words, env=env)
    made = None if warm.returncode else project.read("out.o")
    afresh = {"SHIM_WARM": "off", "SHIM_RECACHE": 1, "SHIM_CACHE_DIR": project.top / "cold"}
    cold = project.attempt("shim", *words, env={**env, **afresh})
    assert (warm.returncode, warm.stdout, warm.stderr) == (cold.returncode, cold.stdout, cold.stderr)
    assert made is None or made == project.read("out.o")
    assert not any(name.startswith("unsplit") for name in counters), counters
    return counters


def listed(project):
    return json.loads(project.printed("shim", "warm", "--json"))["compilers"]
