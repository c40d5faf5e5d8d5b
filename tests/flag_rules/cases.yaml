# An example for each built-in change. test_cases.py runs it on the plain tool, and holds the change's class to that.
#
#   rule:      the change's id
#   command:   the words after `shim`. `nvcc` stands for each release in turn, and {NAME} for a toolchain's folder
#   files:     written first. a.cu, a.hip, a.cpp and the files of test_cases.py are there already
#   before:    plain commands that make its inputs
#   env:       its variables
#   changed:   the words that the change leaves in place of what it matched
#   kept:      for the class `lost`: a file, and text that it holds only if nothing was lost
#   settings:  for the class `setting`: the shim.yaml that asks for it

# The compiler refuses the command.

- rule: nvcc-c-standard
  command: [nvcc, -std=c11, -c, a.c]
  changed: [-Xcompiler, -std=c11]

- rule: nvcc-standard-names
  command: [nvcc, -std=c++1z, -c, a.cu]
  changed: [-std=c++17]

- rule: nvcc-gnu-standard
  command: [nvcc, -std=gnu++17, -c, a.cu]
  changed: [-std=c++17, -Xcompiler, -std=gnu++17]

- rule: nvcc-gnu-standard
  command: [nvcc, -forward-unknown-to-host-compiler, -std=gnu++17, -c, a.cpp]

- rule: nvcc-language-name
  command: [nvcc, -x, cuda, -c, a.cpp]
  changed: [-x, cu]

- rule: nvcc-relocatable-spelling
  command: [nvcc, -fgpu-rdc, -c, a.cu]
  changed: [-rdc=true]

- rule: nvcc-clang-spellings
  command: [nvcc, -nocudalib, -c, a.cu]
  changed: []

- rule: nvcc-ansi
  command: [nvcc, -ansi, -c, a.cpp]
  changed: [-std=c++03]

- rule: nvcc-types-in-every-pass
  command: [nvcc, -funsigned-char, -c, a.cu]

- rule: cuda-arch-spellings
  command: [nvcc, -arch=8.0, -c, a.cu]

- rule: cuda-arch-spellings
  command: [nvcc, --offload-arch=sm_80, -c, a.cu]

- rule: cuda-arch-spellings
  command: [nvcc, -forward-unknown-to-host-compiler, --offload-arch=sm_80, -c, a.cu]

- rule: cuda-lto-archs
  command: [nvcc, -dlto, '-gencode=arch=compute_80,code=lto_80', -dc, a.cu]
  changed: []

- rule: glibc-math-overlay
  command: [nvcc, -ccbin, g++-12, -Xcompiler, '--sysroot={glibc-2.43}', -c, a.cu]

- rule: offload-arch-list
  command: [hipcc, '--offload-arch=gfx906;gfx908', -c, a.hip]

- rule: offload-arch-list
  command: [clang++-15, -nogpulib, -nogpuinc, '--offload-arch=gfx906 gfx908', -x, hip, -c, a.cpp]

- rule: hip-language-name
  command: [hipcc, --offload-arch=gfx906, -x, rocm, -c, a.hip]
  changed: [-x, hip]

- rule: hip-platform
  env: {HIP_PLATFORM: }
  command: [hipcc, --offload-arch=gfx906, -c, a.hip]

- rule: link-input
  before: [[g++, -c, main.cpp]]
  command: [g++, -x, c++, a.cpp, main.o]

- rule: host-flag
  command: [nvcc, -fPIC, -c, a.cpp]
  changed: [-Xcompiler, -fPIC]

- rule: host-flag
  command: [nvcc, -forward-unknown-to-host-compiler, -Os, -c, a.cpp]

- rule: linker-flag
  command: [nvcc, '-Wl,--as-needed', main.cpp]

- rule: nvcc-spelling
  command: [nvcc, -S, a.cpp]

- rule: nvcc-spelling
  command: [hipcc, --offload-arch=gfx906, --define-macro, A=1, -c, a.hip]

- rule: gcc-default
  command: [nvcc, -S, a.cpp]

- rule: host-flag-commas
  command: [nvcc, -Xcompiler, '-Wl,-rpath,/lib', main.cpp]

- rule: fused-words
  command: [nvcc, '-gencode arch=compute_80,code=sm_80', -c, a.cpp]

