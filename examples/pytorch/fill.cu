__host__ __device__ int value() { return 42; }

__global__ void fill_kernel(int *target) { *target = value(); }

int fill(int *on_device) {
  if (on_device) fill_kernel<<<1, 1>>>(on_device);
  return value();
}
