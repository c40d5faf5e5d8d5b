#include <stdio.h>

#include "scale.h"

void report(int block, const char *where, float value) {
  printf("%g, in blocks of %d, on the %s\n", value, block, where);
}
