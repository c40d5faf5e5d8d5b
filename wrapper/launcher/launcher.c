/* Replays a call that Python has answered before, or hands it over to Python.
 *
 * It knows no compiler and decides nothing. A record lists what must still hold and what to put in place;
 * cache/launcher/format.py describes it. Any doubt, before anything is printed, ends in a hand-over. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "digest.h"
#include "reader.h"
#include "supervise.h"
#include "python.h"

#define FORMAT "v1"
#define SEAL_BYTES 24
#define MAX_SEARCHED_BYTES (8 << 20) /* Python is quicker with more. */
#define MAX_ACTIONS 64
#define COUNTERS 3
#define MAX_ANCESTORS 32

typedef struct {
  char kind;
  Text first, second;
  Text output, claims, lock_folder, lock_text, scopes; /* of a run */
  Text assignments;                                    /* of a hand-over */
} Action;

/* Files. The process is short-lived, so memory is seldom freed. */

enum Wanted { ANY_FILE, NO_LINK, OUR_OWN };

static bool read_file(const char *path, enum Wanted wanted, Text *content) {
  int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | (wanted == ANY_FILE ? 0 : O_NOFOLLOW));
  if (file < 0) return false;
  struct stat status;
  char *data = NULL;
  ssize_t size = -1;
  if (!fstat(file, &status) && S_ISREG(status.st_mode) && (size_t)status.st_size < MAX_BYTES &&
      (wanted != OUR_OWN || status.st_uid == geteuid())) {
    size_t room = status.st_size ? (size_t)status.st_size : 256; /* /proc gives no sizes. */
    if ((data = malloc(room + 1))) size = read(file, data, room);
  }
  close(file);
  if (size < 0) return false;
  data[size] = 0;
  *content = (Text){data, (size_t)size};
  return true;
}

/* A file of the cache: a seal, then a Zstandard frame, whose own checksum the library verifies. */
static bool unpack(Text sealed, Text *content) {
  static unsigned long long (*content_size)(const void *, size_t);
  static size_t (*decompress)(void *, size_t, const void *, size_t);
  if (!decompress) {
    void *library = dlopen("libzstd.so.1", RTLD_LAZY);
    if (!library || !(*(void **)&content_size = dlsym(library, "ZSTD_getFrameContentSize")) ||
        !(*(void **)&decompress = dlsym(library, "ZSTD_decompress")))
      return false;
  }
  const size_t descriptor_at = SEAL_BYTES + 4, has_checksum = 4;
  if (sealed.size <= descriptor_at || !(sealed.data[descriptor_at] & has_checksum)) return false;
  unsigned long long size = content_size(sealed.data + SEAL_BYTES, sealed.size - SEAL_BYTES);
  char *data = size < MAX_BYTES ? malloc(size + 1) : NULL;
  if (!data || decompress(data, size, sealed.data + SEAL_BYTES, sealed.size - SEAL_BYTES) != size) return false;
  data[size] = 0;
  *content = (Text){data, size};
  return true;
}

static bool write_text(int file, Text content) { return write_all(file, content.data, content.size); }

/* In one step. A file with no name leaves nothing behind if we are killed while writing it. */
static bool put_in_place(const char *path, Text content, mode_t mode) {
  const char *slash = strrchr(path, '/');
  const int length = slash ? (int)(slash - path) + 1 : 0;
  char folder[PATH_MAX], temporary[PATH_MAX], unnamed[32];
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (snprintf(folder, sizeof folder, "%.*s.", length, path) >= PATH_MAX ||
      snprintf(temporary, sizeof temporary, "%sshim-%x-%lx.tmp", folder, getpid(), now.tv_nsec) >= PATH_MAX)
    return false;
  int file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", file);
  bool written = file >= 0 && write_text(file, content) && !linkat(AT_FDCWD, unnamed, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW);
  if (!written) {
    if (file >= 0) close(file);
    if ((file = open(temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode)) < 0) return false;
    written = write_text(file, content);
  }
  if (!close(file) && written && !rename(temporary, path)) return true;
  unlink(temporary);
  return false;
}

static void mark_used(const char *path) {
  struct timespec now[2];
  clock_gettime(CLOCK_REALTIME, now);
  now[1] = now[0];
  if (utimensat(AT_FDCWD, path, now, 0)) utimensat(AT_FDCWD, path, NULL, 0);
}

