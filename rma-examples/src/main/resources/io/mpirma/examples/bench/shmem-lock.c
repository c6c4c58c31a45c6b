/* Both processes take and release OpenSHMEM's lock; prints the nanoseconds for each of one's turns. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long lock;

static double run(int times) {
  struct timespec start, end;
  shmem_barrier_all();
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int i = 0; i < times; i++) {
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
  }
  shmem_barrier_all();
  clock_gettime(CLOCK_MONOTONIC, &end);
  return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / times;
}

int main(int argc, char **argv) {
  shmem_init();
  run(atoi(argv[argc - 1]) / 4 + 1);
  double nanos = run(atoi(argv[argc - 1]));
  if (shmem_my_pe() == 0) printf("ns %.1f\n", nanos);
  fflush(stdout);
  shmem_finalize();
  return 0;
}
