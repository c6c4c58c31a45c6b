/*
 * Stands before OpenCL's loader, which it depends on for every function that it lacks, and adds
 * what PoCL does not show:
 *
 * - A copy of FAILING_BYTES fails as on AMD: it is not done, and only its event says so.
 * - A command is refused if another queue has an unfinished one on its buffer, and either writes.
 *   A command is unfinished until the host has waited for it, so that no test depends on timing.
 * - The first of several devices is an FPGA emulator, and the others are GPUs.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Objects, sizes and addresses are all words. */
typedef intptr_t word;
#define REAL(name, ...) ((int (*)())dlsym(RTLD_NEXT, #name))(__VA_ARGS__)

enum { FAILING_BYTES = 4242, MOST = 256 };
enum { OUT_OF_RESOURCES = -5, ERROR_IN_WAIT_LIST = -14, INVALID_OPERATION = -59 };
enum { TYPE_GPU = 4, TYPE_ACCELERATOR = 8, DEVICE_TYPE = 0x1000, DEVICE_NAME = 0x102b };
enum { EXECUTION_STATUS = 0x11d3 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct use { word queue, buffer, event; int writes; } uses[MOST];
static int used;
static word emulator, failed_event, kernel_buffers[2];

static int clashes(word queue, word buffer, int writes) {
  for (int i = 0; i < used; i++) {
    if (buffer && uses[i].buffer == buffer && uses[i].queue != queue &&
        (writes || uses[i].writes)) {
      fputs("stand-in: two queues use one buffer at once\n", stderr);
      return 1;
    }
  }
  return 0;
}

/* Enqueues a command with these first six arguments, which reads `from` and writes `to`. */
static int enqueue(const char *name, const word *a, word from, word to, word bytes, word *event) {
  pthread_mutex_lock(&lock);
  int code = INVALID_OPERATION;
  if (!clashes(a[0], from, 0) && !clashes(a[0], to, 1)) {
    if (used + 2 > MOST) abort();
    if (bytes == FAILING_BYTES) {
      code = REAL(clEnqueueMarkerWithWaitList, a[0], 0, NULL, event);
      failed_event = event ? *event : 0;
    } else {
      code = ((int (*)())dlsym(RTLD_NEXT, name))(a[0], a[1], a[2], a[3], a[4], a[5], 0L, 0L, event);
    }
    uses[used++] = (struct use){a[0], from, event ? *event : 0, 0};
    uses[used++] = (struct use){a[0], to, event ? *event : 0, 1};
  }
  pthread_mutex_unlock(&lock);
  return code;
}

#define COMMAND(name, from, to, bytes)                                                       \
  int name(word queue, word b, word c, word d, word e, word f, word n, word l, word *event) { \
    return enqueue(#name, (word[]){queue, b, c, d, e, f}, from, to, bytes, event);           \
  }
COMMAND(clEnqueueWriteBuffer, 0, b, e)
COMMAND(clEnqueueReadBuffer, b, 0, e)
COMMAND(clEnqueueCopyBuffer, b, c, f)
COMMAND(clEnqueueFillBuffer, 0, b, f)
COMMAND(clEnqueueNDRangeKernel, kernel_buffers[0], kernel_buffers[1], 0)

/* As in the heat example, a kernel reads its first argument and writes its second. */
int clSetKernelArg(word kernel, unsigned index, word size, const word *value) {
  if (index < 2) kernel_buffers[index] = *value;
  return REAL(clSetKernelArg, kernel, index, size, value);
}

/* Forgets the commands of a queue, or that of an event. */
static void finished(word queue, word event) {
  pthread_mutex_lock(&lock);
  for (int i = used - 1; i >= 0; i--) {
    if (queue ? uses[i].queue == queue : uses[i].event == event) uses[i] = uses[--used];
  }
  pthread_mutex_unlock(&lock);
}

int clFinish(word queue) {
  int code = REAL(clFinish, queue);
  finished(queue, 0);
  return code;
}

int clWaitForEvents(unsigned count, const word *events) {
  int code = REAL(clWaitForEvents, count, events);
  for (unsigned i = 0; i < count; i++) {
    finished(0, events[i]);
    if (events[i] == failed_event) code = ERROR_IN_WAIT_LIST;
  }
  return code;
}

int clGetEventInfo(word event, unsigned what, word size, int *value, word *length) {
  int code = REAL(clGetEventInfo, event, what, size, value, length);
  if (event == failed_event && what == EXECUTION_STATUS) *value = OUT_OF_RESOURCES;
  return code;
}

int clReleaseEvent(word event) {
  if (event == failed_event) failed_event = 0;
  return REAL(clReleaseEvent, event);
}

int clGetDeviceIDs(word platform, word type, unsigned room, word *devices, unsigned *count) {
  int code = REAL(clGetDeviceIDs, platform, type, room, devices, count);
  if (code == 0 && devices && count && *count > 1) emulator = devices[0];
  return code;
}

int clGetDeviceInfo(word device, unsigned what, word size, void *value, word *length) {
  int code = REAL(clGetDeviceInfo, device, what, size, value, length);
  if (emulator && value && what == DEVICE_TYPE) {
    *(word *)value = device == emulator ? TYPE_ACCELERATOR : TYPE_GPU;
  } else if (emulator && value && what == DEVICE_NAME) {
    snprintf(value, size, device == emulator ? "FPGA Emulation Device" : "a GPU");
  }
  return code;
}