- rule: linker-input
  before: [[g++, -c, main.cpp, -o, main.lo]]
  command: [nvcc, a.cpp, main.lo]

- rule: nvcc-link
  before: [[ln, -s, '{cuda-12.4}/bin/nvcc', nvcc]]
  command: [./nvcc, -c, a.cu]

- rule: host-compiler
  before: [[mkdir, bin], [ln, -s, '{gcc-13.4}/bin/x86_64-conda-linux-gnu-gcc', bin/gcc]]
  env: {PATH: 'bin:{path}'}
  command: ['{cuda-12.0}/bin/nvcc', -c, a.cu]

- rule: hip-object-after-source
  before: [[g++, -c, a.cpp]]
  env: {SHIM_NO_CACHE: '1'}
  command: [hipcc, --offload-arch=gfx906, a.hip, a.o]

# The compiler would succeed, and lose something.

- rule: nvcc-preprocessor-depfile
  files: {b.cu: '#include "value.h"', value.h: ''}
  command: [nvcc, -forward-unknown-to-host-compiler, '-Wp,-MD,b.d', -c, b.cu]
  kept: [b.d, value.h]

- rule: forwarded-text
  command: [nvcc, -forward-unknown-to-host-compiler, '-Wl,-rpath,$ORIGIN/lib', main.cpp]
  kept: [a.out, $ORIGIN/lib]

- rule: linker-order
  before: [[g++, -c, marked.cpp], [ar, rc, libmarked.a, marked.o]]
  command: [nvcc, main.cpp, -Xlinker, --whole-archive, libmarked.a, -Xlinker, --no-whole-archive]
  kept: [a.out, the marker]

- rule: hipcc-quoting
  command: [hipcc, -c, a.c, -o, a$b.o]
  kept: [a$b.o, ELF]

- rule: xcompiler-list
  command: [hipcc, -Xcompiler=-DTEXT=77, -E, -P, text.c, -o, text.i]
  kept: [text.i, '77']

- rule: one-listing
  files: {b.hip: ""}
  command: [hipcc, --offload-arch=gfx906, -MM, -MF, b.d, b.hip]

- rule: two-passes
  files: {b.cpp: "#ifdef MARKED\nchar text[] = \"the marker\";\n#endif\n"}
  command: [icpx, -fsycl, -fsycl-host-compiler=g++, -DMARKED, -c, b.cpp]
  kept: [b.o, the marker]

- rule: device-link-archs
  before: [[nvcc, -arch=sm_90, -dc, a.cu]]
  command: [nvcc, -dlink, -Xfatbin=-compress=false, a.o, -o, linked.o]
  kept: [linked.o, .text._Z4fillPi]

- rule: hip-archive
  before: [[hipcc, --offload-arch=gfx906, -fgpu-rdc, -c, a.hip], [ar, rcT, libthin.a, a.o]]
  command: [hipcc, --offload-arch=gfx906, -fgpu-rdc, --hip-link, libthin.a]
  kept: [a.out, _Z4fillPi.kd]

- rule: offload-link
  before: [[clang++-15, --offload-arch=gfx906, -nogpulib, -nogpuinc, -fgpu-rdc, --offload-new-driver, -fPIC, -c, b.hip]]
  files: {b.hip: '__attribute__((device)) int value = 1;'}
  command: [clang++-15, -shared, -nogpulib, b.o, -o, b.so]
  kept: [b.so, gfx906]

- rule: sycl-link
  files: {b.cpp: "#include <sycl/queue.hpp>\nint main() { sycl::queue().single_task<class Fill>([] {}); }\n"}
  before: [[icpx, -fsycl, -c, b.cpp]]
  command: [icpx, b.o, -lsycl]
  kept: [a.out, __sycl_register_lib]

# The command may work, so the change waits for its failure.

- rule: cuda-with-rocm-language
  command: [nvcc, -x, cu, -x, hip, -c, a.cpp]

- rule: cuda-with-rocm-archs
  command: [nvcc, -arch=gfx906, -c, a.cu]

- rule: rocm-with-cuda-archs
  command: [hipcc, --offload-arch=sm_80, -c, a.hip]

- rule: cuda-with-rocm-macros
  command: [hipcc, --offload-arch=gfx906, -D__HIP_PLATFORM_AMD__, -D__HIP_PLATFORM_NVIDIA__, -c, a.hip]

