/* Runs a tool as util/process.py would: its messages are shown as they come and kept for advice, and an
 * interrupt ends all that it started. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE_MS 2000
#define MAX_KEPT_BYTES (16 << 20)

typedef struct {
  bool started;
  int status;    /* negative: killed by that signal */
  int interrupt; /* the signal that we were sent, or 0 */
  int said;      /* a file that holds the tool's standard error */
} Ending;

static bool write_all(int file, const char *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t written = write(file, data + done, size - done);
    if (written >= 0) done += (size_t)written;
    else if (errno == EAGAIN) poll(&(struct pollfd){file, POLLOUT, 0}, 1, -1);
    else if (errno != EINTR) return false;
  }
  return true;
}

/* We adopt orphans, so each round reaches the next generation. */
static void end_descendants(pid_t child, int number) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
  kill(child, number);
  for (int waited = 0; waitpid(-1, NULL, WNOHANG) >= 0 && waited < 2 * GRACE_MS; waited += 10) {
    usleep(10000);
    FILE *children = fopen(path, "re");
    for (pid_t each; children && fscanf(children, "%d", &each) == 1;)
      if (waited >= GRACE_MS) kill(each, SIGKILL);
      else if (each != child) kill(each, number);
    if (children) fclose(children);
  }
}

static sigset_t awaited_signals(void) {
  const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
  struct sigaction inherited;
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (size_t each = 0; each < sizeof stopping / sizeof *stopping; each++)
    if (!sigaction(stopping[each], NULL, &inherited) && inherited.sa_handler != SIG_IGN) sigaddset(&awaited, stopping[each]);
  return awaited;
}

/* If we are killed, so is the tool, as if it had been run in our place. */
static bool start(pid_t *child, const char *program, char **argv, char **variables, int messages, const sigset_t *mask) {
  volatile bool failed = false;
  const pid_t parent = getpid(), started = vfork();
  if (!started) {
    if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent && dup2(messages, STDERR_FILENO) >= 0 &&
        !sigprocmask(SIG_SETMASK, mask, NULL))
      execve(program, argv, variables);
    failed = true;
    _exit(127);
  }
  if (failed) waitpid(started, NULL, 0);
  *child = started;
  return started > 0 && !failed;
}

/* Until the tool has ended and its messages are out. A daemon that it started may hold the pipe for longer. */
static void attend(Ending *ending, pid_t child, int messages, int signals) {
  static char piece[1 << 16];
  struct pollfd sources[] = {{signals, POLLIN, 0}, {messages, POLLIN, 0}};
  struct signalfd_siginfo signal;
  for (int running = true, status, ready; (ready = poll(sources, 2, running ? -1 : 0));) {
    if (ready < 0) continue;
    if (sources[0].revents && read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD) {
      ending->interrupt = (int)signal.ssi_signo;
      if (running) end_descendants(child, ending->interrupt);
      return;
    }
    if (running && waitpid(child, &status, WNOHANG) == child) {
      running = false;
      ending->status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    }
    const ssize_t size = sources[1].revents ? read(messages, piece, sizeof piece) : -1;
    if (!size) sources[1].fd = -1;
    if (size <= 0) continue;
    write_all(STDERR_FILENO, piece, (size_t)size);
    if (lseek(ending->said, 0, SEEK_CUR) < MAX_KEPT_BYTES) write_all(ending->said, piece, (size_t)size);
  }
}

static Ending supervise(const char *program, char **argv, char **variables) {
  Ending ending = {.said = memfd_create("said", MFD_CLOEXEC)};
  const sigset_t awaited = awaited_signals();
  const int signals = signalfd(-1, &awaited, SFD_CLOEXEC);
  int messages[2];
  if (ending.said <= STDERR_FILENO || signals < 0 || pipe2(messages, O_CLOEXEC)) return ending;
  sigset_t before;
  pid_t child;
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  ending.started = start(&child, program, argv, variables, messages[1], &before);
  close(messages[1]);
  if (ending.started) attend(&ending, child, messages[0], signals);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  if (!ending.interrupt) sigprocmask(SIG_SETMASK, &before, NULL);
  return ending;
}

static void die_of(int number) {
  sigset_t none;
  sigemptyset(&none);
  signal(number, SIG_DFL);
  raise(number);
  sigprocmask(SIG_SETMASK, &none, NULL);
  _exit(128 + number);
}
