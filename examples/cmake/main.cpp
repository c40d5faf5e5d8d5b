#include <vector>

#include "scale.h"

int main() {
  std::vector<float> values(1000, 21);
  const bool on_gpu = scale_on_gpu(values.data(), values.size(), 2);
  if (!on_gpu) {
    for (float &value : values) value *= 2;
  }
  report(block_size(), on_gpu ? "GPU" : "CPU", values.back());
}
