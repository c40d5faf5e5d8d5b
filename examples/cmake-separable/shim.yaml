toolchain:
  cuda_archs: [80, 90+PTX]
