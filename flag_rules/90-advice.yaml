# What to say after a known failure. `error` is searched for in the compiler's output, which ends in
# `[exit N]` or `[signal N]`. The manual's troubleshooting page is made from this file.
advice:
  # The installation.

  - id: stale-variable
    error: "No such file|not found|Can't exec|cannot find"
    confirm: stale-variable
    example: 'Can''t exec "/opt/rocm/llvm/bin/clang++": No such file or directory'
    say: ${finding}

  - id: mixed-tools
    when: {compiler: nvcc}
    error: 'Unsupported \.version|(ptxas|nvlink|fatbinary)[^\n]* (fatal|error) |Command-line error|[Uu]nknown (option|command)|libnvvm|stub\.c'
    confirm: mixed-tools
    example: |
      ptxas a.ptx, line 9; fatal   : Unsupported .version 9.5; current version is '9.0'
      ptxas fatal   : Value 'sm_52' is not defined for option 'gpu-name'
    say: ${finding}

  - id: mixed-headers
    when: {compiler: [nvcc, hipcc]}
    error: 'stub\.c[^\n]*error|/(crt|hip)/[^\n]*error|/(cuda|sm|device|vector|driver)_\w+\.h(pp)?[:(][^\n]*error|toolkit headers are incompatible'
    confirm: mixed-headers
    example: |
      a.cudafe1.stub.c:13:69: error: macro "__cudaLaunch" requires 2 arguments, but only 1 given
      error: #error "CUDA compiler and CUDA toolkit headers are incompatible, please check your include paths"
    say: ${finding}

  - id: mixed-link
    when: {phase: [link, device-link]}
    error: 'nvlink (fatal|error)|undefined (reference to `|symbol: )_*(cuda|hip)|lib(cudart|amdhip64)\.so[\d.]*, needed by'
    confirm: mixed-link
    example: |
      nvlink fatal   : Input file 'a.o' newer than toolkit (130 vs 124)
      nvlink error   : Uncompress failed
      undefined reference to `cudaGetDeviceProperties_v2'
    say: ${finding}

  - id: utf-16-response-file
    when: {any_flag: ['re:@.*', -optf]}
    error: '\udcff\udcfe|\udcfe\udcff|\\377\\376|\\376\\377|-x required when input is from standard input'
    example: 'gcc: error: -E or -x required when input is from standard input'
    say: A response file seems to be saved as UTF-16, which this compiler can't read. Save it as UTF-8.

  - id: wrong-driver
    error: 'unrecognized (command|debug)|[Uu]nknown (argument|option)|not recognized|is not defined for option ''x|sycl\.hpp|cannot execute|trying to exec|not found|No such'
    confirm: wrong-driver
    example: |
      g++: error: unrecognized command-line option '--offload-arch=gfx906'
      gcc: fatal error: cannot execute 'cc1plus': execvp: No such file or directory
      fatal error: 'sycl/sycl.hpp' file not found
    say: ${finding}

  - id: found-elsewhere
    error: &missing "No such file|not found|cannot find|unable to find library|cannot open source file|doesn't exist|libdevice"
    confirm: found-elsewhere
    example: |
      fatal error: cudnn.h: No such file or directory
      /usr/bin/ld: cannot find -lnccl
    say: ${finding}

  - id: empty-submodule
    error: *missing
    confirm: empty-submodule
    example: 'fatal error: cutlass/cutlass.h: No such file or directory'
    say: ${finding}

  - id: system-package
    error: *missing
    confirm: system-package
    example: 'fatal error: Python.h: No such file or directory'
    say: ${finding}

  - id: missing-package
    error: *missing
    confirm: missing-package
    example: |
      fatal error: cuda_runtime.h: No such file or directory
      fatal error: nv/target: No such file or directory
      fatal error: 'thrust/sort.h' file not found
      /usr/bin/ld: cannot find -lcublas
      sh: 1: cicc: not found
    say: ${finding}

  - id: missing-toolkit
    error: *missing
    confirm: missing-toolkit
    example: |
      fatal error: 'hip/hip_runtime.h' file not found
      /usr/bin/ld: cannot find -lcudart
    say: ${finding}

  - id: missing-standard-library
    when: {host: [clang, icpx]}
    error: 'file not found|-lstdc\+\+'
    confirm: missing-standard-library
    example: "fatal error: 'cmath' file not found"
    say: ${finding}

  - id: hip-device-libraries-too-new
    error: "Producer: '(\\w*?[\\d.]+)[^']*' Reader: '(?:LLVM )?([\\d.]+)"
    when: {language: hip}
    example: "error: Invalid attribute group entry (Producer: 'LLVM17.0.0git' Reader: 'LLVM 15.0.6')"
    say: |
      ROCm's device libraries were built by ${1}, and this compiler is LLVM ${2}.
      Use the compiler of the same ROCm (SHIM_HIPCC, HIP_CLANG_PATH), or name that compiler's own with --rocm-device-lib-path.

  # The host compiler.

  - id: host-compiler-too-new
    when: {compiler: nvcc}
    error: 'unsupported (GNU|clang) version'
    confirm: host-too-new
    example: '#error -- unsupported GNU version! gcc versions later than 12 are not supported!'
    say: &other-host |
      CUDA ${version} takes ${host_limits}, and the host compiler is ${host} (${host_version}).
      Installed compilers that it takes: ${supported_hosts}.
      Set SHIM_HOST_COMPILER, or toolchain.host_compiler in shim.yaml, to one. That overrides -ccbin.

  - id: arm-intrinsics
    when: {compiler: nvcc}
    error: '/(arm_(?:neon|sve|bf16|fp16)\.h)\(\d+\): error'
    example: '/usr/lib/gcc/aarch64-linux-gnu/12/include/arm_neon.h(40): error: identifier "__Int8x8_t" is undefined'
    say: |
      CUDA ${version} can't parse ${1}. Put the include, and the code that uses it, under #ifndef __CUDACC__,
      or move them to a .cpp file. CUDA 13.5 takes arm_neon.h.

  - id: host-headers-too-new
    when: {compiler: nvcc, flags: [--allow-unsupported-compiler]}
    error: '/(c\+\+|gcc|clang)/[^\n]*\(\d+\): (catastrophic )?error'
    confirm: host-too-new
    example: '/usr/include/c++/14/type_traits(1610): error: identifier "__is_nothrow_constructible" is undefined'
    say: *other-host

  - id: hip-host-headers-too-new
    when: {compiler: [hipcc, clang], language: hip}
    error: '/c\+\+/(\d+)/[^\n]*: error: (use of undeclared identifier ''__|unknown type name ''__|reference to __host__ function ''__glibcxx)'
    example: "/usr/include/c++/15/array:210:2: error: reference to __host__ function '__glibcxx_assert_fail' in __host__ __device__ function"
    say: |
      This compiler (clang ${host_version}) can't use the C++ library of gcc ${1}, which it takes as the newest installed.
      Choose an older one with --gcc-install-dir=/usr/lib/gcc/TARGET/VERSION, or use a newer ROCm (SHIM_HIPCC).

  - id: host-compiler-missing
    when: {compiler: nvcc}
    error: 'Failed to preprocess host compiler properties'
    example: 'nvcc fatal   : Failed to preprocess host compiler properties.'
    say: |
      nvcc could not run the host compiler ${host}, or that rejected a flag.
      Installed compilers that it takes: ${supported_hosts}. SHIM_HOST_COMPILER chooses one.

  # Architectures.

  - id: cuda-arch-empty
    when: {compiler: nvcc}
    error: "Unsupported gpu architecture '(compute|sm)_?'|'(compute|sm)_' is not (defined|in)"
    example: "nvcc fatal   : Unsupported gpu architecture 'compute_'"
    say: |
      The architecture is empty: the build probably asked a GPU that is not there.
      Name one in ${arch_option}, or drop the flag and set SHIM_CUDA_ARCHS, as in SHIM_CUDA_ARCHS="80;90".

  - id: hip-arch-empty
    when: {compiler: [hipcc, clang]}
    error: "invalid target ID ''|unsupported HIP gpu architecture: *\\n|cannot determine (amdgcn|AMDGPU) architecture"
    example: "error: cannot determine amdgcn architecture"
    say: |
      The architecture is empty: the build probably asked a GPU that is not there.
      Name one in ${arch_option}, or drop the flag and set SHIM_HIP_ARCHS, as in SHIM_HIP_ARCHS="gfx90a;gfx1100".

  - id: cuda-arch-unknown
    when: {compiler: nvcc}
    error: "(?:Unsupported gpu architecture|Value) '(?:compute|sm)_(\\w+)'"
    confirm: unknown-arch
    example: "nvcc fatal   : Unsupported gpu architecture 'compute_60'"
    say: |
      CUDA ${version} does not have architecture ${1}. It has ${supported_archs}.
      Use a toolkit that has it (SHIM_NVCC), take it out of ${arch_option}, or build without it by this rule in shim.yaml:
        rules: [{id: no-sm${1}, reason: The toolkit lacks it., remove: ['re:-(gencode|arch)=.*_${1}\b.*']}]

  - id: hip-arch-unknown
    when: {compiler: [hipcc, clang]}
    error: "invalid target ID '?(gfx[^'\\s;]*)|unsupported HIP gpu architecture: (\\S+)|cannot find ROCm device library for (gfx\\w+)"
    example: "error: invalid target ID 'gfx942'"
    say: |
      This compiler (${version}) can't build for ${1}${2}${3}.
      Use a newer ROCm (SHIM_HIPCC), or name others in ${arch_option} or SHIM_HIP_ARCHS. `shim doctor` lists those that it has.

  - id: hip-arch-features
    when: {compiler: [hipcc, clang]}
    error: "invalid offload arch combinations: '?([^'\\s]+)'? and '?([^'\\s]+)"
    example: "error: invalid offload arch combinations: 'gfx906' and 'gfx906:xnack-'"
    say: |
      ${1} and ${2} can't be built together: a feature such as xnack must be named for each entry of one processor, or for none.
      Keep the plain name, which runs either way, or give both xnack+ and xnack-.

  - id: cuda-arch-specific-instruction
    when: {compiler: nvcc, arch: ['*a', '*f']}
    error: "not supported on \\.target 'sm_(\\d+)'"
    example: "error   : Instruction 'wgmma.fence' not supported on .target 'sm_90'"
    say: |
      The code needs sm_${1}a, but -arch=sm_${1}a also builds portable PTX for compute_${1}, which lacks the instruction.
      Write -gencode=arch=compute_${1}a,code=sm_${1}a, or drop the flag and set SHIM_CUDA_ARCHS=${1}a.

  - id: cuda-arch-lacks-instruction
    when: {compiler: nvcc, no_flag: ['re:-(arch|gencode|code)=.*_\d+[af]\b.*']}
    error: "Instruction '((?:wgmma|setmaxnreg|tcgen05)[^']*)' not supported on \\.target"
    example: "error   : Instruction 'wgmma.fence' not supported on .target 'sm_80'"
    say: |
      ${1} is only in an architecture whose name ends in a: 90a for wgmma and setmaxnreg, 100a for tcgen05.
      Name that in ${arch_option}, as in -gencode=arch=compute_90a,code=sm_90a.

  - id: cuda-arch-too-old-for-instruction
    when: {compiler: nvcc}
    error: "requires \\.target sm_(\\w+) or higher"
    example: "error   : Feature 'cp.async' requires .target sm_80 or higher"
    say: The code needs architecture ${1} or later. Raise ${arch_option}, or drop the flag and set SHIM_CUDA_ARCHS=${1}.

  - id: cuda-arch-too-old-for-name
    when: {language: cuda}
    error: 'error'
    confirm: needs-arch
    example: |
      error: identifier "__dp4a" is undefined
      error: no instance of overloaded function "atomicAdd" matches the argument list
    say: |
      ${finding}
      Take the older ones out of ${arch_option}. Where the command names none, add -arch or set SHIM_CUDA_ARCHS.

  - id: hip-arch-too-old
    when: {language: hip}
    error: "'(\\w+)' needs target feature (\\S+)"
    example: "error: '__builtin_amdgcn_sdot4' needs target feature dot1-insts"
    say: |
      ${1} needs a GPU with ${2}, and one of the architectures lacks that.
      Take it out of ${arch_option}. Where the command names none, set SHIM_HIP_ARCHS.

  # The source is older or newer than the toolchain.

  - id: removed-from-toolkit
    error: 'error'
    confirm: removed
    example: |
      error: texture is not a template
      error: namespace "cub" has no member "Sum"
      error: class "cudaDeviceProp" has no member "clockRate"
    say: ${finding}

  - id: removed-from-pytorch
    error: 'error'
    confirm: removed-from-pytorch
    example: |
      fatal error: THC/THC.h: No such file or directory
      error: identifier "AT_CHECK" is undefined
    say: ${finding}

  - id: cuda-samples-header
    error: '(helper_(?:cuda|math|functions|string|timer|gl)\.h)(?:: No such|. file not)'
    example: 'fatal error: helper_cuda.h: No such file or directory'
    say: |
      ${1} is part of NVIDIA's samples, which left the toolkit in CUDA 11.6.
      Clone github.com/NVIDIA/cuda-samples, and add its folder Common with -I.

  - id: hip-sync-builtins
    when: {language: hip}
    error: "undeclared identifier '(__(?:shfl\\w*|ballot|any|all))_sync'"
    example: "error: use of undeclared identifier '__shfl_xor_sync'"
    say: |
      HIP has ${1}_sync from ROCm 7, and from 6.2 under -DHIP_ENABLE_WARP_SYNC_BUILTINS. Its mask has 64 bits.
      On any release, call ${1} without the mask.

  - id: missing-include
    error: 'error'
    confirm: undeclared
    example: |
      error: identifier "FLT_MAX" is undefined
      error: 'uint32_t' does not name a type
      error: namespace "thrust" has no member "device"
    say: ${finding}

  - id: library-needs-newer-standard
    error: '(?:requires at least|requires|needs) C\+\+|C\+\+1[14] is (?:deprecated|no longer)'
    confirm: older-standard
    fix: ['-std=${finding}']
    example: '#error libcu++ requires at least C++ 17.'
    say: |
      A library needs ${finding}. Raise -std in the build, or for one language alone in shim.yaml:
        standards: {cuda: ${finding}}    (or hip, sycl, c++)

  - id: standard-too-new
    when: {compiler: nvcc}
    error: "Value '(c\\+\\+\\w+)' is not defined for option 'std'"
    example: "nvcc fatal   : Value 'c++23' is not defined for option 'std'"
    say: |
      CUDA ${version} does not know ${1}; its newest is ${newest_standard}. To use that for CUDA files alone, put in shim.yaml:
        standards: {cuda: ${newest_standard}}

  - id: hip-standard-too-new
    when: {language: hip}
    error: "invalid value '(\\w+\\+\\+\\w+)' in '-std=(?s:.*)note: use '(c\\+\\+\\w+)'"
    example: |
      error: invalid value 'c++26' in '-std=c++26'
      note: use 'c++2b' for 'Working draft for ISO C++ 2023 DIS' standard
    say: |
      This compiler does not know ${1}; its newest is ${2}. To use that for HIP files alone, put in shim.yaml:
        standards: {hip: ${2}}

  - id: standard-ignored
    when: {compiler: nvcc}
    error: 'The -std=(\S+) flag is not supported with the configured host compiler'
    example: 'nvcc warning : The -std=c++20 flag is not supported with the configured host compiler. Flag will be ignored.'
    say: |
      nvcc ignored -std=${1}, because the host compiler ${host} (${host_version}) is too old for it.
      Set SHIM_HOST_COMPILER to a newer one of: ${supported_hosts}.

  - id: kernel-template-in-another-file
    error: "hidden symbol `_Z\\w+I\\w+' isn't defined|warning #20280-D|undefined hidden symbol: void \\w+<"
    confirm: kernel-template
    example: "hidden symbol `_Z4fillIiEvPT_' isn't defined"
    say: |
      From CUDA 13, a kernel template can't be launched from another file than the one that instantiates it.
      Compile with -rdc=true, or restore the old behaviour by this rule in shim.yaml:
        rules: [{id: template-stubs, reason: Kernels are instantiated elsewhere., when: {compiler: nvcc}, add: [-static-global-template-stub=false]}]

  - id: computecpp-global-ptr
    error: "multiple overloads of '(global|constant|local|private)_ptr' instantiate to the same signature"
    example: "error: multiple overloads of 'global_ptr' instantiate to the same signature"
    say: |
      This is an old Eigen against ComputeCpp 0.3 or earlier: both overloads of ${1}_ptr collapse for a const type.
      No flag is known to fix it. Update Eigen or apply its patch, or set SHIM_SYCL to a later ComputeCpp.

  # One flag is missing or in the way.

  - id: half-operators
    error: 'no operator|no suitable|more than one|invalid operands|no viable|no matching|cannot (convert|initialize)|incompatible type|must have'
    confirm: half-macros
    fix: ['${finding}']
    example: |
      error: no operator "+" matches these operands
      error: no suitable conversion function from "__half" to "float" exists
    say: |
      The command has macros, as PyTorch's builds do, that take away the operators and conversions of half and bfloat16.
      Call functions such as __hadd and __half2float, or undo the macros by this rule in shim.yaml:
        rules: [{id: half-operators, reason: The kernels use them., add: [${finding}]}]

  - id: device-function-in-another-file
    when: {compiler: nvcc}
    error: 'Unresolved extern function'
    fix: [-rdc=true]
    example: "ptxas fatal   : Unresolved extern function '_Z5otherv'"
    say: |
      A device function is not defined in this file. If another defines it, compile both with -rdc=true, as this rule does:
        rules: [{id: relocatable, reason: Device code calls other files., when: {language: cuda}, add: [-rdc=true]}]

  - id: hip-device-function-in-another-file
    when: {language: hip, no_flag: [-fgpu-rdc]}
    error: 'lld[^\n]*: error: undefined (hidden|protected) symbol'
    fix: [-fgpu-rdc]
    example: 'lld: error: undefined hidden symbol: other()'
    say: |
      A device function or variable is not defined in this file. If another defines it, compile both with -fgpu-rdc, as this rule does:
        rules: [{id: relocatable, reason: Device code calls other files., when: {language: hip}, add: [-fgpu-rdc]}]

  - id: launch-from-a-kernel
    when: {compiler: nvcc}
    error: 'requires separate compilation mode'
    fix: [-rdc=true]
    example: 'error: kernel launch from __device__ or __global__ functions requires separate compilation mode'
    say: |
      A kernel that launches another needs -rdc=true, which this rule in shim.yaml adds:
        rules: [{id: relocatable, reason: Kernels launch kernels., when: {language: cuda}, add: [-rdc=true]}]

  - id: nvcc-language-extension
    when: {compiler: nvcc}
    error: "error[^\\n]*(?:requires|flag) '?-(?:-expt)?-(extended-lambda)|error[^\\n]*flag '--(expt-relaxed-constexpr)"
    fix: ['--${1}${2}']
    example: "error: __host__ or __device__ annotation on lambda requires --extended-lambda nvcc flag"
    say: |
      This rule in shim.yaml adds the flag, with no edit to the build:
        rules: [{id: ${1}${2}, reason: The code needs it., when: {compiler: nvcc}, add: [--${1}${2}]}]

  - id: kernel-in-a-host-file
    when: {language: [c, c++]}
    error: "error: (?:'__global__' does not name|unknown type name '__global__'|(?:'|use of undeclared identifier ')(?:thread|block)Idx')"
    example: "error: '__global__' does not name a type"
    say: |
      This file has a kernel, and is compiled as plain C++. Name it .cu or .hip, or put -x cu (for nvcc) or -x hip before it.

  - id: position-independent-code
    when: {phase: link}
    error: 'recompile with -fPIC'
    confirm: from-nvcc
    example: "a.cu.o: relocation R_X86_64_32 against `.nvFatBinSegment' can not be used when making a shared object; recompile with -fPIC"
    say: |
      nvcc takes that flag as -Xcompiler -fPIC. This rule in shim.yaml adds it:
        rules: [{id: pic, reason: The objects go into a shared library., when: {language: cuda}, add: [-fPIC]}]

  - id: stray-word
    error: "A single input file is required|Don't know what to do with|no such file or directory: '|linker input file not found|error: [^\\n]*: No such file|cannot specify -o when"
    confirm: stray-word
    example: "nvcc fatal   : A single input file is required for a non-link phase when an outputfile is specified"
    say: ${finding}

  # Links.

  - id: cuda-runtime-missing
    when: {phase: link}
    error: "undefined (reference to `|symbol: )__cudaRegister"
    example: "undefined reference to `__cudaRegisterFatBinary'"
    say: |
      The link lacks the CUDA runtime, or a device link. The shim adds both where it finds a toolkit: set SHIM_NVCC.

  - id: hip-runtime-missing
    when: {phase: link}
    error: "undefined (reference to `|(hidden )?symbol: )__hip(Register|_fatbin|_gpubin)"
    example: "undefined reference to `__hipRegisterFatBinary'"
    say: |
      The link lacks the HIP runtime, or a device link. The shim adds both where it finds ROCm: set SHIM_HIPCC.

  - id: indirect-library
    when: {phase: link}
    error: ', needed by \S+, not found'
    confirm: indirect-library
    example: "ld: warning: libgomp.so.1, needed by ./libk.so, not found (try using -rpath or -rpath-link)"
    say: ${finding}

  - id: undefined-symbol
    when: {phase: link}
    error: 'undefined (reference to|symbol: )'
    confirm: undefined-symbol
    example: |
      undefined reference to `MPI::Comm::Comm()'
      undefined reference to `__cxa_call_terminate'
    say: ${finding}

  # Size and memory.

  - id: device-code-too-large
    when: {phase: link}
    error: 'relocation truncated to fit|relocation R_\w+ out of range|relocation overflows?|failed to convert GOTPCREL|PC-relative offset overflow'
    confirm: device-code-size
    example: "relocation truncated to fit: R_X86_64_PC32 against `.bss'"
    say: |
      The linked file is ${finding}, which is as far as x86-64 code reaches. Device code for many architectures does that.
      Name fewer architectures in ${arch_option}, or compress the code:
      nvcc takes -Xfatbin=-compress-all, and from CUDA 12.8 --compress-mode=size. hipcc takes --offload-compress from ROCm 6.2.

  - id: killed
    error: 'Killed signal terminated|died due to signal 9|unable to execute command: Killed|(?m:^Killed$)|\[signal 9\]|\[exit 137\]|(?m:^\S[^\n#"]*([Oo]ut of memory|memory exhausted|Memory allocation failure))|instance of ''std::bad_alloc'
    example: "nvcc error   : 'cicc' died due to signal 9 (Kill signal)"
    say: |
      The compiler was killed, most likely because memory ran out; `dmesg` tells.
      Run fewer compiles at once with ${fewer_jobs}, or put `shim run --` before the build, which shares the memory out.
      Fewer architectures in ${arch_option}, and --threads 1, need less too.

  - id: toolchain-fault
    last_resort: true
    error: '\[(exit|signal) \d+\]'
    confirm: toolchain-fault
    example: |
      internal compiler error: Segmentation fault
      [exit 4]
    say: ${finding}. `shim doctor` checks the installation.
