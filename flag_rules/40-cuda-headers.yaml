# System headers that a toolkit can't parse. An include guard hides a header from code that uses it,
# so each is added only where a probe fails. A probe stops at its first error, so it hides the other clashes.
# Most of a probe's time goes into cuda_runtime.h, so those that do not need it define its guard.
rules:
  - id: mwaitx-guard
    reason: CUDA 7.5 does not know the builtins in gcc 5's mwaitxintrin.h.
    class: failed
    error: 'mwaitxintrin\.h\(\d+\): error'
    when: {compiler: nvcc, language: cuda, version: '<8', host: gcc, host_version: '5'}
    add: [-D_MWAITXINTRIN_H_INCLUDED, -D__STRICT_ANSI__]
    tested: recorded facts only

  - id: force-inlines
    reason: From glibc 2.23, string.h inlines a call to memcpy that CUDA 7.5 has not declared.
    class: refused
    when: {compiler: nvcc, language: cuda, version: '<8', libc: '>=2.23'}
    add: [-D_FORCE_INLINES]
    tested: recorded facts only

  - id: glibc-math-overlay
    reason: glibc declares sinpi, cospi or rsqrt as noexcept, and this toolkit declares them without.
    class: refused
    when:
      compiler: nvcc
      language: cuda
      libc: '>=2.41'
      # On Arm, the errors of math-vector.h come first, and are too many for these to show.
      fails: {code: '#include <math.h>', error: 'exception specification|math-vector\.h'}
    add: [-isystem, '${rules_dir}/overlays/glibc']
    tested: CUDA 12.8 to 13.2 with glibc 2.41 and 2.43

  - id: arm-math-vector-overlay
    reason: From glibc 2.38, math.h on Arm uses vector types that this toolkit does not know.
    class: failed
    error: 'math-vector\.h\(\d+\): error'
    when:
      compiler: nvcc
      language: cuda
      version: '<13'
      libc: '>=2.38'
      fails: {define: __CUDA_RUNTIME_H__, code: '#include <math.h>', error: 'math-vector\.h\(\d+\): error'}
    add: [-isystem, '${rules_dir}/overlays/aarch64']
    tested: CUDA 11.8 on aarch64 with glibc 2.41

  - id: amx-tile-guard
    reason: This toolkit does not know the builtins in gcc's amxtileintrin.h, which immintrin.h includes.
    class: failed
    error: 'amxtileintrin\.h\(\d+\): error'
    when:
      compiler: nvcc
      language: cuda
      version: '>=11, <13'
      host: gcc
      fails:
        define: __CUDA_RUNTIME_H__
        code: |
          #define _IMMINTRIN_H_INCLUDED
          #include <amxtileintrin.h>
        error: 'amxtileintrin\.h\(\d+\): error'
    add: [-D_AMXTILEINTRIN_H_INCLUDED]
    tested: CUDA 12.0 to 12.9 with gcc 12.2, 12.4 and 13.4

  - id: avx512-bf16-guard
    reason: This toolkit can't parse gcc's avx512bf16intrin.h, which immintrin.h includes.
    class: failed
    error: 'avx512bf16(vl)?intrin\.h\(\d+\): error'
    when:
      compiler: nvcc
      language: cuda
      version: '>=11, <13'
      host: gcc
      fails:
        define: __CUDA_RUNTIME_H__
        code: |
          #define _AMXTILEINTRIN_H_INCLUDED
          #ifndef __CUDA_ARCH__
          #include <immintrin.h>
          #endif
        error: 'avx512bf16(vl)?intrin\.h\(\d+\): error'
    add: [-D_AVX512BF16INTRIN_H_INCLUDED, -D_AVX512BF16VLINTRIN_H_INCLUDED]
    tested: CUDA 12.0 to 12.9 with gcc 12.2, 12.4 and 13.4

  - id: avx512-fp16-overlay
    reason: This libcu++ makes _Float16 a macro, which breaks gcc's avx512fp16intrin.h. The overlay sets it aside there.
    class: failed
    error: 'avx512fp16(vl)?intrin\.h\(\d+\): error'
    when:
      compiler: nvcc
      language: cuda
      version: '>=11, <12.2'
      host: gcc
      host_version: '>=12'
      fails:
        code: |
          #include <cuda_fp16.h>
          #include <cuda/std/type_traits>
          #include <immintrin.h>
        error: 'avx512fp16(vl)?intrin\.h\(\d+\): error'
    add: [-isystem, '${rules_dir}/overlays/float16']
    tested: CUDA 12.0 with gcc 12.2 and 12.4

  - id: cccl-include
    reason: CUDA 13 moved Thrust, CUB and libcu++ to include/cccl, which only nvcc adds by itself.
    class: failed
    error: '(thrust|cub|cuda|nv)/\S*(: No such file|. file not found)'
    when: {compiler: [gcc, clang, icpx], language: [c++, cuda]}
    replace: {'re:-(?:I|isystem=)(.*include)/*': ['${0}', -idirafter, '${1}/cccl']}
    where_exists: '${1}/cccl/thrust'
    tested: gcc 12 and clang 15 with CUDA 13.0
