/* `shim run` preloads this into a build, and the shim into a wrapper script. Where that starts a compiler, it starts the
 * shim in front of it. interposition.py sets the variables.
 *
 * The functions that start programs are wrapped. A compiler that got past them, because its parent is static, is caught
 * by the constructor. Nothing here allocates, since it also runs after vfork. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <ctype.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "launch.h"
#include "loadable.h"
#include "said.h"

#define PRELOAD "LD_PRELOAD="
#define INTERCEPTED "SHIM_INTERCEPTED="
#define MAX_KEPT 64

/* As this process got them. `shim` is NULL where there is nothing to do. */
static const char *shim, *compilers, *journal, *wrappers, *witness, *own_path;
static char *settings[MAX_KEPT];
static size_t setting_count;

/* In a list that has `separator` between its items. */
static bool is_listed(const char *list, char separator, const char *item, size_t size) {
  for (const char *end; list && *list; list = *end ? end + 1 : end)
    if ((size_t)((end = strchrnul(list, separator)) - list) == size && !strncmp(list, item, size)) return true;
  return false;
}

static bool is_shim(Path path) { return !strcmp(base_name(path), "shim") || !strncmp(base_name(path), "shim-", 5); }

/* A name of the list, perhaps after a target and before a version, as in x86_64-linux-gnu-g++-12. A program that only has
 * such a name is run as it is. */
static bool is_compiler(Path path) {
  const char *name = base_name(path), *end = name + strlen(name), *version = end;
  while (version > name && (isdigit((unsigned char)version[-1]) || version[-1] == '.')) version--;
  if (version > name && version < end && version[-1] == '-') end = version - 1;
  const char *start = end;
  while (start > name && start[-1] != '-') start--;
  return end > start && !is_shim(path) && is_listed(compilers, ' ', start, end - start);
}

static bool needs_shim(Path path, Words words) {
  if (!words || !words[0] || strcmp(base_name(path), base_name(words[0]))) return false;
  if (is_listed(wrappers, ':', path, strlen(path))) return false; /* The shim has started it. */
  const bool is_cache = !strcmp(base_name(path), "ccache") || !strcmp(base_name(path), "sccache");
  if (is_cache) return words[1] && is_compiler(words[1]);
  return is_compiler(path) && !(words[1] && !strncmp(words[1], "-cc1", 4));
}

/* `others` is LD_PRELOAD's value. The result is empty if that holds only us. */
static void without_us(const char *others, char *assignment) {
  const char *ours = strstr(others, own_path), *after = ours ? ours + strlen(own_path) : "";
  int before = (int)(ours ? (size_t)(ours - others) : strlen(others));
  if (*after) after++;
  else if (ours && before) before--;
  sprintf(assignment, before || *after ? PRELOAD "%.*s%s" : "", before, others, after);
}

/* The file that execvp would start. */
static Path search(Path name, char *found) {
  for (const char *at = value_in(environ, "PATH") ?: "/bin:/usr/bin", *end;; at = end + 1) {
    end = strchrnul(at, ':');
    snprintf(found, PATH_MAX, "%.*s%s/%s", (int)(end - at), at, end > at ? "" : ".", name);
    if (!access(found, X_OK) && S_ISREG(mode_of(found))) return found;
    if (!*end) return name;
  }
}

/* A build tool that is given a -j of its own leaves make's jobserver. So the one that `shim run` gave out is withdrawn. */
static bool overrides_jobserver(const char *variable, Words given) {
  const char *jobs = value_in(given, "SHIM_RUN_JOBS"), *flags = jobs ? value_in(given, "MAKEFLAGS") : NULL, *end = strchrnul(variable, '=');
  return flags && strstr(flags, "--jobserver") && *end && !strcmp(end + 1, jobs) &&
         is_listed("SHIM_RUN_JOBS MAX_JOBS CMAKE_BUILD_PARALLEL_LEVEL NPY_NUM_BUILD_JOBS", ' ', variable, end - variable);
}

static bool is_nested(Words variables) {
  const char *active = value_in(variables, "SHIM_ACTIVE") ?: "";
  return active[strspn(active, ":")];
}

/* A daemon may outlive the run, and a build may change its root. */
static bool is_in_reach(void) { return !(journal && access(journal, F_OK)) && !access(own_path, R_OK) && !access(shim, X_OK); }

