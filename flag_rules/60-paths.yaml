# What the `cache.map_paths` setting does. These come first on the command line, so a project's own maps win.
rules:
  - id: map-root
    reason: With the root's path out of the object, another checkout can share it.
    when: {map_paths: true, phase: [compile, preprocess], compiler: [gcc, clang, nvcc, hipcc, icpx]}
    prepend: ['-ffile-prefix-map=${root}=.']
    tested: gcc 12, clang 15, CUDA 13.0, HIP 5.2, icpx 2025.3

  - id: map-build-folder
    reason: The build folder lies outside the root, and debug information names it too.
    when: {map_paths: true, phase: [compile, preprocess], compiler: [gcc, clang, nvcc, hipcc, icpx]}
    prepend: ['-ffile-prefix-map=${build_dir}=.']
    tested: gcc 12
