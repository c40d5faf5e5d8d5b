"""Sources that several tests compile."""

from support import KERNEL

INTRINSICS = (
    "#include <immintrin.h>\n"
    + KERNEL
    + "float twice(float x) { return _mm_cvtss_f32(_mm_add_ps(_mm_set1_ps(x), _mm_set1_ps(x))); }\n"
)

LIBCUXX_FIRST = "#include <cuda_fp16.h>\n#include <cuda/std/type_traits>\n"

SYCL_KERNEL = """#include <sycl/queue.hpp>
#include <sycl/usm.hpp>
#ifdef __SYCL_DEVICE_ONLY__
#include "device.h"
#else
#define FACTOR 0
#endif
int on_device(int input) {
  sycl::queue queue;
  int *result = sycl::malloc_shared<int>(1, queue);
  queue.single_task<class Multiply>([=] { *result = input * FACTOR + OFFSET; }).wait();
#if defined(__GNUC__) && !defined(__clang__)
  *result += 100 * OFFSET;
#endif
  return *result;
}
"""

SYCL_MAIN = '#include <cstdio>\nint on_device(int);\nint main() { printf("%d", on_device(10)); }\n'
