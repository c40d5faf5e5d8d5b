toolchain:
  cuda_archs: [80, 90+PTX]
rules:
  - id: fast-math-kernels
    reason: The kernels tolerate it and run faster.
    when: {compiler: nvcc, language: cuda}
    add: [--use_fast_math]
