/* Preloaded, makes the C library seem to lack the function that the variable MISSING names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

void *dlsym(void *library, const char *name) {
  void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  if (strcmp(name, getenv("MISSING")) == 0) return NULL;
  return real(library, name); /* A tail call, so that RTLD_NEXT counts from the caller. */
}
