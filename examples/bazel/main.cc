#include <cstdio>

#include "kernels.h"

int main() { std::printf("%d %d %d\n", fill_by_flag(nullptr), fill_with_cuda(nullptr), fill_with_hip(nullptr)); }
