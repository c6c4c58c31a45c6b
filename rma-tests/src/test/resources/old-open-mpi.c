/* Stands in front of the real library, and gives the version in the variable VERSION. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int MPI_Get_library_version(char *text, int *length) {
  *length = sprintf(text, "%s", getenv("VERSION"));
  return MPI_SUCCESS;
}

/* Keeps the real library among this one's dependencies. */
int MPI_Finalize(void) { return PMPI_Finalize(); }
