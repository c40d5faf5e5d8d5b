"""A compiler driver for CUDA, HIP and SYCL builds."""

__version__ = "0.1.0"
