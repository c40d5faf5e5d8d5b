/* The log that every process of one tool appends to. log.py makes it, and records.py names the records.
 *
 * It is System V shared memory. So it takes no descriptor, no /proc and no room in TMPDIR, a record costs no system
 * call, and nothing is lost when a process dies. Nothing here allocates: it also runs after vfork, and while an
 * allocator starts up. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define VARIABLE "SHIM_OBSERVER"

enum Record {
  STARTED = 'S', ARGUMENT = 'a', LIBRARY_PATH = 'l', PROGRAM = 'P', EXPECTED = 'X', NOT_STARTED = 'x', LOADED = 'L',
  SOUGHT_LIBRARY = 'o', READ = 'R', STATUS = 's', TESTED = 't', ABSENT = 'N', LINK = 'k', RESOLVED = 'r', LISTED = 'd',
  CREATED = 'W', UPDATED = 'U', REMOVED = 'D', GETENV = 'V', CALENDAR = 'C', SOCKET = 'O', UNSEEN = '?',
};

typedef struct {
  uint64_t token, room, used, processes;
  char cwd[PATH_MAX];
  char records[];
} Log;

static Log *shared;
static bool has_sought_log;
static unsigned process;
static char own_variable[64];

/* A system call that passes no wrapper, and needs no dlsym, which may allocate. */
static long kernel(long number, long a, long b, long c, long d, long e, long f) {
#if defined __x86_64__
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return number < 0 && number > -4096 ? errno = (int)-number, -1 : number;
#else
  static void *known;
  return ((long (*)(long, ...))next(&known, "syscall"))(number, a, b, c, d, e, f);
#endif
}
#define KERNEL(number, a, b, c, d) kernel(number, (long)(a), (long)(b), (long)(c), (long)(d), 0, 0)

static uint64_t hexadecimal(const char *text, int digits) {
  uint64_t value = 0;
  for (; digits-- && *text; text++) value = value * 16 + (uint64_t)(*text <= '9' ? *text - '0' : *text - 'a' + 10);
  return value;
}

/* Another library may call us before our constructor has run. Once the shim has read the log, it clears the token. */
static bool is_watching(void) {
  if (!has_sought_log && environ) {
    has_sought_log = true;
    const int error = errno;
    const char *named = value_in(environ, VARIABLE);
    Log *log = named && strlen(named) == 24 ? shmat((int)hexadecimal(named, 8), NULL, 0) : (void *)-1;
    if (log != (void *)-1 && log->token == hexadecimal(named + 8, 16)) {
      snprintf(own_variable, sizeof own_variable, VARIABLE "=%s", named);
      process = (unsigned)__atomic_fetch_add(&log->processes, 1, __ATOMIC_RELAXED);
      shared = log;
    } else if (log != (void *)-1) {
      shmdt(log);
    }
    errno = error;
  }
  return shared && shared->token;
}

static void detach_log(void) {
  if (shared) shmdt(shared);
  shared = NULL;
}

/* The kind, the process as four digits, the texts, and a NUL. */
static void append(enum Record kind, const char *stamp, const char *folder, const char *text) {
  const size_t size = 5 + strlen(stamp) + strlen(folder) + strlen(text) + 1;
  const uint64_t start = __atomic_fetch_add(&shared->used, size, __ATOMIC_RELAXED);
  if (start + size > shared->room) return; /* The shim sees that `used` is too large. */
  char *at = shared->records + start;
  *at++ = (char)kind;
  for (int shift = 12; shift >= 0; shift -= 4) *at++ = "0123456789abcdef"[process >> shift & 15];
  strcpy(stpcpy(stpcpy(at, stamp), folder), text);
}

static void note(enum Record kind, const char *text) {
  if (text && is_watching()) append(kind, "", "", text);
}

/* Whether the process is known to be in the shim's working folder, which saves a system call for each lookup. After
 * any move it is never trusted again, since another thread or a child of vfork shares it. */
static bool is_at_home, has_moved;

/* A relative path stays so only while it starts from the shim's own working folder. */
static void note_stamped(enum Record kind, const char *stamp, int at, const char *path) {
  char folder[PATH_MAX + 1], link[32];
  *folder = 0;
  if (!strncmp(path, "/proc/self/cwd", 14) && (!path[14] || path[14] == '/')) {
    for (at = AT_FDCWD, path += 14; *path == '/';) path++;
    if (!*path) path = ".";
  }
  if (*path != '/' && (at != AT_FDCWD || !is_at_home || has_moved)) {
    long size;
    if (at == AT_FDCWD) {
      size = KERNEL(SYS_getcwd, folder, PATH_MAX, 0, 0) - 1;
    } else {
      snprintf(link, sizeof link, "/proc/self/fd/%d", at);
      size = KERNEL(SYS_readlinkat, AT_FDCWD, link, folder, PATH_MAX - 1);
    }
    if (size <= 0 || *folder != '/') return note(UNSEEN, "a folder with no name");
    folder[size] = 0;
    if (strcmp(folder, shared->cwd)) strcpy(folder + size, size > 1 ? "/" : "");
    else *folder = 0, is_at_home |= at == AT_FDCWD;
  }
  append(kind, stamp, folder, path);
}

static void note_path(enum Record kind, int at, const char *path) {
  const int error = errno;
  if (is_watching() && path && *path) note_stamped(kind, "", at, path);
  errno = error;
}

/* Adler-32, as zlib has it. */
static uint32_t checksum(int file) {
  unsigned char block[4096];
  uint32_t low = 1, high = 0;
  for (long size, offset = 0; (size = KERNEL(SYS_pread64, file, block, sizeof block, offset)) > 0; offset += size) {
    for (long each = 0; each < size; each++) high += low += block[each];
    low %= 65521;
    high %= 65521;
  }
  return high << 16 | low;
}

/* With the file's mode and stamp as they are now, so that a later change shows without a look at any clock. Where
 * times are whole seconds, or the file was written within this very tick, a stamp is too coarse for that, and an open
 * `file` gets a checksum too. */
static void note_file(enum Record kind, int at, const char *path, int file) {
  const int error = errno;
  struct stat status;
  char stamp[128] = "0 - 0 ";
  if (!is_watching() || !path || !*path) return;
  if (!(file < 0 ? KERNEL(SYS_newfstatat, at, path, &status, 0) : KERNEL(SYS_fstat, file, &status, 0, 0))) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    const long long age = (now.tv_sec - status.st_ctim.tv_sec) * 1000000000LL + now.tv_nsec - status.st_ctim.tv_nsec;
    const bool is_fresh = llabs(age) < 10000000 && strncmp(path, "/proc/", 6);
    const bool is_coarse = file >= 0 && S_ISREG(status.st_mode) && (!status.st_ctim.tv_nsec || is_fresh);
    snprintf(stamp, sizeof stamp, "%o %lld:%lld:%lld:%llu %x ", (unsigned)status.st_mode, (long long)status.st_size,
             status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec,
             status.st_ctim.tv_sec * 1000000000LL + status.st_ctim.tv_nsec, (unsigned long long)status.st_ino,
             is_coarse ? checksum(file) : 0);
  }
  note_stamped(kind, stamp, at, path);
  errno = error;
}

static void note_failure(int at, const char *path) {
  if (errno != EFAULT) note_path(errno == ENOENT || errno == ENOTDIR ? ABSENT : TESTED, at, path);
}
