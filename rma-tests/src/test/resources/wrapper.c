/* A program linked with MPI that runs a command in a child. If its first argument is "started", it
 * starts MPI first. It has a second thread, as one that uses OpenBLAS has. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *idle(void *unused) {
  pause();
  return unused;
}

int main(int count, char **arguments) {
  int started = strcmp(arguments[1], "started") == 0, status;
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  if (started) MPI_Init(NULL, NULL);
  if (fork() == 0) _exit(execvp(arguments[2], arguments + 2));
  wait(&status);
  if (started) MPI_Finalize();
  return status != 0;
}
