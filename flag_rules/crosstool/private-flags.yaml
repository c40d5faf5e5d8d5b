# The flags of TensorFlow's and XLA's wrappers. Every wrapper that the shim writes takes them.
rules:
  - id: crosstool-one-word-flags
    reason: rules_ml_toolchain gives an option and its value as one word, and its own wrapper splits them.
    class: translation
    replace:
      're:(-isystem|-iquote|-idirafter|-include|-imacros|-F|-B)= +(.+)': ['${1}', '${2}']
      're:(-I|-L|--sysroot) +(.+)': ['${1}', '${2}']
    tested: clang 15, CUDA 13.0

  - id: crosstool-log
    reason: This asks the wrapper to show its commands.
    class: translation
    when: {any_flag: [--cuda_log, --rocm_log]}
    remove: [--cuda_log, --rocm_log]
    show_commands: true
    tested: CUDA 13.0, HIP 5.2

  - id: crosstool-excluded-archs
    reason: A --no-cuda flag takes an architecture out, wherever it stands.
    class: translation
    cancel:
      --no-cuda-gpu-arch=*: '--offload-arch=${1}'
      --no-cuda-include-ptx=*: '--cuda-include-ptx=${1}'
    when: {compiler: nvcc}
    tested: CUDA 13.0

  - id: crosstool-all-ptx
    reason: This asks for PTX beside each architecture's machine code.
    class: translation
    when: {compiler: nvcc, flags: [--cuda-include-ptx=all]}
    replace: {'re:--offload-arch=(sm_\w+)': '--offload-arch=${1}+PTX'}
    tested: CUDA 13.0

  - id: crosstool-nvcc-options
    reason: This is the wrapper's way to name one of nvcc's options.
    class: translation
    when: {compiler: nvcc}
    replace:
      -nvcc_options=relaxed-constexpr: --expt-relaxed-constexpr
      're:-nvcc_options=(-.+)': '${1}'
      -nvcc_options=*: '--${1}'
      're:--cuda-include-ptx=(?:sm|compute)_(\w+)': '-gencode=arch=compute_${1},code=compute_${1}'
    remove: [--cuda-include-ptx=all, -hipcc_options]
    tested: CUDA 13.0

  - id: crosstool-hipcc-options
    reason: This is the wrapper's way to name one of hipcc's options.
    class: translation
    when: {language: hip}
    replace:
      're:-hipcc_options=(-.+)': '${1}'
      're:-hipcc_options=([fmOgW].*|std=.*)': '-${1}'
      -hipcc_options=*: '--${1}'
    tested: HIP 5.2

  - id: crosstool-other-compilers-options
    reason: BUILD files give these to every file, and this compiler is not the one that they are for.
    class: translation
    unless: {compiler: nvcc}
    remove: [-nvcc_options, -hipcc_options]
    tested: gcc 12, HIP 5.2

  - id: crosstool-host-flags
    reason: BUILD files give these to every file, and this one has no CUDA code.
    class: translation
    unless: {language: cuda}
    remove: ['re:--(no-)?cuda-(path|gpu-arch|include-ptx|feature)=.*', 're:--cuda(?!-(host|device)-only).*', -nocudainc, -Xcuda-ptxas, -Xcuda-fatbinary]
    tested: gcc 12

  - id: crosstool-link-marks
    reason: These only tell the wrapper that it links.
    class: translation
    remove: [-pass-exit-codes]
    tested: gcc 12, HIP 5.2

  - id: crosstool-sycl-link
    reason: The SYCL wrapper's links get the SYCL and OpenCL runtimes.
    class: translation
    when: {flags: [-link_stage], phase: link}
    remove: [-link_stage]
    add: ['-L${sycl_libraries}', -Xlinker, -rpath, -Xlinker, '${sycl_libraries}', -lsycl, -lOpenCL]
    tested: icpx 2025.3

  - id: crosstool-sycl-marks
    reason: These are for the SYCL compiler, which does not run here.
    class: translation
    unless: {language: sycl}
    remove: [-sycl_compile, -link_stage]
    tested: gcc 12

  - id: crosstool-gcc-only-flags
    reason: Bazel gives the host compiler's flags to every file. clang never resolves system headers' paths.
    class: translation
    when: {compiler: [clang, hipcc, icpx]}
    remove: [-fno-canonical-system-headers]
    tested: HIP 5.2, icpx 2025.3
