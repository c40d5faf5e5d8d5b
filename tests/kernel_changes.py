"""A kernel with a slot for each thing that may steer its optimiser, and changes to fill them with."""

import re

SOURCE = """@header@
constexpr int WIDTH = @width@;
struct @struct@ Cell { float x; @member@ float y; };
@variable@ __device__ float weights[4] = {1, 2, 3, @weight@};
@function@ __device__ float mix(const float *@mixed@ from, float *to, int i) { to[i] = from[i] * from[i + 1]; return from[i] * @scale@; }
template <int W> __global__ void @kernel@ step(const float *@input@ in, float *out, @argument@ const Cell cell, Cell *cells, int n) {
  @shared@ __shared__ float row[64];
  @before@
  float total = cell.x + weights[n & 3];
  @loop@
  for (int i = 0; i < n; ++i) { total += in[i] * out[i]; out[i] = in[i]; }
  row[threadIdx.x] = total;
  __syncthreads();
  if (@test@) @branch@ { total = mix(in, out, n); cells[1] = cells[n]; } else { total = sinf(row[n]); }
  @after@
  out[W] = total;
}
int launch() { step<WIDTH><<<1, 1>>>(0, 0, {}, 0, 0); return @host@; }
"""
_USUAL = {"width": "2", "weight": "4", "scale": "1.5f", "test": "n > 7", "host": "1"}


def source(change):
    """Each slot has a line of its own, so no change moves another line."""
    words = {**_USUAL, **change}
    return re.sub(r"@(\w+)@", lambda slot: f"\n{words.get(slot[1], '')}\n", SOURCE)


def _each(slot, *texts, **others):
    return [{slot: text, **others} for text in texts]


#: The C file or the IR is blind to each of these. Through a constant, no text near the kernel shows the change.
HIDDEN = [
    *_each("header", "constexpr int K = 2;", "constexpr int K = 4;", kernel="__cluster_dims__(K, 1, 1)"),
    *_each("header", "constexpr int K = 32;", "constexpr int K = 64;", kernel="__maxnreg__(K)"),
    *_each("header", "constexpr int K = 2;", "constexpr int K = 4;", kernel="__launch_bounds__(128, 2, K)"),
    *_each("before", "if (n < 0) __builtin_unreachable();", "if (n < 9) __builtin_unreachable();"),
]
CHANGES = [
    *HIDDEN,
    *_each("loop", "#pragma unroll", "#pragma unroll 1", "#pragma unroll 2", "#pragma unroll (WIDTH)"),
    *_each("loop", "#pragma nounroll", "#pragma GCC unroll 3"),
    *_each("header", "constexpr int K = 3;", "constexpr int K = 5;", loop="#pragma unroll (K)"),
    *_each("kernel", "__launch_bounds__(128)", "__launch_bounds__(128, 2)", "__block_size__((32, 1, 1))"),
    *_each("kernel", '__attribute__((visibility("default")))', "__attribute__((flatten))"),
    *_each("input", "__restrict__", "volatile"),
    *_each("mixed", "__restrict__"),
    *_each("argument", "__grid_constant__"),
    *_each("function", "__noinline__", "__forceinline__", "__inline_hint__", "static __noinline__"),
    *_each("function", *(f"__attribute__(({name}))" for name in ("weak", "used", "cold", "optimize(0)"))),
    *_each("function", *(f"__noinline__ __attribute__(({name}))" for name in ("const", "pure", "nonnull"))),
    *_each("function", "__noinline__ __nv_pure__"),
    *_each(
        "header", *(f"using T = {name}; enum class E : T {{}};" for name in ("char", "int", "long")), member="E e, f;"
    ),
    *_each("struct", "alignas(8)", "__attribute__((packed))", "__attribute__((may_alias))"),
    *_each("member", "alignas(16)", "volatile"),
    *_each("variable", "const", "__align__(64)", "static", "__managed__", "__attribute__((weak))"),
    *_each("variable", '__attribute__((section(".own")))'),
    *_each("shared", "__align__(128)", "volatile"),
    *_each("weight", "4.0000005f", "-0.0f", "0.0f"),
    *_each("scale", "1.5000001f", "1e-45f", "3e-45f", "__builtin_huge_valf()", '__builtin_nansf("1")'),
    *_each("scale", '__builtin_nanf("1")', '__builtin_nanf("2")', '-__builtin_nanf("1")'),
    *_each("test", "__builtin_expect(n > 7, 0)", "__builtin_expect(n > 7, 1)"),
    *_each("branch", "[[likely]]", "[[unlikely]]"),
    *_each("before", "__builtin_assume(n > 8);", "__builtin_assume(n < 4);", 'asm(".pragma \\"nounroll\\";");'),
    *_each("before", "out = (float *)__builtin_assume_aligned(out, 16);"),
    *_each("after", *(f'asm {each}("mov.b32 %0, %0;" : "+f"(total));' for each in ("", "volatile"))),
    *_each("after", 'asm volatile("mov.b32 %0, %0;" : "+f"(total) :: "memory");'),
    *_each("header", *(f'constexpr char text[] = "{each}";' for each in "ab"), after='asm("//%0" :: "C"(text));'),
    *_each("header", "#pragma pack(2)", "#pragma STDC FP_CONTRACT OFF", "#pragma GCC visibility push(hidden)"),
    *_each("header", 'asm(".global .u32 own;");'),
]