/* As cache/local/tally.py does: without flock, the lock is a folder, and one that stays too long is taken over. */
static bool lock(int file, const char *path, char *folder) {
  for (int attempt = 0; attempt < 500; attempt++, usleep(1000)) {
    if (!flock(file, LOCK_EX | LOCK_NB)) return true;
    if (errno == EWOULDBLOCK) continue;
    if (snprintf(folder, PATH_MAX, "%s.lock", path) >= PATH_MAX || !mkdir(folder, 0777) || errno != EEXIST) break;
  }
  return *folder; /* The holder may have been stopped, and a count is not worth waiting for. */
}

/* The counters, then a check word. A damaged file starts again from zero. */
static void count(const char *path, Text amounts) {
  uint64_t totals[COUNTERS + 1], added[COUNTERS], sum = 1;
  int file = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0 || amounts.size != sizeof added) return;
  memcpy(added, amounts.data, sizeof added);
  char folder[PATH_MAX] = "";
  if (!lock(file, path, folder)) return;
  if (pread(file, totals, sizeof totals, 0) != sizeof totals) memset(totals, 0, sizeof totals);
  for (int each = 0; each < COUNTERS; each++) sum += totals[each];
  if (sum != totals[COUNTERS]) memset(totals, 0, sizeof totals);
  totals[COUNTERS] = 1;
  for (int each = 0; each < COUNTERS; each++) totals[COUNTERS] += totals[each] += added[each];
  if (pwrite(file, totals, sizeof totals, 0) < 0) errno = 0;
  close(file);
  if (*folder) rmdir(folder);
}

static uint64_t nanoseconds(struct timespec time) { return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec; }

/* The journal, as cache/local/journal.py writes it. */

static struct timespec began;

