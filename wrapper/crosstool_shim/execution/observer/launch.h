/* What the preloaded libraries share: every way to start a program by its name comes to one function, `launch`. */
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <unistd.h>

#include "next.h"

typedef int Spawn(int *child, Path path, const void *actions, const void *attributes, Words words, Words variables);

typedef struct {
  Path path;
  Words words;
  bool searches;
  Spawn *spawn; /* with what follows, if a new process is wanted */
  int *child;
  const void *actions, *attributes;
} Launch;

/* Each library has its own, which ends in `run`. */
static int launch(Launch how, Words given);

EXPORT(int, execve, (Path path, Words words, Words given)) { return launch((Launch){.path = path, words}, given); }
EXPORT(int, execvpe, (Path path, Words words, Words given)) { return launch((Launch){.path = path, words, true}, given); }
EXPORT(int, execv, (Path path, Words words)) { return wrap_execve(path, words, environ); }
EXPORT(int, execvp, (Path path, Words words)) { return wrap_execvpe(path, words, environ); }

#define EXECL(name, run, variables) \
  EXPORT(int, name, (Path program, char *first, ...)) { \
    va_list rest; \
    size_t count = 1; \
    va_start(rest, first); \
    while (first && va_arg(rest, char *)) count++; \
    va_end(rest); \
    char *words[count + 1]; \
    words[0] = first; \
    va_start(rest, first); \
    for (size_t each = 1; first && each <= count; each++) words[each] = va_arg(rest, char *); \
    Words given = variables; \
    va_end(rest); \
    return run(program, words, given); \
  }
EXECL(execl, wrap_execve, environ)
EXECL(execlp, wrap_execvpe, environ)
EXECL(execle, wrap_execve, va_arg(rest, Words))

#define SPAWN(name, searches) \
  EXPORT(int, name, (int *child, Path path, const void *actions, const void *attributes, Words words, Words given)) { \
    return REAL(name) ? launch((Launch){path, words, searches, REAL(name), child, actions, attributes}, given) : ENOSYS; \
  }
SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)
SPAWN(pidfd_spawn, false)
SPAWN(pidfd_spawnp, true)

static int run(Launch how, Words variables) {
  if (how.spawn) return how.spawn(how.child, how.path, how.actions, how.attributes, how.words, variables);
  return (how.searches ? REAL(execvpe) : REAL(execve))(how.path, how.words, variables);
}

static size_t count_of(Words words) {
  size_t count = 0;
  while (words && words[count]) count++;
  return count;
}
