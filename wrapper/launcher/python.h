/* Starts the shim's Python so that nothing meant for the build's own Python, or for the compiler, disturbs it.
 * util/environment.py and util/signals.py give it all back before a tool starts. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PYTHON_PROGRAM "shim-python"

/* pip's build isolation hides every installed package through these. */
static void hide_python_variables(void) {
  for (char **each = environ, *hidden; *each; each++)
    if (!strncmp(*each, "PYTHON", 6) && asprintf(&hidden, "SHIM_HIDDEN_%s", *each) > 0) *each = hidden;
  /* Where Python keeps its bytecode changes nothing else. PYTHONDONTWRITEBYTECODE stays hidden: uv installs no
   * bytecode, and each miss would compile the shim anew. */
  if (getenv("SHIM_HIDDEN_PYTHONPYCACHEPREFIX")) setenv("PYTHONPYCACHEPREFIX", getenv("SHIM_HIDDEN_PYTHONPYCACHEPREFIX"), 1);
  setenv("PYTHONCOERCECLOCALE", "0", 1);
  setenv("SHIM_HIDING", "1", 1);
}

static int if_ignored(int number) {
  struct sigaction inherited;
  return !sigaction(number, NULL, &inherited) && inherited.sa_handler == SIG_IGN ? number : 0;
}

/* Python ignores two signals whatever the caller did, and prints a traceback for an interrupt while it starts. */
static sigset_t tell_of_signals(void) {
  sigset_t interrupt, before;
  char told[32];
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  sigprocmask(SIG_BLOCK, &interrupt, &before);
  snprintf(told, sizeof told, "%d %d %d", if_ignored(SIGPIPE), if_ignored(SIGXFSZ), sigismember(&before, SIGINT) ? 0 : -SIGINT);
  setenv("SHIM_SIGNALS", told, 1);
  return before;
}

#include "fork_server.h"

/* The kernel can't follow a `#!` line whose path is very long or has a space. */
static void run_by_first_line(char *script, char **argv) {
  char line[PATH_MAX + 3] = "";
  size_t count = 0;
  FILE *file = fopen(script, "re");
  if (!file || !fgets(line, sizeof line, file) || strncmp(line, "#!", 2)) return;
  line[strcspn(line, "\n")] = 0;
  while (argv[count]) count++;
  char **words = calloc(count + 2, sizeof *words);
  if (!words) return;
  memcpy(words + 1, argv, count * sizeof *words);
  words[0] = line + 2;
  words[1] = script;
  execv(words[0], words);
}

/* Returns only if it can't, with the path that it tried. */
static const char *start_python(const char *self, char **argv) {
  static char script[PATH_MAX + sizeof PYTHON_PROGRAM];
  const char *slash = strrchr(self, '/');
  snprintf(script, sizeof script, "%.*s" PYTHON_PROGRAM, slash ? (int)(slash - self) + 1 : 0, self);
  hide_python_variables();
  const sigset_t blocked = tell_of_signals();
  ask_fork_server(script, argv, &blocked);
  if (slash) execv(script, argv), run_by_first_line(script, argv);
  if (!slash || errno == ENOENT) execvp(PYTHON_PROGRAM, argv);
  return script;
}