- rule: nvcc-standard-in-every-pass
  files: {b.cu: '#include <algorithm>'}
  command: [nvcc, -Xcompiler, -std=c++20, -c, b.cu]

- rule: nvcc-no-pedantic
  command: [nvcc, -Xcompiler, -pedantic-errors, -c, a.cu]

- rule: nvcc-no-host-lto
  files: {b.cu: '__global__ void other() {}'}
  command: [nvcc, -Xcompiler, -flto, a.cu, b.cu]

- rule: cuda-host-lto
  files: {b.cu: '__global__ void other() {}'}
  before: [[nvcc, -Xcompiler, -flto, -c, a.cu, b.cu]]
  command: [nvcc, a.o, b.o]

- rule: system-include-order
  files: {b.cpp: '#include <cstdlib>'}
  command: [g++, -isystem, /usr/include, -c, b.cpp]

- rule: amx-tile-guard
  files: {b.cu: '#include <immintrin.h>'}
  command: ['{cuda-12.4}/bin/nvcc', -ccbin, '{gcc-13.4}/bin/x86_64-conda-linux-gnu-g++', -c, b.cu]

- rule: avx512-bf16-guard
  files: {b.cu: '#include <immintrin.h>'}
  command: ['{cuda-12.2}/bin/nvcc', -ccbin, '{gcc-12.4}/bin/x86_64-conda-linux-gnu-g++', -D_AMXTILEINTRIN_H_INCLUDED, -c, b.cu]

- rule: avx512-fp16-overlay
  files: {b.cu: "#include <cuda_fp16.h>\n#include <cuda/std/type_traits>\n#include <immintrin.h>\n"}
  command: ['{cuda-12.0}/bin/nvcc', -ccbin, g++-12, -c, b.cu]

- rule: cccl-include
  files: {b.cpp: '#include <cuda/std/version>'}
  command: [g++, '-I{cuda-wheel}/nvidia/cu13/include', -c, b.cpp]

- rule: hip-platform
  env: {HIP_PLATFORM: , HCC_AMDGPU_TARGET: gfx906}
  files: {b.cpp: "#include <hip/hip_runtime.h>\n"}
  command: [hipcc, -fno-gpu-flush-denormals-to-zero, -c, b.cpp]

- rule: hip-needless-nvcc-flags
  command: [hipcc, --offload-arch=gfx906, --expt-relaxed-constexpr, -c, a.hip]

- rule: hip-nvcc-spellings
  command: [hipcc, --offload-arch=gfx906, --use_fast_math, -c, a.hip]

- rule: gcc-tuning-flags
  command: [hipcc, --offload-arch=gfx906, -fno-lifetime-dse, -fconserve-stack, -c, a.hip]

- rule: gcc-tuning-flags
  command: [icpx, -fconserve-stack, -c, a.cpp]

- rule: hardening-host-only
  command: [hipcc, --offload-arch=gfx906, -fcf-protection, -c, a.hip]

- rule: library-assertions-host-only
  files: {b.hip: "#include <hip/hip_runtime.h>\n#include <array>\n__global__ void k(std::array<int, 4> *a, int i) { (*a)[i] = 1; }\n"}
  command: [hipcc, --offload-arch=gfx906, -std=c++17, -D_GLIBCXX_ASSERTIONS, -c, b.hip]

- rule: hip-version-in-host-code
  files: {b.c: 'int version = HIP_VERSION;'}
  command: [hipcc, -c, b.c]

- rule: toolkit-header
  files: {b.cpp: '#include <cuda_runtime_api.h>'}
  command: [g++, '-I{cuda-12.4}/include', -c, b.cpp]

- rule: hip-device-libraries
  command: [clang++-15, --offload-arch=gfx906, --rocm-path=/usr, -c, a.hip]

- rule: hip-platform-macro
  files: {b.cpp: '#include <hip/hip_runtime_api.h>'}
  command: [g++, -c, b.cpp]

- rule: renamed-in-toolkit
  files: {b.cu: 'void wait() { cudaThreadSynchronize(); }'}
  command: [nvcc, -c, b.cu]

- rule: gpu-runtime
  before: [[nvcc, -c, a.cu]]
  env: {SHIM_NVCC: nvcc}
  command: [g++, a.o]

