# What TensorFlow's CUDA wrapper supplies. Defaults come first on the command line, so the build's own flags win.
rules:
  - id: crosstool-cuda-defaults
    reason: TensorFlow's and XLA's BUILD files rely on the wrapper to add these.
    class: translation
    when: {compiler: nvcc, language: cuda}
    prepend: [-D_FORCE_INLINES, -fPIC, -I., -allow-unsupported-compiler, --expt-extended-lambda, --expt-relaxed-constexpr]
    tested: CUDA 13.0

  - id: crosstool-cuda-standard
    reason: The wrapper compiles CUDA as C++17.
    class: translation
    when: {compiler: nvcc, language: cuda, no_flag: [-std]}
    prepend: [-std=c++17]
    tested: CUDA 13.0

  - id: crosstool-cuda-13-visibility
    reason: CUDA 13 hides kernels from other libraries, and XLA launches them from there.
    class: translation
    when: {compiler: nvcc, language: cuda, version: '>=13', no_flag: [--device-entity-has-hidden-visibility]}
    prepend: [--device-entity-has-hidden-visibility=false]
    tested: CUDA 13.0

  - id: crosstool-cuda-13-template-stubs
    reason: CUDA 13 keeps a kernel template to its own file, and XLA instantiates them in others.
    class: translation
    when: {compiler: nvcc, language: cuda, version: '>=13', no_flag: [-static-global-template-stub]}
    prepend: [-static-global-template-stub=false]
    tested: CUDA 13.0
