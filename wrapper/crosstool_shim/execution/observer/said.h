/* What Python and CMake print as errors is copied for `shim run`, which leaves their terminal as it is. */
#include <sys/syscall.h>

#define MAX_SAID_BYTES (4 << 20)

/* The copy's path. It is empty in any other program. */
static char said[PATH_MAX];

static void keep_said(const void *data, size_t size) {
  const int error = errno, copy = open(said, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (copy >= 0 && lseek(copy, 0, SEEK_END) > MAX_SAID_BYTES && ftruncate(copy, 0)) size = 0;
  if (copy >= 0) syscall(SYS_write, copy, data, size), close(copy);
  errno = error;
}

EXPORT(ssize_t, write, (int file, const void *data, size_t size)) {
  const ssize_t written = REAL(write)(file, data, size);
  if (*said && file == STDERR_FILENO && written > 0) keep_said(data, (size_t)written);
  return written;
}

EXPORT(size_t, fwrite, (const void *data, size_t size, size_t count, FILE *stream)) {
  if (*said && stream == stderr) keep_said(data, size * count);
  return REAL(fwrite)(data, size, count, stream);
}

static void keep_formatted(FILE *stream, const char *format, va_list values) {
  if (!*said || stream != stderr) return;
  char text[4096];
  va_list copy;
  va_copy(copy, values);
  if (vsnprintf(text, sizeof text, format, copy) > 0) keep_said(text, strlen(text));
  va_end(copy);
}

EXPORT(int, vfprintf, (FILE *stream, const char *format, va_list values)) {
  return keep_formatted(stream, format, values), REAL(vfprintf)(stream, format, values);
}

EXPORT(int, __vfprintf_chk, (FILE *stream, int level, const char *format, va_list values)) {
  return keep_formatted(stream, format, values), REAL(__vfprintf_chk)(stream, level, format, values);
}
