#include <cstdio>

int count_cells(bool &on_gpu);

int main() {
  bool on_gpu;
  const int cells = count_cells(on_gpu);
  std::printf("%d cells, counted on the %s\n", cells, on_gpu ? "GPU" : "CPU");
}
