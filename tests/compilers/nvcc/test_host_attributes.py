"""A precompiled header holds only what gcc keeps in one."""

import re

import pytest

import support
from crosstool_shim.compilers.nvcc import host_attributes
from crosstool_shim.compilers.nvcc.warm_host import HostForm
from warm_sources import COMMON, FILES, same_as_cold

WIDE = pytest.mark.matrix
LOST = {
    "priority": "struct A { A(); }; static A early __attribute__((init_priority(200)));",
    "constructor": "__attribute__((constructor(200))) static void early() { __builtin_trap(); }",
    "pragma": '#pragma GCC push_options\n#pragma GCC optimize("O1")\ninline void f() {}\n#pragma GCC pop_options',
    "optimize": '__attribute__((noinline, optimize("O1"))) inline void f() {}',
    "marker": '__attribute__ ((deprecated("a)]"),\n# 9 "a.h"\n  __optimize__ (1))) inline void f() {}',
    "brackets": "[[nodiscard, gnu::optimize(1)]] inline int f() { return 1; }",
    "using": "[[using gnu: optimize(1)]] inline void f() {}",
    "clones": '__attribute__((target_clones("avx2", "default"))) static void f() {}',
    "unknown": "__attribute((of_a_later_gcc)) void f();",
}
HARMLESS = """struct S { void optimize(); }; auto text = "[[x]] __attribute__((x))";
[[clang::x, __gnu__::__cold__]] __attribute((constructor, aligned(alignof(decltype(f(g(x))))))) void f();"""
HEADER = """#define A(...) __attribute__((__VA_ARGS__))
struct A(abi_tag("t"), packed, visibility("hidden")) Packed { char c; long l; virtual ~Packed() {} };
struct Empty {}; struct Small { [[no_unique_address]] Empty e; char name[3] A(nonstring); };
typedef int A(mode(QI)) Byte; typedef int A(vector_size(16), may_alias) Vector;
extern "C" int real() { return 1; }
extern "C" int aliased() A(alias("real")); static int absent() A(weakref("elsewhere"));
A(malloc, alloc_size(1), alloc_align(2), returns_nonnull, warn_unused_result, leaf, nothrow) void *take(long, long);
A(access(read_only, 1), nonnull, format(printf, 1, 2)) int say(const char *, ...);
A(format_arg(1), pure) const char *translated(const char *); A(sentinel, cold) void list(int, ...);
A(const) double twice(double); A(simd, const) float wide(float); A(noreturn) void stop(); A(returns_twice) int again();
A(error("no")) void never(); A(warning("no"), deprecated) void seldom();
extern inline A(gnu_inline, always_inline, artificial) int small(int n) { A(assume(1)); return n; }
A(target("avx2"), flatten, hot, noinline, noclone, aligned(64)) static int fast(int n) { return small(n) * 3; }
A(no_instrument_function, no_sanitize("address"), no_sanitize_address, used) static void spare() {}
A(constructor) static void first() { say("first"); } A(destructor) static void last() { say("last"); }
A(section(".mine"), externally_visible) int placed = 1; A(weak) int loose = 2; A(unused) static int idle;
A(tls_model("initial-exec")) __thread int own;
template <class T> int counted(T, int count = [] { static int calls; return ++calls; }()) { return count; }
inline int once() { return counted(1); }
void release(int *);
[[nodiscard]] inline int choose([[maybe_unused]] int other, int n) {
  int held A(cleanup(release)) = n;
  switch (n) { case 1: say("1"); [[fallthrough]]; case 2: return 5; }
  if (n > 9) [[unlikely]] stop(); else [[likely]] return again();
}
"""
USES = """int use(int n, Vector *v, float *f) {
  for (int i = 0; i < 99; i++) f[i] = wide(f[i]) + twice(n) + twice(n);
  *v += *v, list(1, nullptr), say(translated("%d"), sizeof(Small) + sizeof(Byte));
  return !new Packed + aliased() + absent() + !take(8, 64) + fast(n) + placed + loose + own + choose(0, n) + counted(1) + once();
}
"""


@pytest.mark.parametrize("case", [*LOST, "harmless"])
def test_the_header_ends_before_what_may_be_lost(tmp_path, case):
    start = '# 1 "a.cu"\n' + "int before;\n" * 50
    (tmp_path / "a.cpp").write_text(f'{start}# 1 "a.h"\n{LOST.get(case, HARMLESS)}\nint after;\n# 1 "b.h"\nint last;\n')
    form = HostForm(["gcc", "-c", "a.cpp"], str(tmp_path / "a.cpp"), "a.o")
    assert (b"after" in form.text[: form.cut(len(form.text)).offset]) == (case == "harmless")


@pytest.mark.toolchains
@pytest.mark.parametrize(
    "case", ["priority", *(pytest.param(case, marks=WIDE) for case in ("constructor", "pragma", "optimize"))]
)
def test_what_may_be_lost_reaches_the_object(project, case):
    project.write({**FILES, "common.cuh": f"#include <regex>\n{LOST[case]}\n#include <cuda_bf16.h>\n{COMMON}"})
    assert same_as_cold(project, "-O0")["warm.made"] == 3


@pytest.mark.parametrize(
    "version", [None, *(pytest.param(each, marks=WIDE) for each in ("10", "12.4", "13.4", "14.3"))]
)
@pytest.mark.parametrize("flags", ["-O0", "-O3 -fPIC -ffast-math"])
def test_gcc_keeps_each_attribute_that_is_let_in(project, version, flags):
    assert set(re.findall(rb"\w+", HEADER.encode())) >= host_attributes.KEPT | host_attributes.KEPT_WITHOUT_VALUE
    gcc = [support.gcc(version) if version else "g++", "-std=c++2a", "-w", *flags.split()]
    project.write({"a.h": HEADER, "a.cpp": USES}).run(*gcc, "-include", "a.h", "-c", "a.cpp", "-o", "cold.o")
    project.run(*gcc, "-x", "c++-header", "a.h")
    project.write({"a.h": "#error\n"}).run(*gcc, "-include", "a.h", "-c", "a.cpp", "-o", "warm.o")
    assert project.read("warm.o") == project.read("cold.o")
