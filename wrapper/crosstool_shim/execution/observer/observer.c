/* A library that is preloaded into a compiler and all that it starts. It logs what they ask of the system, and
 * changes no answer. What the records mean for the cache is decided in Python. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <link.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <time.h>

#include "launch.h"
#include "log.h"

/* `after` sees the `result`. */
#define WRAP(type, name, parameters, arguments, after) \
  EXPORT(type, name, parameters) { \
    type result = REAL(name) arguments; \
    after; \
    return result; \
  }
#define WRAP_WITH_64(type, name, ...) WRAP(type, name, __VA_ARGS__) WRAP(type, name##64, __VA_ARGS__)

#define HERE AT_FDCWD

/* Opening. */

static bool writes(int flags) { return (flags & O_ACCMODE) != O_RDONLY || flags & (O_CREAT | O_TRUNC); }

/* Among the stages' files, a dangling link stands for a late input (model/pipeline.py). The wait ends when the shim
 * puts the file in its place, or has gone and no longer reads our output. */
static void await_late_input(Path path) {
  static const char stage_folder[] = "/proc/self/fd/199/";
  struct stat status;
  if (!path || strncmp(path, stage_folder, sizeof stage_folder - 1)) return;
  while (!KERNEL(SYS_newfstatat, HERE, path, &status, AT_SYMLINK_NOFOLLOW) && KERNEL(SYS_newfstatat, HERE, path, &status, 0))
    if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 2) > 0) return;
}

static void before_open(int at, Path path, int flags) {
  if (!writes(flags)) await_late_input(path);
  const bool is_fresh = flags & (O_TRUNC | O_EXCL) || (flags & O_TMPFILE) == O_TMPFILE;
  if (writes(flags) && !is_fresh) note_file(flags & O_APPEND ? UPDATED : STATUS, at, path, -1);
}

static void expect_pause(Path path, int file);

static int opened(int at, Path path, int flags, int file) {
  if (file >= 0 && writes(flags)) expect_pause(path, file);
  if (file < 0) note_failure(at, path);
  else if (flags & (O_PATH | O_DIRECTORY)) note_file(STATUS, at, path, -1);
  else if (!writes(flags)) note_file(READ, at, path, file);
  else if (flags & (O_TRUNC | O_EXCL)) note_path(CREATED, at, path);
  else if (!(flags & O_APPEND)) note_file(UPDATED, at, path, -1);
  return file;
}

#define OPEN(name, at, parameters, ...) \
  EXPORT(int, name, parameters) { \
    va_list rest; \
    va_start(rest, flags); \
    const unsigned mode = va_arg(rest, unsigned); \
    va_end(rest); \
    before_open(at, path, flags); \
    return opened(at, path, flags, REAL(name)(__VA_ARGS__, mode)); \
  }
OPEN(open, HERE, (Path path, int flags, ...), path, flags)
OPEN(open64, HERE, (Path path, int flags, ...), path, flags)
OPEN(openat, at, (int at, Path path, int flags, ...), at, path, flags)
OPEN(openat64, at, (int at, Path path, int flags, ...), at, path, flags)
EXPORT(int, __open_2, (Path path, int flags)) { return wrap_open(path, flags, 0); }
EXPORT(int, __open64_2, (Path path, int flags)) { return wrap_open64(path, flags, 0); }
EXPORT(int, __openat_2, (int at, Path path, int flags)) { return wrap_openat(at, path, flags, 0); }
EXPORT(int, __openat64_2, (int at, Path path, int flags)) { return wrap_openat64(at, path, flags, 0); }
/* `how` starts with the flags. Its other fields may change what the path means. */
EXPORT(int, openat2, (int at, Path path, const uint64_t *how, size_t size)) {
  if (how[2]) note(UNSEEN, "openat2");
  before_open(at, path, (int)*how);
  const int file = REAL(openat2) ? REAL(openat2)(at, path, how, size) : (int)KERNEL(437, at, path, how, size);
  return opened(at, path, (int)*how, file);
}
WRAP_WITH_64(int, creat, (Path path, unsigned mode), (path, mode), opened(HERE, path, O_WRONLY | O_TRUNC, result))

static int flags_of(const char *mode) {
  return *mode == 'w' ? O_WRONLY | O_TRUNC : *mode == 'a' ? O_WRONLY | O_APPEND : strchr(mode, '+') ? O_RDWR : O_RDONLY;
}

static FILE *parkable(FILE *stream);

