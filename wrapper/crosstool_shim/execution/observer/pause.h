/* Pauses a tool once it has closed a certain file, so that the shim can read all that it has written so far.
 * execution/stages/runs.py is the other side. */

/* "SUFFIX VERDICT": how that file's name ends, and the file that the shim writes when it has decided. */
#define PAUSE "SHIM_PAUSE"

static int closed_last = -1;

static void expect_pause(Path path, int file) {
  const char *told = value_in(environ, PAUSE), *end = told ? strchr(told, ' ') : NULL;
  const size_t size = end ? strlen(path) : 0;
  if (size && size >= (size_t)(end - told) && !strncmp(path + size - (end - told), told, end - told)) closed_last = file;
}

/* An empty verdict ends the tool. So does the shim's death, which closes the pipe that is our output. */
static void await_verdict(void) {
  Path verdict = strchr(value_in(environ, PAUSE), ' ') + 1;
  struct stat status = {0};
  fflush(NULL);
  note_libraries();
  dprintf(STDOUT_FILENO, "shim: paused after %ld us\n", (long)clock());
  while (KERNEL(SYS_newfstatat, HERE, verdict, &status, 0) && poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 1) <= 0) continue;
  if (!status.st_size) leave(0);
}

static int closed(bool is_last, int result) {
  if (is_last) closed_last = -1, await_verdict();
  return result;
}

EXPORT(int, fclose, (FILE *stream)) {
  const bool is_last = closed_last >= 0 && fileno(stream) == closed_last;
  return closed(is_last, REAL(fclose)(stream));
}
EXPORT(int, close, (int file)) { return closed(file >= 0 && file == closed_last, REAL(close)(file)); }
