#include <cstdio>

int fill(int *on_device);

int main() { std::printf("%d\n", fill(nullptr)); }
