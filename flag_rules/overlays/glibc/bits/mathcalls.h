/* glibc and the CUDA toolkit both declare these functions, and disagree on noexcept.
   glibc's declarations get other names here, so the toolkit's stand; calls still reach glibc's code.
   glibc includes this file once for each floating type, so it has no guard. */
#define sinpi(parameter) __glibc_declares_sinpi(parameter)
#define sinpif(parameter) __glibc_declares_sinpif(parameter)
#define cospi(parameter) __glibc_declares_cospi(parameter)
#define cospif(parameter) __glibc_declares_cospif(parameter)
#define rsqrt(parameter) __glibc_declares_rsqrt(parameter)
#define rsqrtf(parameter) __glibc_declares_rsqrtf(parameter)

#include_next <bits/mathcalls.h>

#undef sinpi
#undef sinpif
#undef cospi
#undef cospif
#undef rsqrt
#undef rsqrtf