#define FOPEN(name, parameters, arguments, given) \
  EXPORT(FILE *, name, parameters) { \
    before_open(HERE, path, flags_of(mode)); \
    FILE *stream = REAL(name) arguments; \
    opened(HERE, path, flags_of(mode), stream ? fileno(stream) : -1); \
    return given; \
  }
FOPEN(fopen, (Path path, const char *mode), (path, mode), parkable(stream))
FOPEN(fopen64, (Path path, const char *mode), (path, mode), parkable(stream))
FOPEN(freopen, (Path path, const char *mode, FILE *old), (path, mode, old), stream)
FOPEN(freopen64, (Path path, const char *mode, FILE *old), (path, mode, old), stream)

/* Asking about a file. */

static void asked(enum Record kind, int at, Path path, bool failed) {
  if (failed) note_failure(at, path);
  else if (kind == STATUS || kind == LISTED) note_file(kind, at, path, -1);
  else note_path(kind, at, path);
}

static void got_status(int at, Path path, int flags, long failed) {
  if (!failed && flags & AT_SYMLINK_NOFOLLOW) note_path(LINK, at, path);
  asked(STATUS, at, path, failed);
}

#define NO_FOLLOW AT_SYMLINK_NOFOLLOW
WRAP_WITH_64(int, stat, (Path path, void *out), (path, out), got_status(HERE, path, 0, result))
WRAP_WITH_64(int, lstat, (Path path, void *out), (path, out), got_status(HERE, path, NO_FOLLOW, result))
WRAP_WITH_64(int, fstatat, (int at, Path path, void *out, int flags), (at, path, out, flags), got_status(at, path, flags, result))
WRAP_WITH_64(int, __xstat, (int v, Path path, void *out), (v, path, out), got_status(HERE, path, 0, result))
WRAP_WITH_64(int, __lxstat, (int v, Path path, void *out), (v, path, out), got_status(HERE, path, NO_FOLLOW, result))
WRAP_WITH_64(int, __fxstatat, (int v, int at, Path path, void *out, int flags), (v, at, path, out, flags),
             got_status(at, path, flags, result))
EXPORT(int, statx, (int at, Path path, int flags, unsigned mask, void *out)) {
  const int result = REAL(statx) ? REAL(statx)(at, path, flags, mask, out) : (errno = ENOSYS, -1);
  got_status(at, path, flags, result);
  return result;
}
WRAP(int, access, (Path path, int mode), (path, mode), asked(TESTED, HERE, path, result))
WRAP(int, eaccess, (Path path, int mode), (path, mode), asked(TESTED, HERE, path, result))
WRAP(int, euidaccess, (Path path, int mode), (path, mode), asked(TESTED, HERE, path, result))
WRAP(int, faccessat, (int at, Path path, int mode, int flags), (at, path, mode, flags), asked(TESTED, at, path, result))
WRAP_WITH_64(int, statfs, (Path path, void *out), (path, out), asked(TESTED, HERE, path, result))
WRAP_WITH_64(int, statvfs, (Path path, void *out), (path, out), asked(TESTED, HERE, path, result))
WRAP(long, pathconf, (Path path, int name), (path, name), note_path(TESTED, HERE, path))
EXPORT(int, chdir, (Path path)) { return note_path(TESTED, HERE, path), has_moved = true, REAL(chdir)(path); }
EXPORT(int, fchdir, (int at)) { return has_moved = true, REAL(fchdir)(at); }
EXPORT(int, daemon, (int stays, int keeps)) { return has_moved = true, REAL(daemon)(stays, keeps); }

static ssize_t read_link(int at, Path path, ssize_t result) {
  asked(LINK, at, path, result < 0 && errno != EINVAL);
  return result;
}
/* jemalloc reads a link while it starts, when dlsym must not be called. */
static bool is_constructed;
EXPORT(ssize_t, readlink, (Path path, char *out, size_t room)) {
  return read_link(HERE, path, is_constructed ? REAL(readlink)(path, out, room) : KERNEL(SYS_readlinkat, HERE, path, out, room));
}
WRAP(ssize_t, readlinkat, (int at, Path path, char *out, size_t room), (at, path, out, room), read_link(at, path, result))
WRAP(ssize_t, __readlink_chk, (Path path, char *out, size_t n, size_t room), (path, out, n, room), read_link(HERE, path, result))
WRAP(ssize_t, __readlinkat_chk, (int at, Path path, char *out, size_t n, size_t room), (at, path, out, n, room),
     read_link(at, path, result))