- rule: device-link
  before: [[nvcc, -dc, a.cu]]
  env: {SHIM_NVCC: nvcc}
  command: [g++, a.o]

- rule: link-driver
  before: [[hipcc, --offload-arch=gfx906, -fgpu-rdc, -c, a.hip]]
  command: [g++, a.o]

- rule: hip-device-link
  before: [[hipcc, --offload-arch=gfx906, -fgpu-rdc, -c, a.hip]]
  command: [hipcc, --offload-arch=gfx906, a.o]

- rule: toolkit-library
  command: [g++, main.cpp, '-L{cuda-wheel}/nvidia/cu13/lib64', -lcudart]

# The result is the same.

- rule: nvcc-last-standard
  command: [nvcc, -std=c++14, -std=c++17, -c, a.cu]

- rule: nvcc-last-optimisation
  command: [nvcc, -O0, -O2, -c, a.cu]

- rule: nvcc-variables
  env: {NVCC_PREPEND_FLAGS: -DTEXT=1, NVCC_APPEND_FLAGS: -O2}
  command: [nvcc, -c, text.c]

- rule: same-host
  command: [nvcc, -ccbin, gcc, -ccbin, g++, -c, a.cpp]

- rule: compile-apart
  command: [g++, main.cpp, marked.cpp]

- rule: preprocessor-depfile
  command: [gcc, '-Wp,-MD,a.d', -c, a.c]

# A setting asks for it.

- rule: standard-setting
  settings: 'standards: {c++: c++20}'
  command: [g++, -c, a.cpp]
  changed: [-std=c++20]

- rule: native-without-gpu
  settings: 'toolchain: {hip_archs: [gfx906]}'
  command: [hipcc, --offload-arch=native, -c, a.hip]

- rule: cuda-default-archs
  settings: 'toolchain: {cuda_archs: [80]}'
  command: [nvcc, -c, a.cu]

- rule: offload-default-archs
  settings: 'toolchain: {hip_archs: [gfx906]}'
  command: [hipcc, -c, a.hip]
  changed: [--offload-arch=gfx906]

- rule: hip-cxx14
  settings: 'enable: [hip-cxx14]'
  command: [hipcc, --offload-arch=gfx906, -c, a.hip]
  changed: [-std=c++14]

- rule: map-root
  settings: 'cache: {map_paths: true}'
  command: [g++, -c, a.cpp]

- rule: map-lto-working-folder
  settings: 'cache: {map_paths: true}'
  command: [g++, -flto, -c, a.cpp]

- rule: only-archs
  settings: 'toolchain: {only_archs: 86}'
  command: [nvcc, '-gencode=arch=compute_80,code=sm_80', '-gencode=arch=compute_90,code=sm_90', -c, a.cu]
  changed: ['-gencode=arch=compute_80,code=sm_80']

- rule: pinned-host
  settings: 'toolchain: {host_compiler: g++-12}'
  command: [nvcc, -c, a.cpp]

- rule: one-pass
  settings: 'rules: [{id: own, reason: A test., device_only: [-DA]}]'
  command: [hipcc, --offload-arch=gfx906, -DA, -c, a.hip]

- rule: no-device-pass
  settings: 'rules: [{id: own, reason: A test., device_only: [-DA]}]'
  command: [g++, -DA, -c, a.cpp]

# The shim chooses the compiler.

- rule: language
  command: [shim-c++, -x, cuda, -c, a.cpp]

- rule: nvcc-quoting
  command: [shim-c++, '-DA=1,2', -c, a.cu]

- rule: nvcc-only
  command: [shim-c++, --expt-relaxed-constexpr, -c, a.cpp]

- rule: device-only
  command: [shim-c++, --offload-arch=gfx906, -c, a.cpp]

- rule: no-llvm-lto
  command: [shim-c++, --offload-arch=gfx906, -flto, -c, a.hip]

- rule: nvcc-no-host-lto-in-device-link
  before: [[nvcc, -dc, a.cu]]
  command: [shim-c++, -flto, -dlink, a.o, -o, linked.o]

- rule: wrapper-option
  command: [shim-nvcc-wrapper, -pedantic, -c, a.cpp]

- rule: wrapper-default
  env: {NVCC_WRAPPER_DEFAULT_COMPILER: g++-12}
  command: [shim-nvcc-wrapper, -c, a.cpp]
