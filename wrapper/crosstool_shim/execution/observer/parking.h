/* Parks a tool part-way through its input, and resumes a copy of it for each later input that starts the same.
 * execution/warm/ decides when that is sound, and parking.py is the other side.
 *
 * A parked process forks a supervisor for each request, and that forks the worker which goes on reading. */
#include <dirent.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* "OFFSET PATH": the input, and where in it to park. An offset of -1 is never reached. */
#define PARK "SHIM_PARK"
#define IDLE_SECONDS 600
#define TICK_MS 100

enum { JOB = 196, LISTENER = 197, RECORD = 198, STAGE_FOLDER = 199 };
/* The descriptors of a request. The last three come only if the worker is to park again, further on. */
enum { OUT, ERR, FOLDER, CWD, VARIABLES, NEXT_LISTENER, NEXT_RECORD, NEXT_JOB, MAX_PASSED };

static struct {
  Path path;
  int file, others; /* `others`: how many descriptors were open before it */
  long long position, stop;
} input = {.file = -1};

/* Of a folder in /proc/self. With `closing`, it closes each descriptor but the three of a parked process. */
static int count_entries(Path path, bool closing) {
  DIR *folder = REAL(opendir)(path);
  int count = 0;
  for (struct dirent *entry; folder && (entry = readdir(folder)); count++) {
    const int number = *entry->d_name == '.' ? -1 : atoi(entry->d_name);
    if (closing && number != dirfd(folder) && (number < JOB || number > RECORD)) close(number);
  }
  return folder && !closedir(folder) ? count - 2 : -1;
}

static void expect_input(void) {
  const char *told = value_in(environ, PARK);
  if (!told || !strchr(told, ' ')) return;
  input.stop = atoll(told);
  input.path = strchr(told, ' ') + 1;
  input.others = count_entries("/proc/self/fd", false);
}

static void leave(int status) { KERNEL(SYS_exit_group, status, 0, 0, 0); }

/* The letter in a /proc/PID/stat that is open. X if the process is gone. */
static char state_in(int file) {
  char status[256] = "";
  const char *end = pread(file, status, sizeof status - 1, 0) > 0 ? strrchr(status, ')') : NULL;
  return end && end[1] ? end[2] : 'X';
}

static bool is_stopped(pid_t process) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/stat", process);
  const int file = REAL(open)(path, O_RDONLY);
  const char state = state_in(file);
  close(file);
  return state == 'T';
}

/* The worker stops and ends when its caller does. The caller gets its status, peak memory and CPU time. */
static void supervise(pid_t worker, int connection, pid_t caller, const sigset_t *ended) {
  struct rusage usage;
  int status;
  for (bool was_stopped = false; wait4(worker, &status, WNOHANG, &usage) != worker;) {
    if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, 0)) kill(worker, SIGKILL);
    else if (is_stopped(caller) != was_stopped) kill(worker, (was_stopped = !was_stopped) ? SIGSTOP : SIGCONT);
    sigtimedwait(ended, NULL, &(struct timespec){0, TICK_MS * 1000000});
  }
  const struct timeval user = usage.ru_utime, kernel = usage.ru_stime;
  const long long outcome[] = {status, usage.ru_maxrss, (user.tv_sec + kernel.tv_sec) * 1000000LL + user.tv_usec + kernel.tv_usec};
  leave(send(connection, outcome, sizeof outcome, MSG_NOSIGNAL) < 0);
}

/* The file holds them, each ended by a NUL. */
static void take_variables(int file) {
  const long size = lseek(file, 0, SEEK_END);
  char *text = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  char **end = environ = mmap(NULL, (size + 1) * sizeof *end, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (text == MAP_FAILED || end == MAP_FAILED) leave(1);
  for (char *each = text; each < text + size; each += strlen(each) + 1) *end++ = each;
}

/* Returns in the worker, which then has the caller's streams, folders and variables. */
static void answer(int connection, pid_t caller) {
  union { struct cmsghdr header; char room[CMSG_SPACE(MAX_PASSED * sizeof(int))]; } control = {0};
  struct msghdr request = {.msg_iov = &(struct iovec){&(char){0}, 1}, .msg_iovlen = 1,
                           .msg_control = &control, .msg_controllen = sizeof control};
  int passed[MAX_PASSED];
  sigset_t ended, mask;
  close(LISTENER), close(RECORD), close(JOB);
  if (send(connection, "", 1, MSG_NOSIGNAL) != 1) leave(1);
  if (recvmsg(connection, &request, 0) != 1 || control.header.cmsg_len <= CMSG_LEN(VARIABLES * sizeof(int))) leave(1);
  const size_t count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
  memcpy(passed, CMSG_DATA(&control.header), sizeof passed);
  signal(SIGCHLD, SIG_DFL);
  sigemptyset(&ended), sigaddset(&ended, SIGCHLD), sigprocmask(SIG_BLOCK, &ended, &mask);
  const pid_t worker = fork();
  if (worker < 0) leave(1);
  if (!worker) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (dup2(passed[OUT], 1) < 0 || dup2(passed[ERR], 2) < 0 || dup2(passed[FOLDER], STAGE_FOLDER) < 0 || wrap_fchdir(passed[CWD])) leave(1);
    if (count == MAX_PASSED) dup2(passed[NEXT_LISTENER], LISTENER), dup2(passed[NEXT_RECORD], RECORD), dup2(passed[NEXT_JOB], JOB);
    take_variables(passed[VARIABLES]);
  }
  for (size_t each = 0; each < count; each++) close(passed[each]);
  if (worker) supervise(worker, connection, caller, &ended);
  close(connection);
}

