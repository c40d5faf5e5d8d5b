/* Runs a tool whose result counts only if it succeeds without a word. Otherwise Python runs it again, to show
 * its messages as it would have shown them, and to give advice. */
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
  bool passed;
  int interrupt; /* the signal that ended the trial, or 0 */
  int printed;   /* holds the tool's standard output */
} Trial;

/* We adopt orphans, so each round reaches the next generation. */
static void end_descendants(pid_t child, int number) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
  kill(child, number);
  while (wait(NULL) > 0) {
    FILE *children = fopen(path, "re");
    while (children && fscanf(children, "%d", &child) == 1) kill(child, SIGKILL);
    if (children) fclose(children);
  }
}

static sigset_t awaited_signals(void) {
  const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  struct sigaction inherited;
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (size_t each = 0; each < sizeof stopping / sizeof *stopping; each++)
    if (!sigaction(stopping[each], NULL, &inherited) && inherited.sa_handler != SIG_IGN) sigaddset(&awaited, stopping[each]);
  return awaited;
}

static Trial try_quietly(const char *program, char **argv) {
  Trial trial = {false, 0, memfd_create("stdout", MFD_CLOEXEC)};
  const int said = memfd_create("stderr", MFD_CLOEXEC);
  if (trial.printed <= STDERR_FILENO || said <= STDERR_FILENO) return trial;
  const sigset_t awaited = awaited_signals();
  sigset_t before;
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  posix_spawn_file_actions_t streams;
  posix_spawnattr_t attributes;
  pid_t child;
  int status = -1;
  if (!posix_spawn_file_actions_init(&streams) && !posix_spawnattr_init(&attributes) &&
      !posix_spawn_file_actions_adddup2(&streams, trial.printed, STDOUT_FILENO) &&
      !posix_spawn_file_actions_adddup2(&streams, said, STDERR_FILENO) && !posix_spawnattr_setsigmask(&attributes, &before) &&
      !posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK) &&
      !posix_spawn(&child, program, &streams, &attributes, argv, environ)) {
    while (!trial.interrupt && !waitpid(child, &status, WNOHANG)) {
      const int number = sigwaitinfo(&awaited, NULL);
      if (number > 0 && number != SIGCHLD) end_descendants(child, trial.interrupt = number);
    }
  }
  trial.passed = !status && !lseek(said, 0, SEEK_END);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  sigprocmask(SIG_SETMASK, &before, NULL);
  return trial;
}