/* dlsym may give the old realpath, which does not allocate its result. */
EXPORT(char *, realpath, (Path path, char *out)) {
  char own[PATH_MAX], *result = REAL(realpath)(path, out ? out : own);
  asked(RESOLVED, HERE, path, !result);
  return out ? result : result ? strdup(own) : NULL;
}
EXPORT(char *, canonicalize_file_name, (Path path)) { return wrap_realpath(path, NULL); }
WRAP(char *, __realpath_chk, (Path path, char *out, size_t room), (path, out, room), asked(RESOLVED, HERE, path, !result))

WRAP(void *, opendir, (Path path), (path), asked(LISTED, HERE, path, !result))
WRAP(void *, fdopendir, (int at), (at), asked(LISTED, at, ".", !result))
WRAP(ssize_t, getdents64, (int at, void *out, size_t room), (at, out, room), asked(LISTED, at, ".", result < 0))
WRAP_WITH_64(int, scandir, (Path path, void *out, void *keep, void *order), (path, out, keep, order),
             asked(LISTED, HERE, path, result < 0))
WRAP_WITH_64(int, scandirat, (int at, Path path, void *out, void *keep, void *order), (at, path, out, keep, order),
             asked(LISTED, at, path, result < 0))

/* Changing files. */

static void changed(enum Record kind, int at, Path path, bool failed) {
  if (failed) note_failure(at, path);
  else if (kind == UPDATED) note_file(kind, at, path, -1);
  else note_path(kind, at, path);
}

/* What the new name holds was read under the old one. */
static void named_anew(enum Record old_kind, int old_at, Path old, int at, Path path, bool failed) {
  if (failed) note_path(TESTED, old_at, old);
  else if (old_kind == REMOVED) note_path(REMOVED, old_at, old);
  else note_file(READ, old_at, old, -1);
  changed(CREATED, at, path, failed);
}

WRAP(int, unlink, (Path path), (path), changed(REMOVED, HERE, path, result))
WRAP(int, remove, (Path path), (path), changed(REMOVED, HERE, path, result))
WRAP(int, rmdir, (Path path), (path), changed(REMOVED, HERE, path, result))
WRAP(int, unlinkat, (int at, Path path, int flags), (at, path, flags), changed(REMOVED, at, path, result))
WRAP(int, mkdir, (Path path, unsigned mode), (path, mode), changed(CREATED, HERE, path, result))
WRAP(int, mkdirat, (int at, Path path, unsigned mode), (at, path, mode), changed(CREATED, at, path, result))
WRAP(int, mkfifo, (Path path, unsigned mode), (path, mode), changed(CREATED, HERE, path, result))
WRAP(int, mkfifoat, (int at, Path path, unsigned mode), (at, path, mode), changed(CREATED, at, path, result))
WRAP(int, mknod, (Path path, unsigned mode, dev_t device), (path, mode, device), changed(CREATED, HERE, path, result))
WRAP(int, mknodat, (int at, Path path, unsigned mode, dev_t device), (at, path, mode, device), changed(CREATED, at, path, result))
WRAP(int, symlink, (Path text, Path path), (text, path), changed(CREATED, HERE, path, result))
WRAP(int, symlinkat, (Path text, int at, Path path), (text, at, path), changed(CREATED, at, path, result))
WRAP(int, link, (Path old, Path path), (old, path), named_anew(READ, HERE, old, HERE, path, result))
WRAP(int, linkat, (int from, Path old, int at, Path path, int flags), (from, old, at, path, flags),
     named_anew(READ, from, old, at, path, result))
WRAP(int, rename, (Path old, Path path), (old, path), named_anew(REMOVED, HERE, old, HERE, path, result))
WRAP(int, renameat, (int from, Path old, int at, Path path), (from, old, at, path), named_anew(REMOVED, from, old, at, path, result))
WRAP(int, renameat2, (int from, Path old, int at, Path path, unsigned flags), (from, old, at, path, flags),
     named_anew(REMOVED, from, old, at, path, result))
