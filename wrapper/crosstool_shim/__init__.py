"""A compiler driver for CUDA, HIP and SYCL builds."""

__version__ = "0.3.0"
