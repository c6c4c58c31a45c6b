/* A stand-in for libcuda.so.1, which allows no more than cuda.h promises:
 *   - the CPU cannot touch a device address, and fresh memory is not zero;
 *   - a copy happens only when its stream is synchronized;
 *   - a "synchronous" fill may return early, unless its memory or context says otherwise;
 *   - a graph's capture forbids a synchronize or an allocation on every thread that is not relaxed;
 *   - a thread needs a current context;
 *   - an IPC handle opens only in another process of the same host.
 * What a real driver leaves undefined aborts. The functions named fake_* are the tests' controls. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef CUDA_VERSION /* CudaHeaderTest compiles this file after the real header. */
typedef enum {
  CUDA_SUCCESS = 0,
  CUDA_ERROR_INVALID_VALUE = 1,
  CUDA_ERROR_OUT_OF_MEMORY = 2,
  CUDA_ERROR_NOT_INITIALIZED = 3,
  CUDA_ERROR_STUB_LIBRARY = 34,
  CUDA_ERROR_DEVICE_UNAVAILABLE = 46,
  CUDA_ERROR_NO_DEVICE = 100,
  CUDA_ERROR_INVALID_DEVICE = 101,
  CUDA_ERROR_INVALID_CONTEXT = 201,
  CUDA_ERROR_PEER_ACCESS_UNSUPPORTED = 217,
  CUDA_ERROR_INVALID_HANDLE = 400,
  CUDA_ERROR_NOT_FOUND = 500,
  CUDA_ERROR_ILLEGAL_ADDRESS = 700,
  CUDA_ERROR_NOT_SUPPORTED = 801,
  CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803,
  CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED = 900,
} CUresult;
typedef enum {
  CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
  CU_POINTER_ATTRIBUTE_SYNC_MEMOPS = 6,
  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
} CUpointer_attribute;
typedef enum { CU_STREAM_CAPTURE_MODE_GLOBAL = 0, CU_STREAM_CAPTURE_MODE_RELAXED = 2 } CUstreamCaptureMode;
enum {
  CU_CTX_SYNC_MEMOPS = 0x80,
  CU_MEMORYTYPE_HOST = 1,
  CU_MEMORYTYPE_DEVICE = 2,
  CU_STREAM_NON_BLOCKING = 1,
  CU_MEMHOSTALLOC_PORTABLE = 1,
  CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1,
  CU_IPC_HANDLE_SIZE = 64,
};
typedef int CUdevice;
typedef unsigned long long CUdeviceptr, CUmemGenericAllocationHandle;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct { char reserved[CU_IPC_HANDLE_SIZE]; } CUipcMemHandle;
#endif

enum { DEVICES = 2, PAGE = 4096, DEEPEST = 16, GARBAGE = 0xa5 };

struct CUctx_st { int retained; unsigned flags; };

/* The first page of a block's file, which its peers map too. */
typedef struct { atomic_int peers; long serial; } Header;

typedef struct Block {
  struct Block *next;
  enum { OWN, OPENED, PINNED, MAPPED } kind;
  char *address, *data;
  size_t bytes, chunk; /* Only a mapped block has chunks. */
  Header *header;
  int device, file, opens, copies, owner, synchronous;
} Block;

typedef struct Copy {
  struct Copy *next;
  Block *blocks[2];
  char *to, *from; /* With no source, it is a fill. */
  size_t bytes;
  int value;
} Copy;

struct CUstream_st { CUstream next; CUcontext context; Copy *first, **last; };

typedef struct { int pid, file; long serial; size_t bytes; char host[40]; } Handle;
_Static_assert(sizeof(Handle) == sizeof(CUipcMemHandle), "a handle is used to its last byte");

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[DEVICES];
static _Thread_local CUcontext stack[DEEPEST];
static _Thread_local int depth;
static _Thread_local CUstreamCaptureMode capture_mode;
static struct CUstream_st default_stream = {.last = &default_stream.first};
static Block *blocks;
static CUstream streams;
static long serials, used, pins, retained_chunks;
static int initialized;

/* The controls. */
static long devices = DEVICES, capacity = 1L << 30, handles_fail, copies_fail, synchronizes_fail;
static long init_error, exclusive, capturing;

static void unlock(int *unused) { (void)unused, pthread_mutex_unlock(&mutex); }
#define LOCK __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&mutex)
#define REQUIRE(condition, error) if (!(condition)) return CUDA_ERROR_##error
#define STARTED LOCK; REQUIRE(initialized, NOT_INITIALIZED)
#define IN_CONTEXT STARTED; REQUIRE(depth > 0 && current()->retained, INVALID_CONTEXT)
#define UNSAFE_IN_CAPTURE \
  REQUIRE(!capturing || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED, STREAM_CAPTURE_UNSUPPORTED)

