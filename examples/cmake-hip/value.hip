#include <hip/hip_runtime.h>

__host__ __device__ int value() { return 42; }
