#pragma once

#ifdef __cplusplus
extern "C" {
#endif

int block_size(void);
/* Returns 0 where there is no GPU. */
int scale_on_gpu(float *values, int count, float factor);
void report(int block, const char *where, float value);

#ifdef __cplusplus
}
#endif