static int launch(Launch how, Words given) {
  if (!shim || !how.path) return run(how, given);
  char found[PATH_MAX];
  const int error = errno;
  Path program = how.searches && !strchr(how.path, '/') ? search(how.path, found) : how.path;
  const bool is_on = !is_nested(given) && is_in_reach();
  const bool is_ours = is_on && strchr(program, '/') && needs_shim(program, how.words) && !access(program, X_OK);
  /* The shim and its tools run without us, and so does a program that we would disturb. ldd sets that variable. */
  const bool stays = is_on && !is_ours && !is_shim(program) && !value_in(given, "LD_TRACE_LOADED_OBJECTS") && is_loadable(program, true);
  const char *others = value_in(given, "LD_PRELOAD") ?: "";
  char *variables[count_of(given) + setting_count + 3], **end = variables;
  char preload[sizeof PRELOAD + strlen(own_path) + strlen(others) + 2];
  char called[sizeof INTERCEPTED + (is_ours ? strlen(how.words[0]) : 0)];

  if (!stays) without_us(others, preload);
  else if (strstr(others, own_path)) sprintf(preload, PRELOAD "%s", others);
  else sprintf(preload, PRELOAD "%s%s%s", others, *others ? ":" : "", own_path);
  for (Words each = given; each && *each; each++)
    if (!IS_PREFIX(PRELOAD, *each) && !IS_PREFIX(INTERCEPTED, *each) && !overrides_jobserver(*each, given)) *end++ = *each;
  if (*preload) *end++ = preload;
  /* A cleared environment gets our settings back, apart from those that the build has set itself. */
  const bool is_for_shim = is_on && (is_ours || is_shim(program)), is_cleared = !value_in(given, "SHIM_PROGRAM");
  for (size_t each = 0; is_cleared && (stays || is_for_shim) && each < setting_count; each++) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(settings[each], "="), settings[each]);
    if (!value_in(given, name)) *end++ = settings[each];
  }
  if (is_ours) sprintf(*end++ = called, INTERCEPTED "%s", how.words[0]);
  *end = NULL;
  if (is_for_shim && witness) close(open(witness, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  errno = error;
  if (!is_ours) return run(how, variables);

  const size_t count = count_of(how.words);
  const char *words[count + 2];
  memcpy(words + 1, how.words, (count + 1) * sizeof *words);
  words[0] = shim;
  words[1] = program;
  how.path = shim;
  how.words = (Words)words;
  return run(how, variables);
}

EXPORT(int, shim_can_preload, (Path program)) { return is_loadable(program, true); }

const char *gnu_get_libc_version(void) __attribute__((weak));

static int find_own_path(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  if (strstr(base_name(library->dlpi_name), "shim-interposer-")) own_path = library->dlpi_name;
  return own_path != NULL;
}

__attribute__((constructor)) static void start(int count, char **words) {
  const int error = errno;
  Path program = (Path)getauxval(AT_EXECFN);
  dl_iterate_phdr(find_own_path, NULL);
  compilers = value_in(environ, "SHIM_COMPILERS");
  journal = value_in(environ, "SHIM_RUN_JOURNAL");
  wrappers = value_in(environ, "SHIM_WRAPPERS");
  witness = value_in(environ, "SHIM_WITNESS");
  const char *kept = value_in(environ, "SHIM_KEPT");
  if (own_path && compilers && !is_nested(environ)) shim = value_in(environ, "SHIM_PROGRAM");
  for (char **each = environ; shim && *each && setting_count < MAX_KEPT; each++)
    if (IS_PREFIX("SHIM_", *each) && is_listed(kept, ' ', *each, strcspn(*each, "="))) settings[setting_count++] = *each;
  if (!gnu_get_libc_version) count = 0; /* Only glibc gives a constructor the program's words. */
  (void)REAL(write); /* A signal handler may be the first to call it. */
  const bool is_heard = count && journal && (IS_PREFIX("python", base_name(words[0])) || !strcmp(base_name(words[0]), "cmake"));
  if (is_heard) snprintf(said, sizeof said, "%s.said", journal);
  /* Before a script, the kernel has put its interpreter and perhaps one word. */
  for (int skipped = 0; shim && program && skipped < 3 && skipped < count; skipped++) {
    const bool is_start = skipped ? !strcmp(words[skipped], program) : !strcmp(base_name(words[0]), base_name(program));
    if (!is_start) continue;
    if (strchr(program, '/') && needs_shim(program, words + skipped) && is_in_reach())
      launch((Launch){.path = program, words + skipped}, environ);
    break;
  }
  errno = error;
}
