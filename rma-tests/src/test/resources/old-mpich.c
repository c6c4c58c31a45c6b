/* Stands in front of the real library, and says that it is of MPI 4.MINOR. Its
 * MPI_Win_shared_query gives the caller's own memory for any rank, or for rank 2 an address that is
 * not mapped. Before MPI 4.1 that call is erroneous on a window of MPI_Win_allocate. */
#include <mpi.h>
#include <stdlib.h>

int MPI_Get_version(int *major, int *minor) {
  *major = 4;
  *minor = atoi(getenv("MINOR"));
  return MPI_SUCCESS;
}

int MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *unit, void *base) {
  int found;
  if (atoi(getenv("MINOR")) == 0) abort();
  PMPI_Win_get_attr(win, MPI_WIN_BASE, base, &found);
  if (rank == 2) *(void **)base = (void *)4096;
  *size = 1 << 20;
  return MPI_SUCCESS;
}
