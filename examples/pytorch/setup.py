"""Run as: CXX=shim-c++ PYTORCH_NVCC=shim-nvcc python setup.py build_ext --inplace"""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="fill",
    ext_modules=[CUDAExtension("fill", ["module.cpp", "fill.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
