__host__ __device__ int value() { return 42; }
