/* The C side of every benchmark, loaded into the Java processes so that rounds can alternate.
 * Every function takes its arguments as an array of words and loops by itself. */
#include <mpi.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

typedef const int64_t *args;
#define COMM(word) ((MPI_Comm)(intptr_t)(word))
#define WIN(word) ((MPI_Win)(intptr_t)(word))
#define BYTES(word) ((char *)(intptr_t)(word))

enum { PUT, GET, FETCH_ADD };

/* comm */
int64_t barrier(args a) { return MPI_Barrier(COMM(a[0])); }

/* comm, bytes, shared */
int64_t window_open(args a) {
  MPI_Win win;
  void *base;
  (a[2] ? MPI_Win_allocate_shared : MPI_Win_allocate)(a[1], 1, MPI_INFO_NULL, COMM(a[0]), &base, &win);
  memset(base, 0, a[1]);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
  MPI_Barrier(COMM(a[0]));
  return (intptr_t)win;
}

/* window */
int64_t window_close(args a) {
  MPI_Win win = WIN(a[0]);
  MPI_Win_unlock_all(win);
  return MPI_Win_free(&win);
}

/* window, operation, buffer, bytes, times */
int64_t window_repeat(args a) {
  MPI_Win win = WIN(a[0]);
  char *buffer = BYTES(a[2]);
  int operation = a[1], bytes = a[3], times = a[4];
  int64_t one = 1, previous = 0;
  for (int i = 0; i < times; i++) {
    if (operation == PUT) MPI_Put(buffer, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, win);
    else if (operation == GET) MPI_Get(buffer, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, win);
    else MPI_Fetch_and_op(&one, &previous, MPI_INT64_T, 1, 0, MPI_SUM, win);
    MPI_Win_flush(1, win);
  }
  return previous;
}

/* window, operation, times: as window_repeat, through a pointer into a shared window. A store is
 * sequentially consistent, since a put is complete when it returns. */
int64_t bare_repeat(args a) {
  MPI_Aint size;
  int unit, operation = a[1], times = a[2];
  int64_t *word, sum = 0;
  MPI_Win_shared_query(WIN(a[0]), 1, &size, &unit, &word);
  for (int i = 0; operation == PUT && i < times; i++) __atomic_store_n(word, i, __ATOMIC_SEQ_CST);
  for (int i = 0; operation == GET && i < times; i++) sum += __atomic_load_n(word, __ATOMIC_SEQ_CST);
  for (int i = 0; operation == FETCH_ADD && i < times; i++)
    sum += __atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);
  return sum;
}

