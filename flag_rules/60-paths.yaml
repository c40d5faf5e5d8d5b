# What `cache.map_paths` and `shim run` do to paths. These come first on the command line, so a project's own maps win.
rules:
  - id: map-installer-folders
    reason: The installer gave these folders random names and will delete them. With stable names the next build can share the object.
    class: setting
    when: {phase: [compile, preprocess], compiler: [gcc, clang, nvcc, hipcc, icpx]}
    prepend: ['${stable_maps}']
    tested: gcc 12, clang 15, CUDA 13.0

  - id: map-root
    reason: With the root's path out of the object, another checkout can share it.
    class: setting
    when: {map_paths: true, phase: [compile, preprocess], compiler: [gcc, clang, nvcc, hipcc, icpx]}
    prepend: ['-ffile-prefix-map=${root}=.']
    tested: gcc 12, clang 15, CUDA 13.0, HIP 5.2, icpx 2025.3

  - id: map-build-folder
    reason: The build folder lies outside the root, and debug information names it too.
    class: setting
    when: {map_paths: true, phase: [compile, preprocess], compiler: [gcc, clang, nvcc, hipcc, icpx]}
    prepend: ['-ffile-prefix-map=${build_dir}=.']
    tested: gcc 12

  - id: map-lto-working-folder
    reason: gcc's LTO sections hold the working folder, whatever the prefix map.
    class: setting
    when: {map_paths: true, phase: compile, compiler: gcc, flags: ['re:-flto(=.*)?']}
    unless: {phase: link}
    set_env: {PWD: /proc/self/cwd}
    prepend: ['-fdebug-prefix-map=/proc/self/cwd=${working_folder}']
    tested: gcc 12
