/* libcu++ may have made _Float16 a name for __half. gcc's header needs the built-in type. */
#pragma push_macro("_Float16")
#undef _Float16
#include_next <avx512fp16vlintrin.h>
#pragma pop_macro("_Float16")