static int rank_in(MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static int size_of(MPI_Comm comm) {
  int ranks;
  MPI_Comm_size(comm, &ranks);
  return ranks;
}

static void send_to(int rank, char *buffer, int bytes, int rewrite, MPI_Comm comm) {
  if (rewrite) memset(buffer, 1, bytes);
  MPI_Send(buffer, bytes, MPI_BYTE, rank, 0, comm);
}

/* comm, buffer, bytes, times, rewrite: rank 0 sends and rank 1 receives. */
int64_t stream(args a) {
  MPI_Comm comm = COMM(a[0]);
  int rank = rank_in(comm);
  for (int i = 0; i < a[3]; i++) {
    if (rank == 0) send_to(1, BYTES(a[1]), a[2], a[4], comm);
    else MPI_Recv(BYTES(a[1]), a[2], MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
  }
  return 0;
}

/* comm, buffers, bytes, times, rewrite, depth: as stream, with `depth` messages in flight. */
int64_t deep_stream(args a) {
  MPI_Comm comm = COMM(a[0]);
  int rank = rank_in(comm), bytes = a[2], depth = a[5];
  MPI_Request requests[depth];
  for (int i = 0; i < a[3] + depth; i++) {
    MPI_Request *request = requests + i % depth;
    char *buffer = BYTES(a[1]) + (rank == 1 || a[4] ? (int64_t)(i % depth) * bytes : 0);
    if (i >= depth) MPI_Wait(request, MPI_STATUS_IGNORE);
    *request = MPI_REQUEST_NULL;
    if (i >= a[3]) continue;
    if (rank == 0 && a[4]) memset(buffer, 1, bytes);
    if (rank == 0) MPI_Isend(buffer, bytes, MPI_BYTE, 1, 0, comm, request);
    else MPI_Irecv(buffer, bytes, MPI_BYTE, 0, 0, comm, request);
  }
  return 0;
}

static int64_t now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

/* comm, outgoing, incoming, bytes, times, clock, rewrite: rank 0 notes the time before each round
 * trip. */
int64_t pingpong(args a) {
  MPI_Comm comm = COMM(a[0]);
  int rank = rank_in(comm), bytes = a[3], times = a[4];
  int64_t *clock = (int64_t *)BYTES(a[5]);
  for (int i = 0; i < times; i++) {
    if (rank == 0) {
      clock[i] = now();
      send_to(1, BYTES(a[1]), bytes, a[6], comm);
    }
    MPI_Recv(BYTES(a[2]), bytes, MPI_BYTE, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    if (rank == 1) send_to(0, BYTES(a[1]), bytes, a[6], comm);
  }
  clock[times] = now();
  return 0;
}

/* window, count, flush_each, times: puts to consecutive words of rank 1. */
int64_t small_puts(args a) {
  MPI_Win win = WIN(a[0]);
  int64_t value = 1;
  for (int turn = 0; turn < a[3]; turn++) {
    for (int i = 0; i < a[1]; i++) {
      MPI_Put(&value, 8, MPI_BYTE, 1, 8 * i, 8, MPI_BYTE, win);
      if (a[2] || i == a[1] - 1) MPI_Win_flush(1, win);
    }
  }
  return 0;
}

/* comm, buffer, bytes, times, at_once: as stream, with nonblocking calls. */
int64_t nonblocking_stream(args a) {
  MPI_Comm comm = COMM(a[0]);
  MPI_Request requests[a[4]];
  int rank = rank_in(comm);
  for (int turn = 0; turn < a[3]; turn++) {
    for (int i = 0; i < a[4]; i++) {
      if (rank == 0) MPI_Isend(BYTES(a[1]), a[2], MPI_BYTE, 1, 0, comm, requests + i);
      else MPI_Irecv(BYTES(a[1]) + i * a[2], a[2], MPI_BYTE, 0, 0, comm, requests + i);
    }
    for (int i = 0; i < a[4]; i++) MPI_Wait(requests + i, MPI_STATUS_IGNORE);
  }
  return 0;
}

/* comm, outgoing, incoming, bytes, times: both ranks send and receive at once. */
int64_t halo(args a) {
  MPI_Comm comm = COMM(a[0]);
  MPI_Request requests[2];
  MPI_Status statuses[2];
  int peer = 1 - rank_in(comm);
  for (int turn = 0; turn < a[4]; turn++) {
    MPI_Irecv(BYTES(a[2]), a[3], MPI_BYTE, peer, 0, comm, requests);
    MPI_Isend(BYTES(a[1]), a[3], MPI_BYTE, peer, 0, comm, requests + 1);
    MPI_Waitall(2, requests, statuses);
  }
  return 0;
}

enum { BARRIER, HALO, MESSAGE };

/* comm, outgoing, incoming, bytes, times, kind, nanoseconds, clocks: rank 1 comes that much later,
 * and both note when they enter and leave. */
int64_t late(args a) {
  MPI_Comm comm = COMM(a[0]);
  int rank = rank_in(comm);
  int64_t *clock = (int64_t *)BYTES(a[7]), once[] = {a[0], a[1], a[2], a[3], 1};
  for (int i = 0; i < a[4]; i++) {
    MPI_Barrier(comm);
    for (int64_t end = now() + a[6] + 997 * i; rank == 1 && now() < end;) continue;
    *clock++ = now();
    if (a[5] == BARRIER) MPI_Barrier(comm);
    else if (a[5] == HALO) halo(once);
    else if (rank == 1) MPI_Send(BYTES(a[1]), a[3], MPI_BYTE, 0, 0, comm);
    else MPI_Recv(BYTES(a[2]), a[3], MPI_BYTE, 1, 0, comm, MPI_STATUS_IGNORE);
    *clock++ = now();
  }
  return 0;
}

enum { MESSAGES, PUTS, COPIES };

/* how, comm, window, out, in, bytes, times, steps; then for each step: sends, receives, and a
 * peer and a slot for each of them. A slot is a block of the receiver's memory, and the tag. */
int64_t pattern(args a) {
  int how = a[0], bytes = a[5];
  MPI_Comm comm = COMM(a[1]);
  char *out = BYTES(a[3]), *in = BYTES(a[4]);
  for (int turn = 0; turn < a[6]; turn++) {
    args next = a + 8;
    for (int step = 0; step < a[7]; step++) {
      int sends = *next++, all = sends + *next++;
      MPI_Request requests[all + 1];
      for (int i = 0; i < all; i++, next += 2) {
        int peer = next[0], slot = next[1];
        char *block = in + (int64_t)slot * bytes;
        if (how == MESSAGES && i < sends) MPI_Isend(out, bytes, MPI_BYTE, peer, slot, comm, requests + i);
        else if (how == MESSAGES) MPI_Irecv(block, bytes, MPI_BYTE, peer, slot, comm, requests + i);
        else if (how == PUTS && i < sends) MPI_Put(out, bytes, MPI_BYTE, peer, block - in, bytes, MPI_BYTE, WIN(a[2]));
        else if (i < sends) memcpy(block, out, bytes);
      }
      for (int i = 0; how == MESSAGES && i < all; i++) MPI_Wait(requests + i, MPI_STATUS_IGNORE);
      if (how == PUTS) MPI_Win_flush_all(WIN(a[2]));
      if (how != MESSAGES) MPI_Barrier(comm);
    }
  }
  return 0;
}

/* The collectives take: comm, outgoing, incoming, doubles that each rank passes, times. */
int64_t barriers(args a) {
  for (int i = 0; i < a[4]; i++) MPI_Barrier(COMM(a[0]));
  return 0;
}

static void rewrite(args a) {
  double *values = (double *)BYTES(a[1]);
  for (int64_t i = 0, count = a[3]; i < count; i++) values[i] = 1;
}

int64_t all_reduce(args a) {
  for (int i = 0; i < a[4]; i++) {
    rewrite(a);
    MPI_Allreduce(MPI_IN_PLACE, BYTES(a[1]), a[3], MPI_DOUBLE, MPI_SUM, COMM(a[0]));
  }
  return 0;
}

int64_t broadcast(args a) {
  for (int i = 0, rank = rank_in(COMM(a[0])); i < a[4]; i++) {
    if (rank == 0) rewrite(a);
    MPI_Bcast(BYTES(a[1]), a[3], MPI_DOUBLE, 0, COMM(a[0]));
  }
  return 0;
}

int64_t all_to_all(args a) {
  int each = a[3] / size_of(COMM(a[0]));
  for (int i = 0; i < a[4]; i++) {
    rewrite(a);
    MPI_Alltoall(BYTES(a[1]), each, MPI_DOUBLE, BYTES(a[2]), each, MPI_DOUBLE, COMM(a[0]));
  }
  return 0;
}

/* The scattered updates of BatchSpeed: XOR a random number in at the place that its top bits give. */
#define NEXT(x) ((x) * 6364136223846793005ULL + 1442695040888963407ULL)
#define INDEX(x, length) ((uint64_t)((unsigned __int128)(x) * (length) >> 64))
enum { BUCKET = 65536 };

/* comm, own block of the table, room for 2 buckets of pairs for each rank, log2 of the block's
 * words, state, buckets */
int64_t bucketed_updates(args a) {
  MPI_Comm comm = COMM(a[0]);
  int bits = a[3], ranks = size_of(comm), starts[ranks], sent[ranks], received[ranks], places[ranks];
  uint64_t *table = (uint64_t *)BYTES(a[1]), *out = (uint64_t *)BYTES(a[2]), *in = out + 2L * ranks * BUCKET;
  uint64_t x = a[4], mask = (1ULL << bits) - 1, length = (uint64_t)ranks << bits;
  for (int turn = 0; turn < a[5]; turn++) {
    for (int rank = 0; rank < ranks; rank++) starts[rank] = 2 * BUCKET * rank, sent[rank] = 0;
    for (int i = 0; i < BUCKET; i++) {
      x = NEXT(x);
      uint64_t index = INDEX(x, length);
      int owner = index >> bits;
      uint64_t *pair = out + starts[owner] + sent[owner];
      pair[0] = index & mask;
      pair[1] = x;
      sent[owner] += 2;
    }
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, comm);
    int all = 0;
    for (int rank = 0; rank < ranks; all += received[rank++]) places[rank] = all;
    MPI_Alltoallv(out, sent, starts, MPI_UINT64_T, in, received, places, MPI_UINT64_T, comm);
    for (int i = 0; i < all; i += 2) table[in[i]] ^= in[i + 1];
  }
  return x;
}

/* window, log2 of a rank's words, state, flushes, ranks: 1,024 updates before each flush. */
int64_t accumulated_updates(args a) {
  uint64_t x = a[2], mask = (1ULL << a[1]) - 1, values[1024];
  for (int turn = 0; turn < a[3]; turn++) {
    for (int i = 0; i < 1024; i++) {
      values[i] = x = NEXT(x);
      uint64_t index = INDEX(x, a[4] << a[1]);
      MPI_Accumulate(values + i, 1, MPI_UINT64_T, index >> a[1], 8 * (index & mask), 1, MPI_UINT64_T, MPI_BXOR, WIN(a[0]));
    }
    MPI_Win_flush_all(WIN(a[0]));
  }
  return x;
}

/* window, operation, buffer, times, first cell, side, cells in a row: a square patch of rank 1. */
int64_t patch_repeat(args a) {
  MPI_Win win = WIN(a[0]);
  char *buffer = BYTES(a[2]);
  int operation = a[1], count = a[5] * a[5];
  MPI_Aint first = a[4] * sizeof(double);
  MPI_Datatype patch;
  MPI_Type_vector(a[5], a[5], a[6], MPI_DOUBLE, &patch);
  MPI_Type_commit(&patch);
  for (int i = 0; i < a[3]; i++) {
    if (operation == PUT) MPI_Put(buffer, count, MPI_DOUBLE, 1, first, 1, patch, win);
    else if (operation == GET) MPI_Get(buffer, count, MPI_DOUBLE, 1, first, 1, patch, win);
    else MPI_Accumulate(buffer, count, MPI_DOUBLE, 1, first, 1, patch, MPI_SUM, win);
    MPI_Win_flush(1, win);
  }
  return MPI_Type_free(&patch);
}

/* Fills the ghosts around a plane of n x n cells from its opposite edges. */
static void wrap(int n, double plane[n + 2][n + 2]) {
  for (int y = 1; y <= n; y++) plane[y][0] = plane[y][n], plane[y][n + 1] = plane[y][1];
  memcpy(plane[0], plane[n], sizeof plane[0]);
  memcpy(plane[n + 1], plane[1], sizeof plane[0]);
}

/* comm, block, side, times: the ghosts of a periodic cube that two ranks halve along axis 0. A face
 * is wrapped before it is sent, so it is contiguous and carries the corners. */
int64_t update_ghosts(args a) {
  MPI_Comm comm = COMM(a[0]);
  int n = a[2], last = n / 2, face = (n + 2) * (n + 2), peer = 1 - rank_in(comm);
  double(*block)[n + 2][n + 2] = (void *)BYTES(a[1]);
  MPI_Request requests[4];
  MPI_Status statuses[4];
  for (int turn = 0; turn < a[3]; turn++) {
    MPI_Irecv(block[last + 1], face, MPI_DOUBLE, peer, 0, comm, requests);
    MPI_Irecv(block[0], face, MPI_DOUBLE, peer, 1, comm, requests + 1);
    wrap(n, block[1]);
    MPI_Isend(block[1], face, MPI_DOUBLE, peer, 0, comm, requests + 2);
    wrap(n, block[last]);
    MPI_Isend(block[last], face, MPI_DOUBLE, peer, 1, comm, requests + 3);
    for (int x = 2; x < last; x++) wrap(n, block[x]);
    MPI_Waitall(4, requests, statuses);
  }
  return 0;
}

/* Transposes n x n cells, tile by tile through a padded buffer that stays in the cache. Tiles that go
 * straight to their place take 1.7 times as long. */
enum { TILE = 128 };
static void transpose_square(int n, const double *restrict from, long from_row, double *restrict to, long to_row) {
  static _Alignas(64) double tile[TILE][TILE + 8];
  for (int top = 0; top < n; top += TILE)
    for (int left = 0; left < n; left += TILE) {
      const double *corner = from + top * from_row + left;
      for (int strip = 0; strip < TILE; strip += 8)
        for (int j = 0; j < TILE; j++)
          for (int i = strip; i < strip + 8; i++) tile[j][i] = corner[i * from_row + j];
      for (int j = 0; j < TILE; j++) memcpy(to + (left + j) * to_row + top, tile[j], TILE * sizeof(double));
    }
}

/* comm, rows of the source, rows of the target, room for two squares, side, times: a matrix that two
 * ranks halve along axis 0. A rank's own square needs no buffer, and is left out of the exchange. */
int64_t transpose(args a) {
  MPI_Comm comm = COMM(a[0]);
  int side = a[4], n = side / 2, rank = rank_in(comm), peer = 1 - rank, counts[2] = {0}, starts[2] = {0};
  double *from = (double *)BYTES(a[1]), *to = (double *)BYTES(a[2]), *out = (double *)BYTES(a[3]), *in = out + n * n;
  counts[peer] = n * n;
  for (int turn = 0; turn < a[5]; turn++) {
    transpose_square(n, from + rank * n, side, to + rank * n, side);
    transpose_square(n, from + peer * n, side, out, n);
    MPI_Alltoallv(out, counts, starts, MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, comm);
    for (long i = 0; i < n; i++) memcpy(to + i * side + peer * n, in + i * n, n * sizeof(double));
  }
  return 0;
}
