# For the toolchain that `shim bazel init` writes.
rules:
  - id: bazel-sycl-object
    reason: This toolchain's links find SYCL code by themselves, so an ordinary object serves.
    class: translation
    when: {language: sycl}
    replace: {-sycl_compile: -fsycl}
    tested: icpx 2025.3

  - id: bazel-no-layering-check-for-nvcc
    reason: The host compiler would check the source that nvcc generates, whose includes no target declares.
    class: translation
    when: {compiler: nvcc}
    remove: ['-fmodule-map-file=*', '-fmodule-name=*', -fmodules-strict-decluse, -Wprivate-header]
    tested: CUDA 13.0 with clang 15

  - id: bazel-no-cxx-modules
    reason: Under C++20, clang would take the module maps of layering_check for modules to import.
    class: translation
    when: {compiler: [clang, hipcc], flags: ['-fmodule-name=*'], no_flag: [-fmodules, -fcxx-modules]}
    add: [-Xclang, -fno-cxx-modules]
    tested: clang 15

  - id: bazel-resolved-gpu-compiler
    reason: This flag is for the host's clang. With it, a GPU compiler that is reached by a link can't find its own tools.
    class: translation
    when: {compiler: [hipcc, icpx]}
    remove: [-no-canonical-prefixes]
    tested: HIP 5.2