static CUcontext current(void) { return depth > 0 ? stack[depth - 1] : NULL; }

static void undefined(const char *what) {
  fprintf(stderr, "fake CUDA: %s\n", what);
  abort();
}

static Block *find(CUdeviceptr address) {
  Block *block = blocks;
  while (block && address - (CUdeviceptr)block->address >= block->bytes) block = block->next;
  return block;
}

static Block *add(Block block) {
  block.next = blocks;
  block.device = (int)(current() - contexts);
  blocks = malloc(sizeof block);
  *blocks = block;
  return blocks;
}

static char *map(size_t bytes, int access, int file) {
  char *at = mmap(NULL, bytes, access, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
  if (at == MAP_FAILED) undefined("the host is out of memory");
  return at;
}

static Block *add_on_device(int kind, int file, size_t bytes) {
  char *mapped = map(PAGE + bytes, PROT_READ | PROT_WRITE, file);
  return add((Block){.kind = kind, .address = map(bytes, PROT_NONE, -1), .data = mapped + PAGE,
                     .bytes = bytes, .header = (Header *)mapped, .file = file});
}

static void discard(Block *block) {
  if (block->copies) undefined("memory is released under a copy");
  Block **link = &blocks;
  while (*link != block) link = &(*link)->next;
  *link = block->next;
  munmap(block->address, block->bytes);
  if (block->header) munmap(block->header, PAGE + block->bytes), close(block->file);
  free(block);
}

static CUstream *link_to(CUstream stream) {
  CUstream *link = &streams;
  while (*link && *link != stream) link = &(*link)->next;
  return link;
}

/* A job's ranks can have the control of this name set from the start. */
__attribute__((constructor)) static void read_environment(void) {
  handles_fail = getenv("FAKE_CUDA_HANDLES_FAIL") != NULL;
}

/* The controls' numbers are those of FakeCuda.Control. Returns the old value. */
long fake_set(int control, long value);
long fake_set(int control, long value) {
  LOCK;
  long *setting = (long *[]){&devices, &capacity, &handles_fail, &copies_fail, &synchronizes_fail,
                             &init_error, &exclusive, &capturing}[control];
  long old = *setting;
  *setting = value;
  return old;
}

/* The blocks, streams and references to contexts that have not been released. */
long fake_live(void);
long fake_live(void) {
  LOCK;
  long count = contexts[0].retained + contexts[1].retained + retained_chunks;
  for (Block *block = blocks; block; block = block->next) count++;
  for (CUstream stream = streams; stream; stream = stream->next) count++;
  return count;
}

/* How often memory has been pinned. */
long fake_pins(void);
long fake_pins(void) {
  LOCK;
  return pins;
}

/* As cuMemAddressReserve, and a cuMemMap for each chunk. cuMemFree_v2 stands for their undoing. */
CUdeviceptr fake_map(size_t chunks, size_t chunk);
CUdeviceptr fake_map(size_t chunks, size_t chunk) {
  LOCK;
  int file = memfd_create("fake-cuda", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, PAGE + chunks * chunk)) undefined("the host is out of memory");
  Block *block = add_on_device(MAPPED, file, chunks * chunk);
  block->chunk = chunk;
  used += block->bytes;
  return (CUdeviceptr)block->address;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
#define NAME(code) case CUDA_ERROR_##code: *name = "CUDA_ERROR_" #code; return CUDA_SUCCESS
  switch (error) {
    NAME(INVALID_VALUE); NAME(OUT_OF_MEMORY); NAME(NOT_INITIALIZED); NAME(NO_DEVICE);
    NAME(INVALID_DEVICE); NAME(INVALID_CONTEXT); NAME(PEER_ACCESS_UNSUPPORTED);
    NAME(INVALID_HANDLE); NAME(NOT_FOUND); NAME(ILLEGAL_ADDRESS); NAME(STUB_LIBRARY);
    NAME(DEVICE_UNAVAILABLE); NAME(NOT_SUPPORTED); NAME(SYSTEM_DRIVER_MISMATCH);
    NAME(STREAM_CAPTURE_UNSUPPORTED);
    default: *name = NULL; return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuInit(unsigned flags) {
  LOCK;
  REQUIRE(flags == 0, INVALID_VALUE);
  REQUIRE(devices > 0, NO_DEVICE);
  if (init_error) return (CUresult)init_error;
  initialized = 1;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  STARTED;
  *count = (int)devices;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  STARTED;
  REQUIRE(ordinal >= 0 && ordinal < devices, INVALID_DEVICE);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  STARTED;
  REQUIRE(device >= 0 && device < devices, INVALID_DEVICE);
  snprintf(name, length, "a stand-in");
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  STARTED;
  REQUIRE(device >= 0 && device < devices, INVALID_DEVICE);
  REQUIRE(!exclusive, DEVICE_UNAVAILABLE);
  *context = &contexts[device];
  if (contexts[device].retained++ == 0) contexts[device].flags = 0;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  STARTED;
  REQUIRE(device >= 0 && device < devices, INVALID_DEVICE);
  REQUIRE(contexts[device].retained > 0, INVALID_CONTEXT);
  if (--contexts[device].retained == 0)
    for (Block *block = blocks; block; block = block->next)
      if (block->device == device) undefined("a context ends before its memory");
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  STARTED;
  REQUIRE((context == &contexts[0] || context == &contexts[1]) && context->retained, INVALID_CONTEXT);
  if (depth == DEEPEST) undefined("contexts are pushed and never popped");
  stack[depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  STARTED;
  REQUIRE(depth > 0, INVALID_CONTEXT);
  *context = stack[--depth];
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  STARTED;
  *context = current();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned *flags) {
  IN_CONTEXT;
  *flags = current()->flags;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetFlags(unsigned flags) {
  IN_CONTEXT;
  current()->flags = flags;
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  STARTED;
  REQUIRE(*mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
  CUstreamCaptureMode old = capture_mode;
  capture_mode = *mode;
  *mode = old;
  return CUDA_SUCCESS;
}

/* Does a stream's copies. */
static void run(CUstream stream) {
  for (Copy *copy; (copy = stream->first); free(copy)) {
    stream->first = copy->next;
    for (int i = 0; i < 2; i++)
      if (copy->blocks[i]) copy->blocks[i]->copies--;
    if (synchronizes_fail) continue;
    if (copy->from) memcpy(copy->to, copy->from, copy->bytes);
    else memset(copy->to, copy->value, copy->bytes);
  }
  stream->last = &stream->first;
}

CUresult cuCtxSynchronize(void) {
  IN_CONTEXT;
  REQUIRE(!capturing, STREAM_CAPTURE_UNSUPPORTED);
  run(&default_stream);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
  IN_CONTEXT;
  UNSAFE_IN_CAPTURE;
  REQUIRE(bytes > 0, INVALID_VALUE);
  REQUIRE(used <= capacity && bytes <= (size_t)(capacity - used), OUT_OF_MEMORY);
  int file = memfd_create("fake-cuda", MFD_CLOEXEC);
  REQUIRE(file >= 0 && ftruncate(file, PAGE + bytes) == 0, OUT_OF_MEMORY);
  Block *block = add_on_device(OWN, file, bytes);
  block->header->serial = ++serials;
  memset(block->data, GARBAGE, bytes);
  used += bytes;
  *address = (CUdeviceptr)block->address;
  return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  IN_CONTEXT;
  Block *block = find(address);
  REQUIRE(block && (block->kind == OWN || block->kind == MAPPED), INVALID_VALUE);
  REQUIRE(address == (CUdeviceptr)block->address, INVALID_VALUE);
  UNSAFE_IN_CAPTURE;
  run(&default_stream);
  if (block->header->peers) undefined("a block is freed while a peer has it open");
  used -= block->bytes;
  discard(block);
  return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
  IN_CONTEXT;
  REQUIRE(bytes > 0 && flags <= CU_MEMHOSTALLOC_PORTABLE, INVALID_VALUE);
  UNSAFE_IN_CAPTURE;
  REQUIRE(bytes <= 1L << 30, OUT_OF_MEMORY);
  *address = memset(map(bytes, PROT_READ | PROT_WRITE, -1), GARBAGE, bytes);
  add((Block){.kind = PINNED, .address = *address, .data = *address, .bytes = bytes});
  pins++;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *address) {
  IN_CONTEXT;
  Block *block = find((CUdeviceptr)address);
  REQUIRE(block && block->kind == PINNED && address == block->address, INVALID_VALUE);
  discard(block);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  STARTED;
  Block *block = find(address);
  REQUIRE(block, INVALID_VALUE);
  if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
    *(int *)value = block->device;
  } else {
    REQUIRE(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE, INVALID_VALUE);
    *(unsigned *)value = block->kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  }
  return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  IN_CONTEXT;
  Block *block = find(address);
  REQUIRE(block && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, INVALID_VALUE);
  REQUIRE(block->kind != MAPPED, NOT_SUPPORTED);
  block->synchronous = *(const unsigned *)value;
  run(&default_stream);
  return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
  STARTED;
  Block *block = find((CUdeviceptr)address);
  REQUIRE(block && block->kind == MAPPED, INVALID_VALUE);
  *handle = (CUdeviceptr)block->address;
  retained_chunks++;
  return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  STARTED;
  REQUIRE(find(handle) && retained_chunks > 0, INVALID_VALUE);
  retained_chunks--;
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
  IN_CONTEXT;
  Block *block = find(address);
  REQUIRE(block, NOT_FOUND);
  *bytes = block->kind == MAPPED ? block->chunk : block->bytes;
  *base = address - (address - (CUdeviceptr)block->address) % *bytes;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  IN_CONTEXT;
  REQUIRE(flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
  CUstream made = malloc(sizeof *made);
  *made = (struct CUstream_st){streams, current(), NULL, &made->first};
  *stream = streams = made;
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  IN_CONTEXT;
  REQUIRE(*link_to(stream), INVALID_HANDLE);
  if (stream->first) undefined("a stream's copies were never awaited");
  *link_to(stream) = stream->next;
  free(stream);
  return CUDA_SUCCESS;
}

/* Where the CPU finds a range; NULL if it passes its block's end. Other addresses are the host's. */
static char *locate(Block *block, CUdeviceptr address, size_t bytes) {
  if (!block) return (char *)address;
  size_t offset = address - (CUdeviceptr)block->address;
  return bytes <= block->bytes - offset ? block->data + offset : NULL;
}

static CUresult enqueue(CUstream stream, Copy copy) {
  REQUIRE(stream == &default_stream || (*link_to(stream) && stream->context == current()), INVALID_HANDLE);
  REQUIRE(copies_fail != 1, ILLEGAL_ADDRESS);
  if (copies_fail) copies_fail--; /* It is the number of the first copy that fails. */
  for (int i = 0; i < 2; i++)
    if (copy.blocks[i]) copy.blocks[i]->copies++;
  Copy *queued = malloc(sizeof copy);
  *queued = copy;
  *stream->last = queued;
  stream->last = &queued->next;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  IN_CONTEXT;
  Copy copy = {.blocks = {find(to), find(from)}, .bytes = bytes};
  copy.to = locate(copy.blocks[0], to, bytes);
  copy.from = locate(copy.blocks[1], from, bytes);
  REQUIRE(copy.to && copy.from, INVALID_VALUE);
  if (to - from < bytes || from - to < bytes) undefined("the ranges of a copy overlap");
  return enqueue(stream, copy);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  IN_CONTEXT;
  Block *block = find(to);
  REQUIRE(block && locate(block, to, bytes), INVALID_VALUE);
  return enqueue(stream, (Copy){.blocks = {block}, .to = locate(block, to, bytes), .bytes = bytes, .value = value});
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t bytes) {
  CUresult result = cuMemsetD8Async(to, value, bytes, &default_stream);
  IN_CONTEXT;
  if (!result && (find(to)->synchronous || current()->flags & CU_CTX_SYNC_MEMOPS)) run(&default_stream);
  return result;
}

CUresult cuStreamSynchronize(CUstream stream) {
  IN_CONTEXT;
  REQUIRE(*link_to(stream), INVALID_HANDLE);
  UNSAFE_IN_CAPTURE;
  run(stream);
  REQUIRE(!synchronizes_fail, ILLEGAL_ADDRESS);
  return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *shared, CUdeviceptr address) {
  IN_CONTEXT;
  Block *block = find(address);
  REQUIRE(block && block->kind == OWN && address == (CUdeviceptr)block->address, INVALID_VALUE);
  Handle handle = {getpid(), block->file, block->header->serial, block->bytes, ""};
  gethostname(handle.host, sizeof handle.host);
  memcpy(shared, &handle, sizeof handle);
  return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle shared, unsigned flags) {
  IN_CONTEXT;
  Handle handle, here = {0};
  memcpy(&handle, &shared, sizeof handle);
  gethostname(here.host, sizeof here.host);
  REQUIRE(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, INVALID_VALUE);
  if (memcmp(handle.host, here.host, sizeof here.host)) undefined("a handle is from another host");
  REQUIRE(handle.pid != getpid(), INVALID_CONTEXT);
  REQUIRE(!handles_fail, INVALID_VALUE); /* As for a device that this process cannot see. */
  Block *block = blocks;
  while (block && !(block->owner == handle.pid && block->header->serial == handle.serial)) block = block->next;
  if (!block) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle.pid, handle.file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(file >= 0, INVALID_VALUE);
    block = add_on_device(OPENED, file, handle.bytes);
    if (block->header->serial != handle.serial) undefined("a handle's block has been freed");
    block->owner = handle.pid;
    block->header->peers++;
  }
  block->opens++;
  *address = (CUdeviceptr)block->address;
  return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  IN_CONTEXT;
  Block *block = find(address);
  REQUIRE(block && block->kind == OPENED && address == (CUdeviceptr)block->address, INVALID_VALUE);
  if (--block->opens == 0) {
    block->header->peers--;
    discard(block);
  }
  return CUDA_SUCCESS;
}
