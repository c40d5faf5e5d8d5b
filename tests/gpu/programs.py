"""CUDA programs whose output shows that each kind of device symbol was registered, and which code ran."""

CHECK = r"""#pragma once
#include <cstdio>
#include <cstdlib>
inline void check(cudaError_t error) {
  if (error != cudaSuccess) { printf("%s\n", cudaGetErrorName(error)); exit(1); }
}
template <class Launch> int result_of(Launch launch) {
  int *slot, value;
  check(cudaMalloc(&slot, sizeof value));
  launch(slot);
  check(cudaGetLastError());
  check(cudaMemcpy(&value, slot, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}
"""

SYMBOLS = r"""#include "check.h"
#include "device_only.h"
__device__ int table[4] = {1, 2, 3, 4};
static __constant__ int factor;
__managed__ int shared_count = 5;
namespace { __global__ void hidden(int *p) { *p = table[3] * factor + ++shared_count; } }
static __global__ void fill(int *p) { *p = 11 + OFFSET; }
template <class F> __global__ void apply(int *p, F f) { *p = f(); }
__global__ void where(int *p) {
#ifdef __CUDA_ARCH__
  *p = __CUDA_ARCH__;
#endif
}
void run_hidden(int *p) { hidden<<<1, 1>>>(p); }
void run_fill(int *p) { fill<<<1, 1>>>(p); }
void run_where(int *p) { where<<<1, 1>>>(p); }
void run_lambda(int *p) { int a = 7, b = 8; apply<<<1, 1>>>(p, [=] __device__ { return a; }); (void)b; }
int main() {
  const int ten = 10;
  check(cudaMemcpyToSymbol(factor, &ten, sizeof ten));
  printf("hidden=%d", result_of(run_hidden));
  printf(" managed=%d fill=%d lambda=%d", shared_count, result_of(run_fill), result_of(run_lambda));
  printf(" host=%d arch=%d", 22, result_of(run_where));
}
"""
SYMBOLS_SAY = {"hidden": 46, "managed": 6, "fill": 11, "lambda": 7, "host": 22}
SYMBOL_FILES = {"check.h": CHECK, "a.cu": SYMBOLS, "device_only.h": "#define OFFSET 0\n", "shim.yaml": ""}

# Compiled several times, so the objects' private symbols have the same names.
TWIN = r"""#include "check.h"
__device__ int base();
namespace { __device__ int own = VALUE; }
static __global__ void read(int *p) { *p = own + base(); }
static void launch(int *p) { read<<<1, 1>>>(p); }
int NAME() { return result_of(launch); }
"""
TWIN_FILES = {
    "check.h": CHECK,
    "twin.cu": TWIN,
    "base.cu": "__device__ int base() { return 100; }\n",
    "main.cpp": '#include <cstdio>\nint one(), two();\nint main() { printf("%d %d", one(), two()); }\n',
    "shim.yaml": "",
}

SORT = r"""#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
int main() {
  thrust::device_vector<int> values(1 << 20);
  thrust::sequence(values.rbegin(), values.rend());
  thrust::sort(values.begin(), values.end());
  printf("%d %d", int(thrust::is_sorted(values.begin(), values.end())), int(values.back()));
}
"""

OUT_OF_BOUNDS = """__global__ void stray(int *p) {
  p[1 << 20] = 1;
}
int main() { int *p; cudaMalloc(&p, 4); stray<<<1, 1>>>(p); cudaDeviceSynchronize(); }
"""

LOADER = r"""#include "check.h"
int main(int, char **names) {
  cudaLibrary_t library;
  cudaKernel_t kernel;
  check(cudaLibraryLoadFromFile(&library, names[1], 0, 0, 0, 0, 0, 0));
  check(cudaLibraryGetKernel(&kernel, library, "fill"));
  printf("%d", result_of([&](int *p) { void *args[] = {&p}; check(cudaLaunchKernel(kernel, 1, 1, args, 0, 0)); }));
}
"""

EXTENSION = r"""#include <torch/extension.h>
__global__ void twice(float *values) { values[threadIdx.x] *= 2; }
void double_in_place(torch::Tensor values) { twice<<<1, values.numel()>>>(values.data_ptr<float>()); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("double_in_place", double_in_place); }
"""

# A kernel that has a stack and shared memory. The program prints what the driver says of it.
RESOURCES = r"""#include "check.h"
__global__ void busy(float *p, int n) {
  __shared__ float tile[100];
  float held[64];
  tile[threadIdx.x] = p[0];
  __syncthreads();
  for (int i = 0; i < 64; i++) held[i] = p[i];
  for (int round = 0; round < n; round++)
    for (int i = 0; i < 64; i++) held[i] = held[i] * held[(i + n) & 63] + tile[round];
  for (int i = 0; i < 64; i++) p[i] = held[i];
}
int main() {
  cudaFuncAttributes of;
  check(cudaFuncGetAttributes(&of, busy));
  printf("%d %zu %zu", of.numRegs, of.localSizeBytes, of.sharedSizeBytes);
}
"""

# cicc leaves the cluster's size out of the C that it writes.
CLUSTER = r"""#include "check.h"
__global__ void __cluster_dims__(BLOCKS, 1, 1) size(int *p) { *p = __clusterSizeInBlocks(); }
void launch(int *p) { size<<<8, 1>>>(p); }
int main() { printf("%d", result_of(launch) + HOST); }
"""