/* The id and the start time of the outermost process above us whose bracketed name is in `tools`. */
static void name_build(const char *tools, const char *above, char *name, size_t room) {
  int process = getppid();
  for (int depth = 0; depth < MAX_ANCESTORS && process > 0; depth++) {
    char path[32], status[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    const int file = open(path, O_RDONLY | O_CLOEXEC), self = process;
    const bool was_read = file >= 0 && read(file, status, sizeof status - 1) > 0;
    close(file);
    char *start = strchr(status, '('), *end = strrchr(status, ')');
    unsigned long long started;
    if (!was_read || !start || !end ||
        sscanf(end, ") %*c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %llu", &process, &started) != 2)
      return;
    if (!strncmp(start + 1, above, strlen(above))) return;
    end[1] = 0;
    if (strstr(tools, start)) snprintf(name, room, "%d-%llu", self, started);
  }
}

static void note(const char *path, Text fields) {
  const char *parts[5] = {fields.data};
  for (int each = 1; each < 5; each++)
    if ((parts[each] = parts[each - 1] + strlen(parts[each - 1]) + 1) > fields.data + fields.size) return;
  char build[48] = "", *line;
  struct timespec now;
  struct stat status, named;
  const char *of_run = getenv("SHIM_RUN_JOURNAL");
  if (of_run) snprintf(build, sizeof build, "%s", basename(of_run));
  else name_build(parts[2], parts[3], build, sizeof build);
  clock_gettime(CLOCK_REALTIME, &now);
  const int size = asprintf(&line, "{\"at\":%lld.%03ld,\"ms\":%u,\"build\":\"%s\",%s", (long long)began.tv_sec,
                            began.tv_nsec / 1000000, (unsigned)((nanoseconds(now) - nanoseconds(began)) / 1000000), build, parts[4]);
  const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (size > 0 && write(file, line, (size_t)size) > 0 && !fstat(file, &status) && status.st_size > atoll(parts[1]) &&
      !lstat(path, &named) && named.st_ino == status.st_ino)
    rename(path, parts[0]);
  close(file);
  const int copy = of_run && size > 0 ? open(of_run, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (copy >= 0) write_all(copy, line, (size_t)size), close(copy);
}

/* Checks. */

static bool has_stamp(Reader *reader, bool found, const struct stat *status) {
  const uint64_t size = number(reader), modified = number(reader), changed = number(reader), inode = number(reader);
  return found && size == (uint64_t)status->st_size && modified == nanoseconds(status->st_mtim) &&
         changed == nanoseconds(status->st_ctim) && inode == status->st_ino;
}

/* Stamps come sorted by path. From the second in one folder on, the kernel need not walk the whole path. */
static bool find_file(Text path, struct stat *status, int flags) {
  static Text last = {"", 0};
  static int folder = -1;
  const char *slash = memrchr(path.data, '/', path.size);
  const Text start = {path.data, slash ? (size_t)(slash - path.data) + 1 : 0};
  if (!same(start, last)) {
    if (folder >= 0) close(folder);
    last = start, folder = -1;
  } else if (folder < 0 && start.size) {
    folder = open(strndup(start.data, start.size) ?: "", O_PATH | O_DIRECTORY | O_CLOEXEC);
  }
  const bool is_short = folder >= 0 && start.size < path.size;
  return !fstatat(is_short ? folder : AT_FDCWD, path.data + (is_short ? start.size : 0), status, flags);
}

/* Whether no generator claims a place where the step may read. util/lock_dir.py describes scopes. */
static bool is_unclaimed(const char *claims, Text scopes) {
  DIR *folder = opendir(claims);
  if (!folder) return errno == ENOENT;
  bool overlaps = false;
  for (const struct dirent *claim; !overlaps && (claim = readdir(folder));) {
    const char *claimed = strchrnul(claim->d_name, '|');
    for (const char *scope = scopes.data; *claim->d_name != '.' && scope < scopes.data + scopes.size; scope += strlen(scope) + 1)
      overlaps |= !strncmp(scope, claimed, strnlen(scope, strlen(claimed)));
  }
  closedir(folder);
  return !overlaps;
}

/* Names that must be absent from a folder. While the folder is unchanged, they are. */
static bool still_lacks(Reader *reader, const char *path) {
  struct stat status;
  const bool unchanged = has_stamp(reader, !stat(path, &status), &status);
  const Text names = text(reader);
  if (unchanged) return true;
  const int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  bool lacks = folder >= 0;
  for (const char *name = names.data; lacks && name < names.data + names.size; name += strlen(name) + 1)
    lacks = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) && errno == ENOENT;
  close(folder);
  return lacks;
}

/* Byte strings that must be absent from a file. While the file is unchanged, they are. */
static bool still_without(Reader *reader, const char *path) {
  struct stat status;
  const bool found = !stat(path, &status), unchanged = has_stamp(reader, found, &status);
  const Text start = text(reader), marks = text(reader);
  if (unchanged) return true;
  Text content;
  if (!found || status.st_size > MAX_SEARCHED_BYTES || !read_file(path, NO_LINK, &content)) return false;
  bool without = content.size == (size_t)status.st_size && content.size >= start.size && !memcmp(content.data, start.data, start.size);
  for (const char *mark = marks.data; without && mark < marks.data + marks.size; mark += strlen(mark) + 1)
    without = !memmem(content.data, content.size, mark, strlen(mark));
  free((void *)content.data);
  return without;
}

static bool has_link_text(const char *path, Text wanted) {
  char found[PATH_MAX];
  const ssize_t size = readlink(path, found, sizeof found);
  return size >= 0 && same(wanted, (Text){found, (size_t)size});
}

/* Each path's number is that of the first one that leads to the same file. Missing files count as one. */
static bool are_same_files(Reader *reader, Text paths) {
  struct { dev_t device; ino_t inode; } *seen = calloc(paths.size + 1, sizeof *seen);
  uint64_t count = 0;
  bool agree = seen;
  for (const char *path = paths.data; agree && path < paths.data + paths.size; path += strlen(path) + 1) {
    struct stat status;
    if (!stat(path, &status)) seen[count].device = status.st_dev, seen[count].inode = status.st_ino;
    else seen[count].device = 0, seen[count].inode = 0;
    uint64_t first = 0;
    while (seen[first].device != seen[count].device || seen[first].inode != seen[count].inode) first++;
    if (first == count) count++;
    agree = number(reader) == first;
  }
  free(seen);
  return agree;
}

static bool holds(char kind, Text subject, Reader *reader) {
  struct stat status;
  struct winsize window;
  Text content;
  const char *value;
  switch (kind) {
    case 'S': return has_stamp(reader, find_file(subject, &status, 0), &status);
    case 'L': return has_stamp(reader, find_file(subject, &status, AT_SYMLINK_NOFOLLOW), &status);
    case 'T': return number(reader) == (stat(subject.data, &status) ? 0 : status.st_mode & S_IFMT);
    case 'Y': return number(reader) == (lstat(subject.data, &status) ? 0 : status.st_mode & S_IFMT);
    case 'K': return has_link_text(subject.data, text(reader));
    case 'I': return are_same_files(reader, subject);
    case 'A': {
      const int mode = (int)(number(reader) & 7);
      return number(reader) == !access(subject.data, mode);
    }
    case 'D': return still_lacks(reader, subject.data);
    case 'N': return still_without(reader, subject.data);
    case 'R': return lstat(subject.data, &status) ? errno == ENOENT : S_ISREG(status.st_mode);
    case 'E': return is_unclaimed(subject.data, text(reader));
    case 'U': return !getenv(subject.data);
    case 'V': return (value = getenv(subject.data)) && (content = text(reader)).size == 32 && has_digest(value, content.data);
    case 'W': return number(reader) == (!isatty(2) ? 0 : ioctl(2, TIOCGWINSZ, &window) ? 1 : 1u + window.ws_col);
    case 'H': {
      const Text start = text(reader);
      return read_file(subject.data, ANY_FILE, &content) && content.size >= start.size && !memcmp(content.data, start.data, start.size);
    }
    default: return false;
  }
}

/* Actions. */

static void execute(const Action *action) {
  char **argv = list_of(action->second, NULL), **variables = list_of(action->assignments, environ);
  if (argv && variables) execvpe(action->first.data, argv, variables);
}

static uint64_t changed_at(const char *path) {
  struct stat status;
  return lstat(path, &status) ? 0 : nanoseconds(status.st_ctim);
}

/* Creates a lock file, as util/locks.py does. */
static bool create_lock(const char *folder, Text lock_text, char *path) {
  if (snprintf(path, PATH_MAX, "%s/%x-%llx", folder, getpid(), (unsigned long long)nanoseconds(began)) >= PATH_MAX) return false;
  const int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) *path = 0;
  return file > STDERR_FILENO && !flock(file, LOCK_EX) && !access(path, F_OK) && write_text(file, lock_text);
}

