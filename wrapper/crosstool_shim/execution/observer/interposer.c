/* `shim run` preloads this into a build. Where the build starts a compiler, it starts the shim in front of it.
 *
 * The functions that start programs are wrapped. A compiler that got past them, because its parent is static or libc
 * searched for it, is caught by the constructor. Nothing here allocates, since it also runs after vfork. */
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "next.h"

#define PRELOAD "LD_PRELOAD="
#define MAX_KEPT 64

/* As this process got them. `shim` is NULL where there is nothing to do. */
static const char *shim, *compilers, *journal, *own_path;
static char *settings[MAX_KEPT];
static size_t setting_count;

static const char *base_name(Path path) { return strrchr(path, '/') ? strrchr(path, '/') + 1 : path; }

static size_t count_of(Words words) {
  size_t count = 0;
  while (words && words[count]) count++;
  return count;
}

/* A name of the list, perhaps after a target and before a version, as in x86_64-linux-gnu-g++-12. */
static bool is_compiler(Path path) {
  const char *name = base_name(path), *end = name + strlen(name), *version = end;
  while (version > name && (isdigit((unsigned char)version[-1]) || version[-1] == '.')) version--;
  if (version > name && version < end && version[-1] == '-') end = version - 1;
  const char *start = end;
  while (start > name && start[-1] != '-') start--;
  if (start > name && !strstr(name, "linux") && !strstr(name, "-none-") && !strstr(name, "-elf-") && !strstr(name, "-mingw"))
    return false;
  char word[32];
  return snprintf(word, sizeof word, " %.*s ", (int)(end - start), start) < (int)sizeof word && strstr(compilers, word);
}

static bool is_shim(Path path) { return !strcmp(base_name(path), "shim") || !strncmp(base_name(path), "shim-", 5); }

static bool needs_shim(Path path, Words words) {
  if (!words || !words[0] || strcmp(base_name(path), base_name(words[0]))) return false;
  const bool is_cache = !strcmp(base_name(path), "ccache") || !strcmp(base_name(path), "sccache");
  if (is_cache) return words[1] && is_compiler(words[1]);
  return is_compiler(path) && !(words[1] && !strncmp(words[1], "-cc1", 4));
}

typedef struct {
  Path path;
  Words words;
  bool searches;
  pid_t *child; /* with what follows, for posix_spawn */
  const void *actions, *attributes;
} Launch;

static int run(Launch how, Words variables);

/* `others` is LD_PRELOAD's value. The result is empty if that holds only us. */
static void without_us(const char *others, char *assignment) {
  const char *ours = strstr(others, own_path), *after = ours ? ours + strlen(own_path) : "";
  int before = (int)(ours ? (size_t)(ours - others) : strlen(others));
  if (*after) after++;
  else if (ours && before) before--;
  sprintf(assignment, before || *after ? PRELOAD "%.*s%s" : "", before, others, after);
}

static int launch(Launch how, Words given) {
  /* A daemon may outlive the run. */
  if (!shim || !how.path || access(journal, F_OK)) return run(how, given);
  const bool is_nested = value_in(given, "SHIM_ACTIVE");
  const bool is_ours = !is_nested && strchr(how.path, '/') && needs_shim(how.path, how.words) && !access(how.path, X_OK);
  const char *others = value_in(given, "LD_PRELOAD") ?: "";
  char *variables[count_of(given) + setting_count + 2], **end = variables;
  char preload[sizeof PRELOAD + strlen(own_path) + strlen(others) + 2];

  /* The shim and its tools run without us. Any other child gets us back, even in a cleared environment. */
  if (is_nested || is_ours || is_shim(how.path)) without_us(others, preload);
  else if (strstr(others, own_path)) sprintf(preload, PRELOAD "%s", others);
  else sprintf(preload, PRELOAD "%s%s%s", others, *others ? ":" : "", own_path);
  for (Words each = given; each && *each; each++)
    if (strncmp(*each, PRELOAD, strlen(PRELOAD))) *end++ = *each;
  if (*preload) *end++ = preload;
  for (size_t each = 0; !value_in(given, "SHIM_RUN") && each < setting_count; each++) *end++ = settings[each];
  *end = NULL;
  if (!is_ours) return run(how, variables);

  const size_t count = count_of(how.words);
  const char *words[count + 2];
  memcpy(words + 1, how.words, (count + 1) * sizeof *words);
  words[0] = shim;
  words[1] = how.path;
  how.path = shim;
  how.words = (Words)words;
  return run(how, variables);
}

EXPORT(int, execve, (Path path, Words words, Words given)) { return launch((Launch){.path = path, words}, given); }
EXPORT(int, execvpe, (Path path, Words words, Words given)) { return launch((Launch){.path = path, words, true}, given); }
EXPORT(int, execv, (Path path, Words words)) { return wrap_execve(path, words, environ); }
EXPORT(int, execvp, (Path path, Words words)) { return wrap_execvpe(path, words, environ); }
#define SPAWN(name, searches) \
  EXPORT(int, name, (pid_t * child, Path path, const void *actions, const void *attributes, Words words, Words given)) { \
    pid_t unwanted; \
    return launch((Launch){path, words, searches, child ? child : &unwanted, actions, attributes}, given); \
  }
SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)

static int run(Launch how, Words variables) {
  if (!how.child) return (how.searches ? REAL(execvpe) : REAL(execve))(how.path, how.words, variables);
  return (how.searches ? REAL(posix_spawnp) : REAL(posix_spawn))(how.child, how.path, how.actions, how.attributes, how.words, variables);
}

static int find_own_path(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  if (strstr(base_name(library->dlpi_name), "shim-interposer-")) own_path = library->dlpi_name;
  return own_path != NULL;
}

__attribute__((constructor)) static void start(int count, char **words) {
  const int error = errno;
  Path program = (Path)getauxval(AT_EXECFN);
  dl_iterate_phdr(find_own_path, NULL);
  compilers = value_in(environ, "SHIM_RUN_COMPILERS");
  journal = value_in(environ, "SHIM_RUN_JOURNAL");
  if (own_path && compilers && journal && !value_in(environ, "SHIM_ACTIVE")) shim = value_in(environ, "SHIM_RUN");
  for (char **each = environ; shim && *each && setting_count < MAX_KEPT; each++)
    if (!strncmp(*each, "SHIM_", 5)) settings[setting_count++] = *each;
  /* Before a script, the kernel has put its interpreter and perhaps one word. */
  for (int skipped = 0; shim && program && skipped < 3 && skipped < count; skipped++) {
    const bool is_start = skipped ? !strcmp(words[skipped], program) : !strcmp(base_name(words[0]), base_name(program));
    if (!is_start) continue;
    if (strchr(program, '/') && needs_shim(program, words + skipped) && !access(journal, F_OK))
      launch((Launch){.path = program, words + skipped}, environ);
    break;
  }
  errno = error;
}