WRAP_WITH_64(int, mkstemp, (char *path), (path), changed(CREATED, HERE, path, result < 0))
WRAP_WITH_64(int, mkstemps, (char *path, int suffix), (path, suffix), changed(CREATED, HERE, path, result < 0))
WRAP_WITH_64(int, mkostemp, (char *path, int flags), (path, flags), changed(CREATED, HERE, path, result < 0))
WRAP_WITH_64(int, mkostemps, (char *path, int suffix, int flags), (path, suffix, flags), changed(CREATED, HERE, path, result < 0))
WRAP(char *, mkdtemp, (char *path), (path), changed(CREATED, HERE, path, !result))
WRAP_WITH_64(int, truncate, (Path path, off_t size), (path, size), changed(UPDATED, HERE, path, result))
WRAP(int, chmod, (Path path, unsigned mode), (path, mode), changed(UPDATED, HERE, path, result))
WRAP(int, fchmodat, (int at, Path path, unsigned mode, int flags), (at, path, mode, flags), changed(UPDATED, at, path, result))
WRAP(int, chown, (Path path, int user, int group), (path, user, group), changed(UPDATED, HERE, path, result))
WRAP(int, fchownat, (int at, Path path, int user, int group, int flags), (at, path, user, group, flags),
     changed(UPDATED, at, path, result))
WRAP(int, lchmod, (Path path, unsigned mode), (path, mode), changed(UPDATED, HERE, path, result))
WRAP(int, lchown, (Path path, int user, int group), (path, user, group), changed(UPDATED, HERE, path, result))
WRAP(int, lutimes, (Path path, void *times), (path, times), changed(UPDATED, HERE, path, result))
WRAP(int, futimesat, (int at, Path path, void *times), (at, path, times), changed(UPDATED, at, path, result))
WRAP(int, utime, (Path path, void *times), (path, times), changed(UPDATED, HERE, path, result))
WRAP(int, utimes, (Path path, void *times), (path, times), changed(UPDATED, HERE, path, result))
WRAP(int, utimensat, (int at, Path path, void *times, int flags), (at, path, times, flags), changed(UPDATED, at, path, result))

/* Variables, and the calendar. */

EXPORT(char *, getenv, (const char *name)) { return note(GETENV, name), value_in(environ, name); }
EXPORT(char *, secure_getenv, (const char *name)) { return wrap_getenv(name); }
EXPORT(char *, __secure_getenv, (const char *name)) { return wrap_getenv(name); }

static void converted(const time_t *moment) {
  char text[24];
  snprintf(text, sizeof text, "%lld", moment ? (long long)*moment : 0);
  note(CALENDAR, text);
}
WRAP(void *, localtime, (const time_t *moment), (moment), converted(moment))
WRAP(void *, gmtime, (const time_t *moment), (moment), converted(moment))
WRAP(void *, ctime, (const time_t *moment), (moment), converted(moment))
WRAP(void *, localtime_r, (const time_t *moment, void *out), (moment, out), converted(moment))
WRAP(void *, gmtime_r, (const time_t *moment, void *out), (moment, out), converted(moment))
WRAP(void *, ctime_r, (const time_t *moment, void *out), (moment, out), converted(moment))

/* What can't be followed: a peer, functions that reach files inside libc, and another view of the file system. */

