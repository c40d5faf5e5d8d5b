#include <cstdio>

// The wrappers allow a kernel to call this, and the ROCm one includes the runtime's header.
constexpr int value() { return 42; }

__global__ void fill(int *target) { *target = value(); }

int main() { std::printf("%d\n", value()); }
