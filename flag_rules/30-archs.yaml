# GPU architectures: the settings, and other tools' spellings.
rules:
  - id: cuda-arch-spellings
    reason: This is how CMake, PyTorch or clang writes CUDA architectures.
    class: refused
    when: {compiler: nvcc}
    replace:
      're:--offload-arch=(.+)': '${arch_flags:1}'
      're:-arch=(\d.*|.*[;,+. ].*|.*-(?:real|virtual))': '${arch_flags:1}'
      're:-gencode=arch=compute_([^,]*(?:[;+. ]|-real|-virtual)[^,]*),code=.*': '${arch_flags:1}'
    tested: CUDA 13.0

  - id: offload-arch-list
    reason: This is a CMake list, and hipcc's shell would end the command at the semicolon.
    class: refused
    when: {compiler: [hipcc, clang]}
    replace: {'re:--offload-arch=(.*[; ].*)': '${arch_flags:1}'}
    tested: HIP 5.2

  - id: native-without-gpu
    reason: There is no GPU to ask, so the setting says what to build for.
    class: setting
    when: {compiler: [nvcc, hipcc, clang], any_flag: [-arch=native, --offload-arch=native], gpu: false}
    replace: {-arch=native: '${arch_flags}', --offload-arch=native: '${arch_flags}'}
    tested: CUDA 13.0, HIP 5.2

  - id: cuda-default-archs
    reason: The command names no architecture, so the setting applies.
    class: setting
    when: {compiler: nvcc, no_flag: [-arch, -gencode, -code]}
    add: ['${arch_flags}']
    tested: CUDA 13.0

  - id: cuda-lto-archs
    reason: code=lto_NN asks for what -dlto does, and nvcc refuses the two together.
    class: refused
    when: {compiler: nvcc, phase: compile, flags: ['re:-gencode=.*code=.*lto_.*']}
    unless: {phase: link}
    remove: [-dlto]
    tested: CUDA 13.0

  - id: offload-default-archs
    reason: The command names no architecture, so the setting applies.
    class: setting
    when:
      compiler: [hipcc, clang]
      language: [hip, cuda]
      env: {HCC_AMDGPU_TARGET: }
      no_flag: [--offload-arch, -arch, -gencode]
    unless: {env: {HIP_PLATFORM: nv*}, compiler: hipcc}
    add: ['${arch_flags}']
    tested: HIP 5.2, HIP 6.4, clang 19

  - id: hip-no-arch
    reason: With no architecture and no GPU, hipcc builds for an old default and succeeds.
    when:
      compiler: hipcc
      language: hip
      phase: compile
      env: {HCC_AMDGPU_TARGET: , HIPCC_COMPILE_FLAGS_APPEND: , ROCM_TARGET_LST: }
      no_flag: [--offload-arch, -arch, -gencode, --cuda-host-only]
      gpu: false
    unless: {env: {HIP_PLATFORM: nv*}}
    warn: no architecture is named and there is no GPU, so hipcc builds for its default. Set SHIM_HIP_ARCHS, as in gfx90a.
    tested: HIP 5.2
