#include <cstdio>

int scaled(int value, bool &on_gpu);

int main() {
  bool on_gpu;
  const int result = scaled(21, on_gpu);
  std::printf("%d, from the %s\n", result, on_gpu ? "GPU" : "CPU");
}
