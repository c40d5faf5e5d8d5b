# What TensorFlow's ComputeCpp wrapper supplies.
rules:
  - id: crosstool-computecpp-defaults
    reason: TensorFlow's BUILD files rely on the wrapper to add these. The first two go to the device pass.
    class: translation
    when: {compiler: computecpp, language: sycl}
    prepend: [-sycl-compress-name, -no-serial-memop, -DTENSORFLOW_USE_SYCL, -DEIGEN_USE_SYCL=1]
    tested: a stand-in only

  - id: crosstool-computecpp-host-flags
    reason: These are for the CPU or for gcc, and the device compiler rejects them.
    class: translation
    when: {compiler: computecpp}
    host_only: ['re:-m(arch=|tune=|sse|avx|mmx|fma|fpmath).*', -fsanitize*, -fno-canonical-system-headers]
    tested: a stand-in only
