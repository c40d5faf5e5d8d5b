#include "kernels.h"

static __global__ void fill_with_cuda_kernel(int *target) { *target = VALUE; }

int fill_with_cuda(int *on_device) {
  if (on_device) fill_with_cuda_kernel<<<1, 1>>>(on_device);
  return VALUE;
}
