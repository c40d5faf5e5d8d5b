rules:
  - id: hip-platform
    reason: With nvcc on PATH, hipcc would choose NVIDIA although its own clang is installed.
    class: translation
    error: 'nvcc fatal|nvidia_detail|undefined .*(__hip|hip[A-Z])|hip_runtime\S*: No such file|cuda_runtime\S*: No such file'
    refused_when: {any_flag: [--offload-arch, -fgpu-rdc, --hip-link, 're:-x=(hip|rocm)', 're:.*\.hip']}
    when: {compiler: hipcc, env: {HIP_PLATFORM: }, no_flag: [-arch, -gencode], host: clang, hip_platform: nvidia}
    set_env: {HIP_PLATFORM: amd}
    tested: HIP 5.2, HIP 6.4

  - id: hip-language-name
    reason: clang calls the language hip.
    class: refused
    when: {compiler: [hipcc, clang]}
    replace: {-x rocm: [-x, hip]}
    tested: HIP 5.2

  - id: hip-needless-nvcc-flags
    reason: Only nvcc has these. clang does what they ask by default, or has no such tool.
    class: translation
    error: "unsupported option|unknown argument|no such file or directory: '|error: .*(unused|unknown warning)|undefined (symbol|reference).*main|-lineinfo|linker input"
    when: {compiler: [hipcc, clang], no_flag: [-arch, -gencode]}
    unless: {hip_platform: nvidia}
    remove:
      - --expt-relaxed-constexpr
      - --expt-extended-lambda
      - --extended-lambda
      - --forward-unknown-to-host-compiler
      - --forward-unknown-to-host-linker
      - --forward-unknown-opts
      - --allow-unsupported-compiler
      - --Wno-deprecated-gpu-targets
      - --display-error-number
      - --diag-suppress
      - --threads
      - --compress-mode
      - -Xcudafe
      - -Xfatbin
      - -Xptxas
      - -Xnvlink
      - -ccbin
    tested: HIP 5.2, HIP 6.4

  - id: hip-nvcc-spellings
    reason: This is nvcc's name for an option that clang has too.
    class: translation
    error: "unsupported option|unknown argument|no such file or directory: '|error: .*(unused|unknown warning)|undefined (symbol|reference).*main|-lineinfo|linker input"
    when: {compiler: [hipcc, clang], no_flag: [-arch, -gencode]}
    unless: {hip_platform: nvidia}
    replace:
      -rdc=true: -fgpu-rdc
      -rdc=false: -fno-gpu-rdc
      -dc: [-c, -fgpu-rdc]
      --use_fast_math: [-Xarch_device, -ffast-math]
      -lineinfo: [-Xarch_device, -gline-tables-only]
      -G: [-Xarch_device, -g]
      -ftz=true: -fgpu-flush-denormals-to-zero
      -ftz=false: -fno-gpu-flush-denormals-to-zero
      -fmad=false: [-Xarch_device, -ffp-contract=off]
      -fmad=true: [-Xarch_device, -ffp-contract=fast]
      -default-stream=per-thread: -fgpu-default-stream=per-thread
      -Werror=all-warnings: -Werror
    tested: HIP 5.2, HIP 6.4

  - id: gcc-tuning-flags
    reason: Projects and distributions give these to every file. They tune gcc's own work, and clang rejects them.
    class: translation
    error: 'unknown argument|unsupported (option|argument)|error: .*(not supported|unused)'
    when: {compiler: [hipcc, icpx]}
    unless: {hip_platform: nvidia}
    remove:
      - -mtls-dialect=gnu2
      - 're:-f(no-)?(lifetime-dse(=.*)?|gnu-unique|conserve-stack|var-tracking(-assignments)?|devirtualize-at-ltrans)'
      - 're:-f(no-)?(ipa-pta|ipa-sra|graphite(-identity)?|loop-nest-optimize|canonical-system-headers|use-linker-plugin)'
      - 're:-f(lto-partition|concepts-diagnostics-depth|diagnostics-urls)=.*'
    tested: HIP 5.2, HIP 6.4

  - id: hardening-host-only
    reason: Distributions add these for CPU code, and a device compile fails on them.
    class: translation
    error: 'cf-protection|stack.protector|zero-call-used-regs|function-return|branch-protection|__stack_chk'
    when: {compiler: [hipcc, clang, icpx], language: [hip, cuda, sycl]}
    unless: {hip_platform: nvidia}
    host_only:
      - 're:-fcf-protection(=(?!none).*)?'
      - 're:-fstack-protector(-strong|-all)?'
      - -fzero-call-used-regs=*
      - -mfunction-return=*
      - -mbranch-protection=*
    tested: HIP 5.2, HIP 6.4, icpx 2025.3, clang 19

  - id: library-assertions-host-only
    reason: These checks call functions of the C and C++ libraries that device code can't reach.
    class: failed
    error: '__glibcxx_assert_fail|__replacement_assert|__glibcxx_assert'
    when:
      compiler: [hipcc, clang]
      language: [hip, cuda]
      flags: ['re:-D_GLIBCXX_ASSERTIONS(=.*)?']
    unless: {hip_platform: nvidia}
    host_only: ['re:-D_GLIBCXX_ASSERTIONS(=.*)?']
    tested: HIP 5.2, HIP 6.4

  - id: hip-version-before-3.1
    reason: ROCm before 3.1 has neither HIP_VERSION nor hip/hip_version.h.
    class: failed
    error: 'HIP_VERSION|hip_version\.h'
    when: {compiler: hipcc, version: '<3.1', language: [c, c++, hip]}
    add: ['-DHIP_VERSION=${hip_version}', -idirafter, '${rules_dir}/overlays/rocm']
    tested: recorded facts only

  - id: hip-version-in-host-code
    reason: HIP sources get HIP_VERSION without asking, and host sources under hipcc do not.
    class: failed
    error: 'HIP_VERSION'
    when: {compiler: hipcc, version: '>=3.1', language: [c, c++], no_flag: ['re:-DHIP_VERSION(=.*)?', -nostdinc]}
    unless: {hip_platform: nvidia}
    add: [-include, hip/hip_version.h]
    tested: HIP 5.2, HIP 6.4

  - id: hip-cxx14
    reason: HIP's libraries need C++14. This changes the program, so it is off until a project turns it on.
    class: setting
    enabled: false
    when: {compiler: [hipcc, clang], language: hip, no_flag: ['re:-std=(c|gnu)\+\+(1[47yz]|2.)']}
    remove: [-std]
    add: [-std=c++14]
    tested: HIP 5.2
