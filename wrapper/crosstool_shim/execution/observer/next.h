/* What the preloaded libraries share: standing in front of libc's functions. */
#include <dlfcn.h>
#include <string.h>

typedef const char *Path;
typedef char *const *Words;

/* The oldest names of these, so that a library built with a new glibc loads with an old one. */
#if defined __x86_64__
#define BASE_VERSION "GLIBC_2.2.5"
#elif defined __aarch64__ || defined __powerpc64__
#define BASE_VERSION "GLIBC_2.17"
#endif
#if defined __GLIBC__ && defined BASE_VERSION
__asm__(".symver dlsym,dlsym@" BASE_VERSION "\n.symver dlvsym,dlvsym@" BASE_VERSION);
#pragma weak dlvsym /* musl has none, and a static program may hand us to a program that is built on musl. */
#endif

/* The definition that ours stands in front of: another preloaded library's, or libc's. */
static void *next(void **known, const char *name) {
  if (!*known) *known = dlsym(RTLD_NEXT, name);
#if defined __GLIBC__ && defined BASE_VERSION
  if (!*known && dlvsym) *known = dlvsym(RTLD_NEXT, name, BASE_VERSION); /* __xstat is kept only for old programs. */
#endif
  return *known;
}

/* Our definitions have names of their own in C, so that they need not agree with each glibc's headers. */
#define EXPORT(type, name, parameters) \
  __attribute__((visibility("default"))) type wrap_##name parameters __asm__(#name); \
  static void *real_##name __attribute__((unused)); \
  type wrap_##name parameters
#define REAL(name) ((__typeof__(&wrap_##name))next(&real_##name, #name))

static char *value_in(char *const *variables, const char *name) {
  const size_t size = strlen(name);
  for (; variables && *variables; variables++)
    if (!strncmp(*variables, name, size) && (*variables)[size] == '=') return *variables + size + 1;
  return NULL;
}

/* Without this, a program that was built with AddressSanitizer refuses to start behind another library. */
EXPORT(const char *, __asan_default_options, (void)) { return "verify_asan_link_order=0"; }
