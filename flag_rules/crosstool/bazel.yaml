# For the toolchain that `shim bazel init` writes.
rules:
  - id: bazel-sycl-object
    reason: This toolchain's links find SYCL code by themselves, so an ordinary object serves.
    when: {language: sycl}
    replace: {-sycl_compile: -fsycl}
    tested: icpx 2025.3