/* How a tool that we ran ended. If it failed, Python is asked for advice. */
static Ending ran;
static bool wants_advice = true;

/* False only if the tool has not started, since it must never run twice. */
static bool run(const Action *action) {
  const char *output = action->output.data;
  const uint64_t before = changed_at(output);
  char lock_path[PATH_MAX] = "", *active, **argv = list_of(action->second, NULL);
  /* This tells any shim below the tool that it is nested. */
  const int size = asprintf(&active, "SHIM_ACTIVE=%s", action->first.data);
  char **variables = size > 0 ? list_of((Text){active, (size_t)size}, environ) : NULL;
  if (!argv || !variables) return false;
  if (!action->lock_text.size || (create_lock(action->lock_folder.data, action->lock_text, lock_path) && is_unclaimed(action->claims.data, action->scopes)))
    ran = supervise(action->first.data, argv, variables);
  unlink(lock_path);
  struct stat status;
  if ((ran.interrupt || ran.status) && changed_at(output) != before && !lstat(output, &status) && S_ISREG(status.st_mode))
    unlink(output);
  if (ran.interrupt) die_of(ran.interrupt);
  return ran.started;
}

static bool perform(const Action *action) {
  const char *path = action->first.data;
  Text present;
  switch (action->kind) {
    case 'o': return put_in_place(path, action->second, 0666);
    case 'k':
      if (read_file(path, NO_LINK, &present) && same(present, action->second)) mark_used(path);
      else put_in_place(path, action->second, 0600);
      return true;
    case 'u': mark_used(path); return true;
    case 'j': note(path, action->second); return true;
    case 'c': count(path, action->second); return true;
    case 'p':
    case 'w':
      if (!write_text(1, action->first) && action->kind == 'w') perror("shim: cannot write to standard output"), _exit(1);
      write_text(2, action->second);
      return true;
    case 'q': wants_advice = false; return run(action);
    case 'r': return run(action);
    case 'x': execute(action); return false;
    default: return false;
  }
}

/* A blob becomes an output here, so that nothing is written unless all can be. */
static bool load(Action *action, Reader *reader) {
  if (action->kind == 'r' || action->kind == 'q') {
    action->output = text(reader);
    action->claims = text(reader);
    action->lock_folder = text(reader);
    action->lock_text = text(reader);
    action->scopes = text(reader);
  }
  if (action->kind == 'x') action->assignments = text(reader);
  if (action->kind != 'b') return strchr("okucjpwqrx", action->kind);
  const Text seal = text(reader);
  Text sealed;
  action->kind = 'o';
  return read_file(action->second.data, NO_LINK, &sealed) && sealed.size > SEAL_BYTES &&
         same(seal, (Text){sealed.data, SEAL_BYTES}) && unpack(sealed, &action->second);
}