/* It lasts until its job ends, or its record is removed or has not been touched for a while. Returns only in a worker. */
static void serve(void) {
  struct stat record;
  signal(SIGCHLD, SIG_IGN);
  while (!KERNEL(SYS_fstat, RECORD, &record, 0, 0) && record.st_nlink && labs(time(NULL) - record.st_mtime) < IDLE_SECONDS) {
    if (strchr("ZX", state_in(JOB))) break;
    if (poll(&(struct pollfd){LISTENER, POLLIN, 0}, 1, TICK_MS) <= 0) continue;
    struct ucred peer;
    const int connection = accept(LISTENER, NULL, NULL);
    const bool is_known = !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (is_known && peer.uid == geteuid() && !fork()) return answer(connection, peer.pid);
    close(connection);
  }
  leave(0);
}

/* A thread, or a file that the tool has open, would not survive a fork. Such a tool just goes on. */
static void park(void) {
  char name[16] = "";
  input.stop = -1;
  if (count_entries("/proc/self/task", false) != 1 || count_entries("/proc/self/fd", false) != input.others + 1) return;
  note_libraries();
  detach_log();
  const pid_t parked = fork();
  if (parked) leave(parked < 0 || dprintf(RECORD, "%d\n", parked) < 0);

  /* It keeps nothing of the build's: no terminal, pipe, lock, token or folder. */
  setsid();
  count_entries("/proc/self/fd", true);
  if (REAL(open)("/dev/null", O_RDWR) || dup(0) < 0 || dup(0) < 0 || REAL(chdir)("/")) leave(1);
  prctl(PR_GET_NAME, name), prctl(PR_SET_NAME, "shim-warm");
  serve();

  prctl(PR_SET_NAME, name);
  has_sought_log = false, loads_noted = 0;
  start(own_count, own_words);
  if ((input.file = wrap_open(input.path, O_RDONLY)) < 0) leave(1);
}

/* The tool asks for more only when it has used all that it got, so its state rests on the bytes before `position`. */
static ssize_t read_input(void *stream, char *buffer, size_t size) {
  (void)stream;
  if (input.position == input.stop) park();
  if (input.position < input.stop && input.position + (long long)size > input.stop) size = input.stop - input.position;
  const ssize_t got = pread(input.file, buffer, size, input.position);
  if (got > 0) input.position += got;
  return got;
}

static int seek_input(void *stream, off64_t *offset, int from) {
  (void)stream;
  *offset += from == SEEK_CUR ? input.position : from == SEEK_END ? lseek(input.file, 0, SEEK_END) : 0;
  if (from == SEEK_END || *offset > input.position) input.stop = -1;
  input.position = *offset;
  return 0;
}

static int close_input(void *stream) { return (void)stream, close(input.file); }

/* Stands in for `stream` if that is the input. A tool that opens it twice may have read ahead, and is not parked. */
static FILE *parkable(FILE *stream) {
  struct stat opened, wanted;
  if (!stream || !input.path || KERNEL(SYS_fstat, fileno(stream), &opened, 0, 0) ||
      KERNEL(SYS_newfstatat, HERE, input.path, &wanted, 0) || opened.st_ino != wanted.st_ino || opened.st_dev != wanted.st_dev)
    return stream;
  if (input.file >= 0) return input.stop = -1, stream;
  input.file = dup(fileno(stream));
  fclose(stream);
  return fopencookie(NULL, "r", (cookie_io_functions_t){read_input, NULL, seek_input, close_input});
}
