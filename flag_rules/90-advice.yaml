# What to say after a known failure. `error` is searched for in the compiler's output, which ends in
# `[exit N]` or `[signal N]`.
advice:
  - id: host-compiler-too-new
    when: {compiler: nvcc}
    error: 'unsupported (GNU|clang) version'
    say: &other-host |
      CUDA ${version} takes ${host_limits}, and the host compiler is ${host} (${host_version}).
      Installed compilers that it takes: ${supported_hosts}.
      Set SHIM_HOST_COMPILER, or toolchain.host_compiler in shim.yaml, to one. That overrides -ccbin.

  - id: host-headers-too-new
    when: {compiler: nvcc, flags: [--allow-unsupported-compiler]}
    error: '/(c\+\+|gcc|clang)/[^\n]*\(\d+\): (catastrophic )?error'
    say: *other-host

  - id: host-compiler-missing
    when: {compiler: nvcc}
    error: 'Failed to preprocess host compiler properties'
    say: |
      nvcc could not run the host compiler ${host}, or that rejected a flag.
      Installed compilers that it takes: ${supported_hosts}. SHIM_HOST_COMPILER chooses one.

  - id: cuda-arch-empty
    when: {compiler: nvcc}
    error: "Unsupported gpu architecture '(compute|sm)_?'|'(compute|sm)_' is not (defined|in)"
    say: |
      The architecture is empty: the build probably asked a GPU that is not there.
      Name one in the build's own option, or drop the flag and set SHIM_CUDA_ARCHS, as in SHIM_CUDA_ARCHS="80;90".

  - id: cuda-arch-unknown
    when: {compiler: nvcc}
    error: "(?:Unsupported gpu architecture|Value) '(?:compute|sm)_(\\w+)'"
    say: |
      CUDA ${version} does not have architecture ${1}. It has ${supported_archs}.
      Use a toolkit that has it (SHIM_NVCC), or build without it by this rule in shim.yaml:
        rules: [{id: no-sm${1}, reason: The toolkit lacks it., remove: ['re:-(gencode|arch)=.*_${1}\b.*']}]

  - id: cuda-arch-specific-instruction
    when: {compiler: nvcc, arch: ['*a', '*f']}
    error: "not supported on \\.target 'sm_(\\d+)'"
    say: |
      The code needs sm_${1}a, but -arch=sm_${1}a also builds portable PTX for compute_${1}, which lacks the instruction.
      Write -gencode=arch=compute_${1}a,code=sm_${1}a, or drop the flag and set SHIM_CUDA_ARCHS=${1}a.

  - id: cuda-arch-too-old-for-instruction
    when: {compiler: nvcc}
    error: "requires \\.target sm_(\\w+) or higher"
    say: The code needs architecture ${1} or later. Raise the build's, or drop the flag and set SHIM_CUDA_ARCHS=${1}.

  - id: library-needs-newer-standard
    error: '(?:requires at least|requires|needs) C\+\+ ?(14|17|20)|C\+\+(?:11|14) is (?:deprecated|no longer)[^\n]*?C\+\+(17)'
    say: |
      A library needs c++${1}${2}. Raise -std in the build, or for one language alone in shim.yaml:
        standards: {cuda: c++${1}${2}}    (or hip, sycl, c++)

  - id: standard-too-new
    when: {compiler: nvcc}
    error: "Value '(c\\+\\+\\w+)' is not defined for option 'std'"
    say: |
      CUDA ${version} does not know ${1}; its newest is ${newest_standard}. To use that for CUDA files alone, put in shim.yaml:
        standards: {cuda: ${newest_standard}}

  - id: standard-ignored
    when: {compiler: nvcc}
    error: 'The -std=(\S+) flag is not supported with the configured host compiler'
    say: |
      nvcc ignored -std=${1}, because the host compiler ${host} (${host_version}) is too old for it.
      Set SHIM_HOST_COMPILER to a newer one of: ${supported_hosts}.

  - id: kernel-template-in-another-file
    error: "hidden symbol `_Z\\w+I\\w+' isn't defined|warning #20280-D|undefined hidden symbol: void \\w+<"
    say: |
      From CUDA 13, a kernel template can't be launched from another file than the one that instantiates it.
      Compile with -rdc=true, or restore the old behaviour by this rule in shim.yaml:
        rules: [{id: template-stubs, reason: Kernels are instantiated elsewhere., when: {compiler: nvcc}, add: [-static-global-template-stub=false]}]

  - id: device-function-in-another-file
    when: {compiler: nvcc}
    error: 'Unresolved extern function'
    say: A device function is defined in another file. Compile both with -rdc=true.

  - id: cuda-runtime-missing
    when: {phase: link}
    error: "undefined (reference to `|symbol: )__cudaRegister"
    say: |
      The link lacks the CUDA runtime, or a device link. The shim adds both where it finds a toolkit: set SHIM_NVCC.

  - id: hip-arch-unknown
    when: {compiler: [hipcc, clang]}
    error: "invalid target ID '?(gfx[^'\\s;]*)|unsupported HIP gpu architecture: (\\S+)|cannot find ROCm device library for (gfx\\w+)"
    say: |
      This compiler (${version}) can't build for ${1}${2}${3}.
      Use a newer ROCm (SHIM_HIPCC), or name others (SHIM_HIP_ARCHS). `shim doctor` lists those that it has.

  - id: hip-arch-features
    when: {compiler: [hipcc, clang]}
    error: "invalid offload arch combinations: '?([^'\\s]+)'? and '?([^'\\s]+)"
    say: |
      ${1} and ${2} can't be built together: a feature such as xnack must be named for each entry of one processor, or for none.
      Keep the plain name, which runs either way, or give both xnack+ and xnack-.

  - id: rocthrust-missing
    when: {language: hip}
    error: "'(thrust|rocprim|hipcub)/[^']*' file not found"
    say: |
      On ROCm, ${1} is a package of its own: rocThrust for thrust, rocPRIM, hipCUB. Install it (rocthrust-dev, or
      librocthrust-dev on Debian), or add its include folder with -I. CUDA's copy does not build for AMD.

  - id: computecpp-global-ptr
    error: "multiple overloads of '(global|constant|local|private)_ptr' instantiate to the same signature"
    say: |
      This is an old Eigen against ComputeCpp 0.3 or earlier: both overloads of ${1}_ptr collapse for a const type.
      No flag is known to fix it. Update Eigen or apply its patch, or set SHIM_SYCL to a later ComputeCpp.

  - id: killed
    error: 'Killed signal terminated|died due to signal 9|unable to execute command: Killed|(?m:^Killed$)|\[signal 9\]|\[exit 137\]|out of memory|memory exhausted|std::bad_alloc'
    say: |
      The compiler was killed, most likely because memory ran out; `dmesg` tells.
      Lower -j, build fewer architectures at once (SHIM_CUDA_ARCHS, --threads 1), or raise the memory limit.