static bool replay(const char *path, Text call, Text in_any_sandbox) {
  Text record;
  if (!read_file(path, OUR_OWN, &record) || !unpack(record, &record)) return false;
  Reader reader = {record.data, record.data + record.size, false};
  const Text recorded = text(&reader);
  if (!same(recorded, call) && !same(recorded, in_any_sandbox)) return false;
  Action actions[MAX_ACTIONS];
  int planned = 0;
  for (const char *kind; (kind = take(&reader, 1)) && *kind != '.';) {
    const Text subject = text(&reader);
    if (*kind < 'a') {
      if (!holds(*kind, subject, &reader)) return false;
    } else {
      if (planned == MAX_ACTIONS) return false;
      actions[planned] = (Action){.kind = *kind, .first = subject, .second = text(&reader)};
      if (!load(&actions[planned++], &reader)) return false;
    }
  }
  if (reader.broken || !planned) return false;
  for (int each = 0; each < planned; each++)
    if (!perform(&actions[each]) && !ran.started) return false;
  return true;
}

/* Bazel's sandboxes differ only in a number: ...sandbox/12/execroot/NAME. util/execroot.py drops it too. */
static char *without_sandbox_number(char *folder) {
  const char before[] = "sandbox/", after[] = "/execroot";
  char *name = strrchr(folder, '/');
  if (!name || name - folder < (long)strlen(after) || strncmp(name - strlen(after), after, strlen(after))) return folder;
  char *end = name - strlen(after), *start = end;
  while (start > folder && start[-1] >= '0' && start[-1] <= '9') start--;
  if (start - folder >= (long)strlen(before) && !strncmp(start - strlen(before), before, strlen(before)))
    memmove(start, end, strlen(end) + 1);
  return folder;
}

/* The call: the working folder and every word, each followed by a NUL. */
static bool describe(const char *folder, char **argv, Text *call) {
  char *data = NULL;
  FILE *stream = open_memstream(&data, &call->size);
  if (!stream) return false;
  fwrite(folder, strlen(folder) + 1, 1, stream);
  for (char **word = argv; *word; word++) fwrite(*word, strlen(*word) + 1, 1, stream);
  if (fclose(stream)) return false;
  call->data = data;
  return true;
}

/* The name need not be unique, since a record holds its whole call. */
static bool record_path(Text call, const char *self, char *path) {
  uint64_t hash = 14695981039346656037u ^ geteuid();
  for (size_t each = 0; each < call.size; each++) hash = (hash ^ (unsigned char)call.data[each]) * 1099511628211u;
  for (; *self; self++) hash = (hash ^ (unsigned char)*self) * 1099511628211u;
  const char *top = getenv("SHIM_CACHE_DIR"), *below = "";
  if (!top || !*top) top = getenv("XDG_CACHE_HOME"), below = "/shim";
  if (!top || (*below && *top != '/')) top = getenv("SHIM_RUN_HOME"), below = "/.cache/shim";
  if (!top || !*top) top = getenv("HOME");
  hash ^= hash << 32;
  return top && snprintf(path, PATH_MAX, "%s%s/" FORMAT "/%02x/%016llx.record", top, below, (unsigned)(hash >> 56),
                         (unsigned long long)hash) < PATH_MAX;
}

int main(int argc, char **argv) {
  char self[PATH_MAX] = "", record[PATH_MAX] = "";
  Text call, in_any_sandbox;
  if (argc < 1) return 2;
  clock_gettime(CLOCK_REALTIME, &began);
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 && !realpath((char *)getauxval(AT_EXECFN), self)) *self = 0;
  char *folder = getcwd(NULL, 0);
  const bool described = folder && describe(folder, argv, &call) && describe(without_sandbox_number(folder), argv, &in_any_sandbox);
  if (!described || !record_path(in_any_sandbox, self, record)) *record = 0;
  else if (replay(record, call, in_any_sandbox) && !ran.status) _exit(0);
  if (ran.status > 0 && !wants_advice) _exit(ran.status);

  char failure[32];
  snprintf(failure, sizeof failure, "%d %d", ran.status, ran.said);
  if (!ran.status) unsetenv("SHIM_FAILED");
  else if (fcntl(ran.said, F_SETFD, 0) || setenv("SHIM_FAILED", failure, 1)) return abs(ran.status);
  setenv("SHIM_CALLED_AS", argv[0], 1);
  setenv("SHIM_RECORD", record, 1);
  const char *python = start_python(self, argv);
  if (ran.status) return abs(ran.status);
  fprintf(stderr, "shim: cannot run %s: %s. Install the shim again, and link to it rather than copy it.\n", python, strerror(errno));
  return 127;
}
