/* Whether a program behaves the same with a library of ours preloaded. */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define IS_PREFIX(start, text) (!strncmp(text, start, sizeof start - 1))

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static const char *base_name(Path path) { return strrchr(path, '/') ? strrchr(path, '/') + 1 : path; }

/* 0 if it is absent. `stat` itself is too new a name for older glibc releases. */
static mode_t mode_of(Path path) {
  struct stat status;
  return syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) ? 0 : status.st_mode;
}

static bool read_segment(int file, const ElfW(Ehdr) *header, int number, ElfW(Phdr) *segment) {
  return number < header->e_phnum && pread(file, segment, sizeof *segment, header->e_phoff + number * sizeof *segment) > 0;
}

/* AddressSanitizer's library must be the first that is loaded. */
static bool needs_sanitizer(int file, const ElfW(Ehdr) *header, off_t dynamic) {
  ElfW(Dyn) tags[128] = {0};
  ElfW(Phdr) segment;
  off_t strings = 0;
  if (pread(file, tags, sizeof tags - sizeof *tags, dynamic) <= 0) return false;
  for (ElfW(Dyn) *tag = tags; tag->d_tag; tag++)
    for (int each = 0; tag->d_tag == DT_STRTAB && read_segment(file, header, each, &segment); each++)
      if (segment.p_type == PT_LOAD && tag->d_un.d_ptr - segment.p_vaddr < segment.p_filesz)
        strings = tag->d_un.d_ptr - segment.p_vaddr + segment.p_offset;
  for (ElfW(Dyn) *tag = tags; strings && tag->d_tag; tag++) {
    char name[32] = "";
    if (tag->d_tag == DT_NEEDED && pread(file, name, sizeof name - 1, strings + tag->d_un.d_val) > 0 && strstr(name, "asan")) return true;
  }
  return false;
}

/* A static program ignores the library, and hands it to its children. */
static bool is_loadable_elf(int file, const ElfW(Ehdr) *header) {
  ElfW(Phdr) segment;
  if (header->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] || header->e_machine != __ehdr_start.e_machine) return false;
  for (int each = 0; read_segment(file, header, each, &segment); each++) {
    char loader[512] = "";
    if (segment.p_type == PT_DYNAMIC && needs_sanitizer(file, header, segment.p_offset)) return false;
    if (segment.p_type != PT_INTERP || pread(file, loader, sizeof loader - 1, segment.p_offset) <= 0) continue;
    if (!IS_PREFIX("ld-linux", base_name(loader)) && !IS_PREFIX("ld64.so", base_name(loader))) return false;
  }
  return true;
}

/* No for one with another libc or word size, one that gains privileges, a sanitized one, and a loader that is run by name. */
static bool is_loadable(Path path, bool may_be_script) {
  union { ElfW(Ehdr) header; char line[256]; } start = {0};
  const mode_t mode = mode_of(path);
  if (IS_PREFIX("ld", base_name(path)) && strstr(base_name(path), ".so")) return false;
  if (!S_ISREG(mode)) return true;
  if (mode & (S_ISUID | S_ISGID)) return false;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return true;
  const bool is_elf = read(file, &start, sizeof start - 1) > 0 && !memcmp(start.line, ELFMAG, SELFMAG);
  const bool fits = !is_elf || is_loadable_elf(file, &start.header);
  close(file);
  if (!may_be_script || !IS_PREFIX("#!", start.line)) return fits;
  char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
  interpreter[strcspn(interpreter, " \t\n")] = 0;
  return is_loadable(interpreter, false);
}
