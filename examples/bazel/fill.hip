#include <hip/hip_runtime.h>

#include "kernels.h"

static __global__ void fill_with_hip_kernel(int *target) { *target = 3; }

int fill_with_hip(int *on_device) {
  if (on_device) fill_with_hip_kernel<<<1, 1>>>(on_device);
  return 3;
}
