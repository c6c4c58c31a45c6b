/* GridSpeed's cases on Global Arrays, on two ranks. For each case that standard input names by its
 * first letter, it prints the nanoseconds of one repetition. Upper bounds are inclusive. */
#include <ga.h>
#include <macdecls.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { MATRIX = 1000, ROW = 600, COLUMN = 300, SIDE = 64, CUBE = 128, LIMIT_SECONDS = 60 };

static int rank, matrix, cube;
static int low[] = {ROW, COLUMN}, high[] = {ROW + SIDE - 1, COLUMN + SIDE - 1}, row[] = {SIDE};
static double values[SIDE * SIDE], fetched[SIDE * SIDE], one = 1, multiple;

/* The seconds that the slower rank takes. Without a fence, a write is complete only locally. */
static double run(char work, int times) {
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = -MPI_Wtime();
  for (int i = 0; i < times && (rank == 0 || work == 'u'); i++) {
    if (work == 'u') GA_Update_ghosts(cube);
    else if (work == 'g') NGA_Get(matrix, low, high, fetched, row);
    else {
      GA_Init_fence();
      if (work == 'p') NGA_Put(matrix, low, high, values, row);
      else NGA_Acc(matrix, low, high, values, row, &one);
      GA_Fence();
      multiple = work == 'p' ? 1 : multiple + 1;
    }
  }
  seconds += MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

static void check_patch(char work) {
  if (work != 'g') NGA_Get(matrix, low, high, fetched, row);
  for (int i = 0; i < SIDE * SIDE; i++) {
    if (fetched[i] != multiple * values[i]) GA_Error("wrong patch", i);
    fetched[i] = 0;
  }
}

/* Numbers the block's cells and clears its ghosts, or checks both. */
static void visit_cube(int check) {
  int lengths[3], strides[2];
  double(*block)[CUBE + 2][CUBE + 2];
  NGA_Access_ghosts(cube, lengths, &block, strides);
  if (lengths[0] != CUBE / 2 + 2) GA_Error("wrong block", lengths[0]);
  for (int x = -1; x <= CUBE / 2; x++)
    for (int y = -1; y <= CUBE; y++)
      for (int z = -1; z <= CUBE; z++) {
        int ghost = x < 0 || x == CUBE / 2 || y < 0 || y == CUBE || z < 0 || z == CUBE;
        int plane = (rank * CUBE / 2 + x + CUBE) % CUBE;
        double value = 1 + (plane * CUBE + (y + CUBE) % CUBE) * CUBE + (z + CUBE) % CUBE;
        if (!check) block[x + 1][y + 1][z + 1] = ghost ? 0 : value;
        else if (block[x + 1][y + 1][z + 1] != value) GA_Error("wrong ghost", x);
      }
  NGA_Release_update_ghosts(cube);
  GA_Sync();
}

/* Sleeps until there is one, to leave the cores to the other contenders. 0 is the end. */
static char next_work(void) {
  char work = 0;
  MPI_Request request;
  if (rank == 0 && scanf(" %c", &work) != 1) work = 0;
  MPI_Ibcast(&work, 1, MPI_CHAR, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) usleep(20000);
  return work;
}

int main(int argc, char **argv) {
  alarm(LIMIT_SECONDS);
  MPI_Init(&argc, &argv);
  GA_Initialize();
  MA_init(C_DBL, 1 << 22, 1 << 22);
  rank = GA_Nodeid();
  matrix = NGA_Create(C_DBL, 2, (int[]){MATRIX, MATRIX}, "matrix", (int[]){-1, MATRIX});
  cube = NGA_Create_ghosts(C_DBL, 3, (int[]){CUBE, CUBE, CUBE}, (int[]){1, 1, 1}, "cube", (int[]){-1, CUBE, CUBE});
  if (NGA_Locate(matrix, low) != 1) GA_Error("wrong owner", 0);
  GA_Zero(matrix);
  for (int i = 0; i < SIDE * SIDE; i++) values[i] = i + 1;
  visit_cube(0);
  for (char work; alarm(0), (work = next_work());) {
    alarm(LIMIT_SECONDS);
    int times = 1;
    double seconds;
    while ((seconds = run(work, times)) < 0.015 || times == 1) times *= 2; /* Warms up, too. */
    if (work == 'u') visit_cube(1);
    else if (rank == 0) check_patch(work);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("ns %.1f\n", seconds * 1e9 / times);
    fflush(stdout);
  }
  alarm(LIMIT_SECONDS);
  GA_Destroy(cube);
  GA_Destroy(matrix);
  GA_Terminate();
  return MPI_Finalize();
}
