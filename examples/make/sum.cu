__global__ void count(int *total) { atomicAdd(total, 1); }

int count_cells(bool &on_gpu) {
  const dim3 shape(SHAPE);
  int *total;
  on_gpu = cudaMallocManaged(&total, sizeof *total) == cudaSuccess;
  if (!on_gpu) return shape.x * shape.y;
  *total = 0;
  count<<<1, shape>>>(total);
  cudaDeviceSynchronize();
  const int cells = *total;
  cudaFree(total);
  return cells;
}
