# Commands that can't be given one meaning.
rules:
  - id: cuda-with-rocm-language
    reason: One compile is for one kind of GPU.
    class: translation
    error: '(?i)error|fatal'
    when: {compiler: [nvcc, hipcc], any_flag: ['re:-x=(cu|cuda)'], flags: ['re:-x=(hip|rocm)']}
    refuse: this compile is marked as both CUDA and ROCm by -x. Keep one; with Bazel, give only one of --config=cuda and --config=rocm.
    tested: CUDA 13.0, HIP 5.2

  - id: cuda-with-rocm-archs
    reason: nvcc builds for NVIDIA's GPUs only.
    class: translation
    error: '(?i)error|fatal'
    when: {compiler: nvcc, flags: ['re:(--offload-arch=|-arch=|-gencode=.*)gfx.*']}
    refuse: this CUDA compile names a ROCm architecture (gfx...). Give it only to the HIP sources, or set SHIM_HIP_ARCHS in its place.
    tested: CUDA 13.0

  - id: rocm-with-cuda-archs
    reason: hipcc builds for one maker's GPUs at a time.
    class: translation
    error: '(?i)error|fatal'
    when:
      compiler: hipcc
      language: hip
      flags: ['re:(--offload-arch=|-arch=|-gencode=).*(sm|compute)_.*']
      any_flag: ['re:--offload-arch=.*']
    refuse: this ROCm compile names a CUDA architecture (sm_...). Give it only to the CUDA sources, or set SHIM_CUDA_ARCHS in its place.
    tested: HIP 5.2

  - id: cuda-with-rocm-macros
    reason: Headers choose their platform by these macros, and declare the same names for both.
    class: translation
    error: '(?i)error|fatal'
    when:
      flags:
        - 're:-D(GOOGLE_CUDA|__HIP_PLATFORM_(NVIDIA|NVCC)__)(=[^0].*|=)?'
        - 're:-D(TENSORFLOW_USE_ROCM|__HIP_PLATFORM_(AMD|HCC)__)(=[^0].*|=)?'
      language: [cuda, hip]
    refuse: this compile defines the macros of both CUDA and ROCm. Keep one set; with Bazel, give only one of --config=cuda and --config=rocm.
    tested: CUDA 13.0, HIP 5.2
