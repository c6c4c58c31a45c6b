/* Preloaded, logs the writes to .part files in the file that WRITES names, and syncs no folder. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A line has the process, the offset, the bytes, and the file's size before the write. */
static ssize_t logged(int fd, long call, const void *data, size_t bytes, off64_t offset) {
  char link[64], name[4096] = "", line[128];
  struct stat before;
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  if (readlink(link, name, sizeof name - 1) > 0 && strstr(name, ".part") && !fstat(fd, &before)) {
    int log = open(getenv("WRITES"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    long at = call == SYS_write ? lseek(fd, 0, SEEK_CUR) : offset;
    syscall(SYS_write, log, line, sprintf(line, "%d %ld %zu %ld\n", getpid(), at, bytes, before.st_size));
    close(log);
  }
  return syscall(call, fd, data, bytes, offset);
}

ssize_t write(int fd, const void *data, size_t bytes) { return logged(fd, SYS_write, data, bytes, 0); }

ssize_t pwrite64(int fd, const void *data, size_t bytes, off64_t offset) {
  return logged(fd, SYS_pwrite64, data, bytes, offset);
}

int fsync(int fd) {
  struct stat file;
  if (fstat(fd, &file) || !S_ISDIR(file.st_mode)) return syscall(SYS_fsync, fd);
  errno = EINVAL;
  return -1;
}
