/* Stands in front of the real library, for what no build produces on demand. The environment
 * variable FAKE chooses:
 *   separate  the separate memory model
 *   failing   MPI_Put fails
 *   unbacked  the kernel refuses to back a large window on rank 1
 *   unmapped  rank 1's memory is in a mapping that no peer has
 *   lonely    MPI_Win_allocate fails on rank 1 alone
 *   killed    MPI_Win_allocate kills its process
 *   unflushed MPI_Win_flush fails
 *   probe     a probe fails on rank 1 when it finds a message of the first engine
 *   slow      MPI_Win_flush takes a second
 *   torn      the last byte of the first put never arrives
 *   unread    the first atomic read fails
 *   alone     two MPI_Comm_dup at once end the process
 *   flushes   each MPI_Win_flush prints a line */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>

enum { ENGINE_TAG = 2 };

static int is(const char *mode) { return strcmp(getenv("FAKE"), mode) == 0; }

int MPI_Win_get_attr(MPI_Win win, int key, void *value, int *found) {
  static int separate = MPI_WIN_SEPARATE;
  int code = PMPI_Win_get_attr(win, key, value, found);
  if (is("separate") && key == MPI_WIN_MODEL) *(int **)value = &separate;
  return code;
}

/* Under "separate", a rank gets a private copy that only MPI_Win_sync reconciles. The public copy
 * starts as junk. One window at a time. */
static char *public_copy, *private_copy, *last_synced;
static MPI_Aint bytes;

int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base,
                     MPI_Win *win) {
  int rank;
  PMPI_Comm_rank(comm, &rank);
  if (is("lonely") && rank == 1) return MPI_ERR_NO_MEM;
  if (is("killed")) raise(SIGKILL);
  int code = PMPI_Win_allocate(size, unit, info, comm, base, win);
  if (is("separate")) {
    bytes = size;
    public_copy = memset(*(void **)base, 0x55, size);
    last_synced = memset(malloc(size), 0x55, size);
    *(void **)base = private_copy = memset(malloc(size), 0x55, size);
  } else if (is("unbacked") && rank == 1 && size > 4096) {
    /* A mapping past the end of its file raises SIGBUS, as one in a full /dev/shm does. */
    *(void **)base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(tmpfile()), 0);
  } else if (is("unmapped") && rank == 1) {
    *(void **)base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  }
  return code;
}

int MPI_Win_sync(MPI_Win win) {
  for (MPI_Aint i = 0; i < bytes; i++) {
    if (private_copy[i] != last_synced[i]) public_copy[i] = private_copy[i];
    last_synced[i] = private_copy[i] = public_copy[i];
  }
  return PMPI_Win_sync(win);
}

/* MPI itself refuses a negative count, through the window's error handler. */
int MPI_Put(const void *from, int count, MPI_Datatype type, int rank, MPI_Aint at,
            int target_count, MPI_Datatype target_type, MPI_Win win) {
  static int puts;
  if (is("torn") && puts++ == 0) count = --target_count;
  return PMPI_Put(from, is("failing") ? -1 : count, type, rank, at, target_count, target_type, win);
}

int MPI_Win_flush(int rank, MPI_Win win) {
  if (is("flushes")) fputs("MPI_Win_flush\n", stderr);
  if (is("slow")) sleep(1);
  return is("unflushed") ? MPI_ERR_OTHER : PMPI_Win_flush(rank, win);
}

static int probed(int code, int tag, MPI_Comm comm, const int *found) {
  int rank;
  PMPI_Comm_rank(comm, &rank);
  return is("probe") && rank == 1 && tag == ENGINE_TAG && *found ? MPI_ERR_OTHER : code;
}

int MPI_Improbe(int source, int tag, MPI_Comm comm, int *found, MPI_Message *message,
                MPI_Status *status) {
  return probed(PMPI_Improbe(source, tag, comm, found, message, status), tag, comm, found);
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *found, MPI_Status *status) {
  return probed(PMPI_Iprobe(source, tag, comm, found, status), tag, comm, found);
}

int MPI_Fetch_and_op(const void *from, void *to, MPI_Datatype type, int rank, MPI_Aint at, MPI_Op op,
                     MPI_Win win) {
  static int reads;
  if (is("unread") && op == MPI_NO_OP && reads++ == 0) return MPI_ERR_OTHER;
  return PMPI_Fetch_and_op(from, to, type, rank, at, op, win);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy) {
  static _Atomic int inside;
  if (inside++ && is("alone")) _exit(3);
  if (is("alone")) usleep(20000);
  inside--;
  return PMPI_Comm_dup(comm, copy);
}
