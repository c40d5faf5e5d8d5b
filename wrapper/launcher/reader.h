/* Reads what Python wrote in the format of cache/launcher/format.py. Past its end, all is empty and the reader is broken. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INTERCEPTED "SHIM_INTERCEPTED"
#define MAX_BYTES ((size_t)1 << 30)

typedef struct {
  const char *data; /* followed by a NUL */
  size_t size;
} Text;

typedef struct {
  const char *at, *end;
  bool broken;
} Reader;

static const char *take(Reader *reader, size_t size) {
  if (reader->broken || size > (size_t)(reader->end - reader->at)) {
    reader->broken = true;
    return NULL;
  }
  reader->at += size;
  return reader->at - size;
}

static uint64_t number(Reader *reader) {
  uint64_t value = 0;
  const char *bytes = take(reader, sizeof value);
  if (bytes) memcpy(&value, bytes, sizeof value);
  return value;
}

static Text text(Reader *reader) {
  uint64_t size = number(reader);
  const char *data = take(reader, size < MAX_BYTES ? size + 1 : SIZE_MAX);
  if (data && !data[size]) return (Text){data, size};
  reader->broken = true;
  return (Text){"", 0};
}

static bool same(Text one, Text other) { return one.size == other.size && !memcmp(one.data, other.data, one.size); }

/* Of NUL-ended texts. If they are assignments, the variables of `more` that they do not replace follow. */
static char **list_of(Text texts, char **more) {
  size_t filled = 0, count = 0;
  while (more && more[count]) count++;
  char **list = texts.size ? calloc(texts.size + count + 1, sizeof *list) : NULL;
  for (const char *each = texts.data; list && each < texts.data + texts.size; each += strlen(each) + 1) list[filled++] = (char *)each;
  const size_t own = filled;
  for (size_t each = 0; list && each < count; each++) {
    bool is_replaced = !strncmp(more[each], INTERCEPTED "=", sizeof INTERCEPTED);
    for (size_t other = 0; other < own; other++) is_replaced |= !strncmp(more[each], list[other], strcspn(list[other], "=") + 1);
    if (!is_replaced) list[filled++] = more[each];
  }
  return list;
}
