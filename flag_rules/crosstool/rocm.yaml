# What TensorFlow's ROCm wrapper supplies. Defaults come first on the command line, so the build's own flags win.
rules:
  - id: crosstool-rocm-defaults
    reason: TensorFlow's and XLA's BUILD files rely on the wrapper to add these.
    class: translation
    when: {language: hip}
    prepend: [-include, hip/hip_runtime.h, -fno-gpu-rdc, -fcuda-flush-denormals-to-zero, -fPIC, -I.]
    tested: HIP 5.2

  - id: crosstool-rocm-standard
    reason: The wrapper compiles HIP as C++17.
    class: translation
    when: {language: hip, no_flag: [-std]}
    prepend: [-std=c++17]
    tested: HIP 5.2

  - id: crosstool-rocm-platform
    reason: Host code that includes HIP's headers must say which platform it is for. Older code tests the second name.
    class: translation
    when: {language: [c, c++], no_flag: ['re:-D__HIP_PLATFORM_(NVIDIA|NVCC)__.*']}
    prepend: [-D__HIP_PLATFORM_AMD__, -D__HIP_PLATFORM_HCC__]
    tested: gcc 12 with HIP 5.2

  - id: crosstool-rocm-link
    reason: The wrapper links the HIP and ROCr runtimes into everything.
    class: translation
    when: {phase: link, no_flag: [-r, -nostdlib, -static]}
    add: ['-L${hip_libraries}', -Xlinker, -rpath, -Xlinker, '${hip_libraries}', -lhsa-runtime64, -lamdhip64, -lrt, -lstdc++]
    tested: HIP 5.2