#define UNFOLLOWED(kind, name) \
  EXPORT(long, name, (long a, long b, long c, long d, long e)) { \
    return note(kind, #name), REAL(name) ? REAL(name)(a, b, c, d, e) : (errno = ENOSYS, -1); \
  }
UNFOLLOWED(SOCKET, socket)
UNFOLLOWED(SOCKET, getaddrinfo)
UNFOLLOWED(SOCKET, shm_open)
UNFOLLOWED(SOCKET, mq_open)
UNFOLLOWED(SOCKET, __mq_open_2)
UNFOLLOWED(SOCKET, sem_open)
UNFOLLOWED(SOCKET, msgget)
UNFOLLOWED(SOCKET, shmget)
UNFOLLOWED(UNSEEN, glob)
UNFOLLOWED(UNSEEN, glob64)
UNFOLLOWED(UNSEEN, wordexp)
UNFOLLOWED(UNSEEN, ftw)
UNFOLLOWED(UNSEEN, ftw64)
UNFOLLOWED(UNSEEN, nftw)
UNFOLLOWED(UNSEEN, nftw64)
UNFOLLOWED(UNSEEN, fts_open)
UNFOLLOWED(UNSEEN, fts64_open)
UNFOLLOWED(UNSEEN, ftok)
UNFOLLOWED(UNSEEN, setmntent)
UNFOLLOWED(UNSEEN, chroot)
UNFOLLOWED(UNSEEN, mount)
UNFOLLOWED(UNSEEN, unshare)
UNFOLLOWED(UNSEEN, setns)
UNFOLLOWED(UNSEEN, open_tree)
UNFOLLOWED(UNSEEN, move_mount)
UNFOLLOWED(UNSEEN, fsopen)
UNFOLLOWED(UNSEEN, fspick)
UNFOLLOWED(UNSEEN, mount_setattr)
UNFOLLOWED(UNSEEN, name_to_handle_at)
UNFOLLOWED(UNSEEN, open_by_handle_at)
UNFOLLOWED(UNSEEN, pidfd_getfd)
UNFOLLOWED(UNSEEN, getxattr)
UNFOLLOWED(UNSEEN, lgetxattr)
UNFOLLOWED(UNSEEN, listxattr)
UNFOLLOWED(UNSEEN, llistxattr)
UNFOLLOWED(UNSEEN, setxattr)
UNFOLLOWED(UNSEEN, lsetxattr)
UNFOLLOWED(UNSEEN, removexattr)
UNFOLLOWED(UNSEEN, lremovexattr)
UNFOLLOWED(UNSEEN, inotify_add_watch)
UNFOLLOWED(UNSEEN, fanotify_mark)
UNFOLLOWED(UNSEEN, dlmopen)
UNFOLLOWED(UNSEEN, posix_spawn_file_actions_addchdir)
UNFOLLOWED(UNSEEN, posix_spawn_file_actions_addchdir_np)
UNFOLLOWED(UNSEEN, posix_spawn_file_actions_addfchdir)
UNFOLLOWED(UNSEEN, posix_spawn_file_actions_addfchdir_np)

static bool reaches_no_file(long number) {
  static const long harmless[] = {SYS_read, SYS_write, SYS_close, SYS_fstat, SYS_lseek, SYS_futex, SYS_gettid, SYS_getpid,
    SYS_getrandom, SYS_getcpu, SYS_clock_gettime, SYS_mmap, SYS_munmap, SYS_madvise, SYS_membarrier, SYS_memfd_create,
    SYS_rt_sigprocmask, SYS_tgkill, SYS_sched_getaffinity, SYS_sched_setaffinity, SYS_get_mempolicy, SYS_set_mempolicy,
    SYS_mbind, SYS_ioprio_get, SYS_ioprio_set, SYS_copy_file_range, SYS_prctl, SYS_capget, SYS_exit, SYS_exit_group,
    434 /* pidfd_open */, 436 /* close_range */};
  for (size_t each = 0; each < sizeof harmless / sizeof *harmless; each++)
    if (harmless[each] == number) return true;
  return false;
}

EXPORT(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
#ifdef SYS_open
  if (number == SYS_open) return wrap_syscall(SYS_openat, HERE, a, b, c, 0, 0);
#endif
  if (number == SYS_openat) before_open((int)a, (Path)b, (int)c);
  const long result = is_constructed ? REAL(syscall)(number, a, b, c, d, e, f) : kernel(number, a, b, c, d, e, f);
  if (number == SYS_openat) opened((int)a, (Path)b, (int)c, (int)result);
  else if (number == SYS_statx) got_status((int)a, (Path)b, (int)c, result);
  else if (!reaches_no_file(number)) note(UNSEEN, "syscall");
  return result;
}

/* Libraries. They are listed when the process starts, and again before it drops one or ends. */

static const char *own_path;
static unsigned long long loads_noted;

static int note_library(struct dl_phdr_info *library, size_t size, void *loads) {
  (void)size;
  *(unsigned long long *)loads = library->dlpi_adds;
  if (library->dlpi_adds == loads_noted) return 1;
  for (int each = 0; each < library->dlpi_phnum; each++)
    if ((uintptr_t)&own_path - library->dlpi_addr - library->dlpi_phdr[each].p_vaddr < library->dlpi_phdr[each].p_memsz)
      own_path = library->dlpi_name;
  if (library->dlpi_name != own_path && strchr(library->dlpi_name, '/')) note_file(LOADED, HERE, library->dlpi_name, -1);
  return 0;
}

static bool has_sought_library;

__attribute__((destructor)) static void note_libraries(void) {
  unsigned long long loads = 0;
  if (is_watching()) dl_iterate_phdr(note_library, &loads);
  loads_noted = loads;
}

/* Only where there may be news: after a fork, another thread may have left the loader's lock taken. */
static void note_new_libraries(void) {
  if (has_sought_library) note_libraries();
}

__attribute__((noinline)) static void seek_library(Path name) {
  has_sought_library = true;
  if (name && strchr(name, '/')) note_path(TESTED, HERE, name);
  else note(SOUGHT_LIBRARY, name);
}

/* A tail call, since dlopen searches the run path of whoever it returns to. */
EXPORT(void *, dlopen, (Path name, int flags)) {
  seek_library(name);
  return REAL(dlopen)(name, flags);
}
EXPORT(int, dlclose, (void *library)) { return note_libraries(), REAL(dlclose)(library); }
EXPORT(void, _exit, (int status)) { note_new_libraries(), REAL(_exit)(status); }
EXPORT(void, _Exit, (int status)) { note_new_libraries(), REAL(_Exit)(status); }

/* Programs. Each start is announced, so the shim can tell one that never reported, such as a static program. */

static int own_count;
static char **own_words;
static void expect_input(void);

__attribute__((constructor)) static void start(int count, char **words) {
  own_count = count, own_words = words;
  expect_input();
  Path program = (Path)getauxval(AT_EXECFN);
  is_constructed = true;
  note(STARTED, program);
  note_file(PROGRAM, HERE, program, -1);
  for (int each = 0; each < count; each++) note(ARGUMENT, words[each]);
  note(LIBRARY_PATH, value_in(environ, "LD_LIBRARY_PATH"));
  note_libraries();
}

/* Repeats execvp's search, which libc makes out of our sight. */
static Path search(Path name, char *found) {
  const char *folders = value_in(environ, "PATH");
  struct stat status;
  if (!name || strchr(name, '/')) return name;
  for (const char *at = folders ? folders : "/bin:/usr/bin", *end;; at = end + 1) {
    end = strchrnul(at, ':');
    snprintf(found, PATH_MAX, "%.*s%s%s", (int)(end - at), at, end > at ? "/" : "", name);
    const bool failed = KERNEL(SYS_faccessat, HERE, found, X_OK, 0);
    asked(TESTED, HERE, found, failed);
    if (!*end || (!failed && !KERNEL(SYS_newfstatat, HERE, found, &status, 0) && S_ISREG(status.st_mode))) return found;
  }
}

static int launch(Launch how, Words given) {
  if (!is_watching() || !own_path) return run(how, given);
  const size_t count = count_of(given);
  /* A child that is given a cleared environment, or another LD_PRELOAD, is watched all the same. */
  const char *others = value_in(given, "LD_PRELOAD");
  char *variables[count + 3], preload[strlen(own_path) + (others ? strlen(others) : 0) + 16], found[PATH_MAX];
  char **end = variables;
  const bool is_preloaded = others && strstr(others, own_path);
  for (size_t each = 0; each < count; each++)
    if (is_preloaded || strncmp(given[each], "LD_PRELOAD=", 11)) *end++ = given[each];
  snprintf(preload, sizeof preload, "LD_PRELOAD=%s%s%s", own_path, others ? ":" : "", others ? others : "");
  if (!is_preloaded) *end++ = preload;
  if (!value_in(given, VARIABLE)) *end++ = own_variable;
  *end = NULL;

  Path program = how.searches ? search(how.path, found) : how.path;
  if (!how.spawn) note_new_libraries();
  note(EXPECTED, program);
  const int result = run(how, variables);
  if (result) {
    note(NOT_STARTED, program);
    note_path(TESTED, HERE, program);
  }
  return result;
}

/* libc opens the file itself, in the child. */
EXPORT(int, posix_spawn_file_actions_addopen, (void *actions, int number, Path path, int flags, unsigned mode)) {
  if (flags & (O_TRUNC | O_EXCL)) note_path(CREATED, HERE, path);
  else note_file(writes(flags) ? UPDATED : READ, HERE, path, -1);
  return REAL(posix_spawn_file_actions_addopen)(actions, number, path, flags, mode);
}

EXPORT(int, system, (const char *command)) { return note(EXPECTED, "/bin/sh"), REAL(system)(command); }
EXPORT(FILE *, popen, (const char *command, const char *mode)) { return note(EXPECTED, "/bin/sh"), REAL(popen)(command, mode); }
EXPORT(int, fexecve, (int file, Words words, Words given)) { return note(UNSEEN, "fexecve"), REAL(fexecve)(file, words, given); }
EXPORT(int, execveat, (int at, Path name, Words words, Words given, int flags)) {
  return note(UNSEEN, "execveat"), REAL(execveat)(at, name, words, given, flags);
}

#include "parking.h"
#include "pause.h"
