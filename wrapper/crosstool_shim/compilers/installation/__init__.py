"""How CUDA and ROCm lie on a disk, and the packages that they come in."""
