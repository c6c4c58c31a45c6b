/* A profiler to preload. It names no handle, so it needs no header, and links no MPI. */
#include <stdio.h>

int PMPI_Init_thread(void *, void *, int, int *);
int PMPI_Finalize(void);

int MPI_Init_thread(void *count, void *arguments, int required, int *provided) {
  fputs("profiled MPI_Init_thread\n", stderr);
  return PMPI_Init_thread(count, arguments, required, provided);
}

int MPI_Finalize(void) {
  fputs("profiled MPI_Finalize\n", stderr);
  return PMPI_Finalize();
}
