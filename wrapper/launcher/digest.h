/* A variable's value as a record has it, which can't be turned back into a secret. cache/launcher/format.py makes it. */
#include <stdint.h>
#include <string.h>

static void mix(uint32_t *state, int a, int b, int c, int d, const uint32_t *words) {
  static const int turns[] = {16, 12, 8, 7};
  for (int half = 0; half < 2; half++) {
    state[a] += state[b] + words[half], state[d] ^= state[a];
    state[d] = state[d] >> turns[2 * half] | state[d] << (32 - turns[2 * half]);
    state[c] += state[d], state[b] ^= state[c];
    state[b] = state[b] >> turns[2 * half + 1] | state[b] << (32 - turns[2 * half + 1]);
  }
}

/* BLAKE3 of the first `size` bytes of one block, on a little-endian machine. It replaces the block's first half. */
static void hash_block(uint32_t block[16], uint32_t size) {
  static const uint32_t start[] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A, 0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};
  static const int order[] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
  const uint32_t is_whole_input = 1 | 2 | 8;
  uint32_t state[16] = {[14] = size, is_whole_input}, next[16];
  memcpy(state, start, 32), memcpy(state + 8, start, 16);
  for (int round = 0; round < 7; round++) {
    for (int each = 0; each < 4; each++) mix(state, each, 4 + each, 8 + each, 12 + each, block + 2 * each);
    for (int each = 0; each < 4; each++) mix(state, each, 4 + (each + 1) % 4, 8 + (each + 2) % 4, 12 + (each + 3) % 4, block + 8 + 2 * each);
    for (int each = 0; each < 16; each++) next[each] = block[order[each]];
    memcpy(block, next, sizeof next);
  }
  for (int each = 0; each < 8; each++) block[each] = state[each] ^ state[8 + each];
}

static int has_digest(const char *value, const char *digest) {
  uint32_t block[16] = {0};
  for (size_t size = 32; size == 32; value += size) {
    size = strnlen(value, 32);
    memset(block + 8, 0, 32), memcpy(block + 8, value, size);
    hash_block(block, 32 + (uint32_t)size);
  }
  return !memcmp(block, digest, 32);
}
