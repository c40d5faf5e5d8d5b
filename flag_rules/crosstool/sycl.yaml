# What XLA's SYCL wrapper supplies. Defaults come first on the command line, so the build's own flags win.
rules:
  - id: crosstool-sycl-defaults
    reason: XLA's BUILD files rely on the wrapper to add these. icpx has fast math on by default.
    class: translation
    when: {compiler: icpx, language: sycl, flags: [-sycl_compile]}
    prepend: [-fsycl, -fPIC, -fno-fast-math, -fexceptions, -DDNNL_GRAPH_WITH_SYCL=1]
    tested: icpx 2025.3

  - id: crosstool-sycl-standard
    reason: The wrapper compiles SYCL as C++17.
    class: translation
    when: {compiler: icpx, language: sycl, no_flag: [-std]}
    prepend: [-std=c++17]
    tested: icpx 2025.3
