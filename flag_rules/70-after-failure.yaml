# Each applies only after the compiler has failed with its `error`, so a command that works is never changed.
rules:
  - id: toolkit-header
    reason: The toolkit has the header, in a folder that the command does not name.
    class: failed
    error: 'No such file|file not found|cannot open source file'
    confirm: header-in-toolkit
    add: ['${finding}']
    tested: CUDA 12.4 from conda, CUDA 13 from wheels

  - id: hip-device-libraries
    reason: clang does not look for ROCm's device libraries where this installation has them.
    class: failed
    error: 'cannot find ROCm device library;|cannot find ROCm installation'
    confirm: device-libraries
    add: ['--rocm-device-lib-path=${finding}']
    tested: clang 15 with HIP 5.2

  - id: hip-platform-macro
    reason: HIP's headers need their platform named, which only hipcc does by itself.
    class: failed
    error: 'Must define exactly one of __HIP_PLATFORM'
    confirm: hip-platform
    add: ['${finding}']
    tested: gcc 12 with HIP 5.2

  - id: renamed-in-toolkit
    reason: The toolkit has dropped an old name, and the new one means the same.
    class: failed
    error: 'undefined|declared|declaration|type name'
    confirm: renamed
    add: ['${finding}']
    tested: CUDA 13.0
