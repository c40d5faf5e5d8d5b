#include "kernels.h"

static __global__ void fill_by_flag_kernel(int *target) { *target = 1; }

int fill_by_flag(int *on_device) {
  if (on_device) fill_by_flag_kernel<<<1, 1>>>(on_device);
  return 1;
}
