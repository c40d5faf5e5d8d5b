#include <pybind11/pybind11.h>

int fill(int *on_device);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("value", [] { return fill(nullptr); });
}
