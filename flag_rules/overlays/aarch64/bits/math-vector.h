/* glibc's own declares the vector forms of math functions with Arm's built-in types, which this toolkit lacks.
   Here there are none, as before glibc 2.38. Only -ffast-math would have used them. */
#include <bits/libm-simd-decl-stubs.h>
