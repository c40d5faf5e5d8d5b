"""KERNEL and HOST stand for the constants that the edits change."""

import re

THRUST = """#include <thrust/device_vector.h>
#include <thrust/sort.h>
__global__ void scale(int *values) { values[threadIdx.x] *= KERNEL; }
int smallest(thrust::device_vector<int> &values) {
  scale<<<1, 32>>>(thrust::raw_pointer_cast(values.data()));
  thrust::sort(values.begin(), values.end());
  return values[0] + HOST;
}
"""
TORCH = """#include <torch/extension.h>
__global__ void scale(float *values) { values[threadIdx.x] *= KERNEL; }
void scale_in_place(torch::Tensor values) { scale<<<HOST, values.numel()>>>(values.data_ptr<float>()); }
PYBIND11_MODULE(scaling, module) { module.def("scale_in_place", &scale_in_place); }
"""
TILES = """template <int M, int N, int K> __global__ void tile(const float *a, const float *b, float *c) {
  float sum[M][N] = {};
#pragma unroll
  for (int k = 0; k < K; k++)
#pragma unroll
    for (int m = 0; m < M; m++)
#pragma unroll
      for (int n = 0; n < N; n++) sum[m][n] += a[(threadIdx.x * M + m) * K + k] * b[k * N + n] * KERNEL;
#pragma unroll
  for (int m = 0; m < M; m++)
#pragma unroll
    for (int n = 0; n < N; n++) c[(threadIdx.x * M + m) * N + n] = sum[m][n];
}
int multiply(const float *a, const float *b, float *c) {
  tile<8, 8, 16><<<1, 32>>>(a, b, c);
  tile<8, 8, 32><<<1, 32>>>(a, b, c);
  tile<4, 16, 24><<<1, 32>>>(a, b, c);
  tile<16, 4, 24><<<1, 32>>>(a, b, c);
  tile<12, 8, 16><<<1, 32>>>(a, b, c);
  return HOST;
}
"""
SMALL_C = '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { return puts("ok") < 0; }\n'


def edited(text, kernel=3, host=3, adds_a_line=False):
    text = text.replace("KERNEL", str(kernel)).replace("HOST", str(host))
    return re.sub(r"(?m)^(?!#include)", "__device__ int added;\n", text, count=1) if adds_a_line else text
