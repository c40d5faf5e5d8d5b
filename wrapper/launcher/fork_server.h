/* Has a call answered by a fork of `shim run`'s Python. driver/fork_server.py is the other side, and has the protocol. */
#include <dirent.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#define MAX_PASSED 200
#define PATIENCE_MS 2000

static volatile sig_atomic_t answerer, last_forwarded = SIGKILL;

static void forward(int number) {
  last_forwarded = number;
  kill(answerer, number);
}

static bool send_all(int server, const void *data, size_t size) {
  for (ssize_t sent; size; data = (const char *)data + sent, size -= (size_t)sent)
    if ((sent = send(server, data, size, MSG_NOSIGNAL)) < 0) return false;
  return true;
}

/* The size in bytes, and then each text with its NUL. */
static bool send_texts(int server, const char *first, char **rest) {
  char *data;
  size_t size;
  FILE *stream = open_memstream(&data, &size);
  if (!stream) return false;
  for (const char *each = first; each; each = *rest++) fwrite(each, strlen(each) + 1, 1, stream);
  return !fclose(stream) && send_all(server, &(uint64_t){size}, sizeof(uint64_t)) && send_all(server, data, size);
}

/* The lifeline, and every descriptor that a program would inherit from us. */
static bool send_descriptors(int server, int lifeline) {
  int numbers[MAX_PASSED] = {lifeline}, count = 1;
  DIR *open_ones = opendir("/proc/self/fd");
  if (!open_ones) return false;
  for (const struct dirent *each; count < MAX_PASSED && (each = readdir(open_ones));)
    if (*each->d_name != '.' && !fcntl(atoi(each->d_name), F_GETFD)) numbers[count++] = atoi(each->d_name);
  closedir(open_ones);
  union { struct cmsghdr head; char room[CMSG_SPACE(sizeof numbers)]; } passed = {
      .head = {.cmsg_len = CMSG_LEN(count * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  memcpy(CMSG_DATA(&passed.head), numbers, count * sizeof(int));
  const struct msghdr message = {.msg_iov = &(struct iovec){numbers, sizeof numbers}, .msg_iovlen = 1,
                                 .msg_control = &passed, .msg_controllen = CMSG_SPACE(count * sizeof(int))};
  return count < MAX_PASSED && sendmsg(server, &message, MSG_NOSIGNAL) == sizeof numbers;
}

/* By a descriptor, since a socket's address must be short. */
static bool reach(int server, const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const struct timeval patience = {PATIENCE_MS / 1000, 0};
  const int file = open(path, O_PATH | O_CLOEXEC);
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
  const bool is_reached = file >= 0 && !setsockopt(server, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) &&
                          !connect(server, (struct sockaddr *)&address, sizeof address);
  close(file);
  return is_reached;
}

/* In steps, so that a spell in which we were stopped too does not count. A server that is silent serves no more. */
static pid_t await_answerer(int server, const char *path) {
  pid_t child = 0;
  for (int waited = 0; waited < PATIENCE_MS; waited += 100)
    if (poll(&(struct pollfd){server, POLLIN, 0}, 1, 100) > 0) return read(server, &child, sizeof child) == sizeof child ? child : 0;
  unlink(path);
  return 0;
}

/* Ends as the fork did, or becomes the program that it names. Returns only if that program can't be run. */
static void follow(int server) {
  char *data, piece[4096];
  size_t size;
  FILE *stream = open_memstream(&data, &size);
  for (ssize_t got; stream && (got = read(server, piece, sizeof piece)) > 0;) fwrite(piece, (size_t)got, 1, stream);
  Reader reply = {NULL, NULL, true};
  if (stream && !fclose(stream)) reply = (Reader){data, data + size, false};
  const int status = (int)number(&reply);
  const Text program = text(&reply), words = text(&reply), variables = text(&reply);
  if (reply.broken || status < 0) setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), die_of(reply.broken ? last_forwarded : -status);
  if (last_forwarded != SIGKILL && program.size) die_of(last_forwarded);
  if (!program.size) _exit(status);
  execvpe(program.data, list_of(words, NULL), list_of(variables, NULL));
}

/* Returns if a new Python must answer. `mask` has the signals that the caller blocked. */
static void ask_fork_server(const char *script, char **argv, const sigset_t *mask) {
  char path[PATH_MAX];
  int lifeline[2];
  const char *journal = getenv("SHIM_RUN_JOURNAL");
  if (!journal || snprintf(path, sizeof path, "%s.socket", journal) >= PATH_MAX || pipe2(lifeline, O_CLOEXEC)) return;
  const int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (reach(server, path) && send_descriptors(server, lifeline[0]) && send_texts(server, script, argv + 1) &&
      send_texts(server, *environ, environ + 1) && (answerer = await_answerer(server, path))) {
    const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t ours;
    for (size_t each = 0; each < sizeof stopping / sizeof *stopping; each++)
      if (!if_ignored(stopping[each])) sigaction(stopping[each], &(struct sigaction){.sa_handler = forward, .sa_flags = SA_RESTART}, NULL);
    sigprocmask(SIG_SETMASK, mask, &ours);
    if (send_all(server, "", 1)) follow(server);
    if (last_forwarded != SIGKILL) die_of(last_forwarded);
    sigprocmask(SIG_SETMASK, &ours, NULL);
  }
  close(server), close(lifeline[0]), close(lifeline[1]);
}
