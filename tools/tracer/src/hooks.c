/* Linked into a traced program with --wrap, so that it calls these in place of
 * libuv's functions. They only report: follow.rs makes sense of the records. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <unwind.h>
#include <uv.h>

#include "apis.h"
#include "ring.h"

_Static_assert(sizeof(long) == 8, "the tracer needs a 64-bit system");

#define NUMBER(name, role, callback) API_##name,
enum { APIS(NUMBER) };
enum { Init, Use, Serve, Close, Request, Job, Loop };

/* Whether libuv is the caller. Its own handles and requests are not reported. */
static __thread int in_libuv;
/* The loop that this thread is running, and the frame of its current callback. */
static __thread uv_loop_t* running;
static __thread void* callback_frame;

/* ---- Where a call came from ---- */

struct stack {
  size_t count;
  uint64_t frames[MOST_FRAMES];
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context* context, void* argument) {
  struct stack* stack = argument;
  if (callback_frame && _Unwind_GetCFA(context) > (uintptr_t) callback_frame)
    return _URC_END_OF_STACK;
  uint64_t offset = _Unwind_GetIP(context) - 1 - load_address;
  stack->frames[stack->count++] = offset;
  int is_last = stack->count == MOST_FRAMES || ownership(offset) == OWN_LINE;
  return is_last ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static void walk(struct stack* stack) {
  uint64_t start = now();
  _Unwind_Backtrace(add_frame, stack);
  held_up += now() - start;
}

/* The outermost function of the program's own that the current callback has entered. */
static __thread struct {
  uintptr_t* frame;
  uintptr_t return_address;
} outermost;

/* The compiler calls this at the start of each function. That is how a closure is
 * found behind a library's callback, whatever the library does to reach it. */
void __sanitizer_cov_trace_pc(void) {
  if (callback_frame == NULL || shared == NULL)
    return;
  uint64_t offset = (uintptr_t) __builtin_return_address(0) - 1 - load_address;
  if (!ownership(offset))
    return;
  uintptr_t* frame = __builtin_frame_address(1);
  if (frame < outermost.frame && outermost.frame[1] == outermost.return_address)
    return;
  outermost.frame = frame;
  outermost.return_address = frame[1];
  emit(OWN_CODE, offset, 0, 0, 0, NULL, 0);
}

/* ---- Callbacks ---- */

/* What the scheduler has done with this thread. */
struct usage {
  uint64_t time, cpu, runnable, sleeps;
};

static struct usage measure(void) {
  int saved = errno;
  struct usage usage = {now(), clock_ns(CLOCK_THREAD_CPUTIME_ID), 0, 0};
  char text[80] = "";
  struct rusage rusage;
  int fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  if (fd >= 0 && read(fd, text, sizeof(text) - 1) > 0)
    sscanf(text, "%*u %lu", &usage.runnable);
  if (fd >= 0)
    close(fd);
  getrusage(RUSAGE_THREAD, &rusage);
  usage.sleeps = rusage.ru_nvcsw;
  errno = saved;
  return usage;
}

/* Measuring takes system calls, so it is done at most once in this many nanoseconds. */
enum { STALE = 5000000 };

/* How much of `elapsed` the thread spent working or asleep, and not waiting for a core. */
static uint64_t own_time(int64_t elapsed, struct usage before) {
  if (elapsed < STALE)
    return elapsed < 0 ? 0 : elapsed;
  struct usage after = measure();
  int64_t own = after.sleeps == before.sleeps ? after.cpu - before.cpu
                                              : elapsed - (after.runnable - before.runnable);
  return own < 0 ? 0 : own < elapsed ? own : elapsed;
}

static void report_state(uv_handle_t* handle) {
  int active = uv_is_active(handle);
  size_t queued = 0;
  if (handle->type == UV_TCP || handle->type == UV_NAMED_PIPE || handle->type == UV_TTY)
    queued = ((uv_stream_t*) handle)->write_queue_size;
  if (handle->type == UV_UDP) {
    queued = ((uv_udp_t*) handle)->send_queue_size;
    /* A send makes it active too, but no hook runs when that ends. */
    active = active && ((uv_udp_t*) handle)->recv_cb != NULL;
  }
  int flags = !!active | !!uv_has_ref(handle) << 1 | !!uv_is_closing(handle) << 2;
  emit(STATE, (uintptr_t) handle, flags, queued, 0, NULL, 0);
}

/* Every callback of libuv takes at most five integers or pointers, and returns nothing. */
typedef void (*callback_t)(long, long, long, long, long);
enum { MAIN_CALLBACK, ALLOC_CALLBACK, POOL_CALLBACK };

/* libuv is given a thunk in place of each callback. The thunk knows its slot. */
enum { SLOTS = 1024 };
static struct slot {
  _Atomic int taken;
  callback_t function;
  int api, role, which;
  long offset; /* From the request to the first argument. */
} slots[SLOTS];

__attribute__((noinline)) static void run_slot(long a, long b, long c, long d, long e, int index) {
  static __thread struct usage recent;
  struct slot* slot = &slots[index];
  int was_in_libuv = in_libuv, has_handle = slot->role < Close;
  void* outer_frame = callback_frame;
  __auto_type outer = outermost;

  uint64_t function = slot->function ? (uintptr_t) slot->function - load_address : 0;
  if (now() - recent.time > STALE)
    recent = measure();
  struct usage before = recent;
  uint64_t start = emit(ENTER, slot->api, a - slot->offset, function, slot->which, NULL, 0);
  uint64_t held_up_before = held_up;
  if (has_handle)
    report_state((uv_handle_t*) a);

  in_libuv = 0;
  callback_frame = __builtin_frame_address(0);
  outermost.frame = NULL;
  if (slot->function)
    slot->function(a, b, c, d, e);
  outermost = outer;
  callback_frame = outer_frame;
  in_libuv = was_in_libuv;

  int64_t elapsed = now() - start - (held_up - held_up_before);
  emit(LEAVE, own_time(elapsed, before), 0, 0, 0, NULL, 0);
}

#define X4(f, n) f(n##0) f(n##1) f(n##2) f(n##3)
#define X8(f, n) X4(f, n) f(n##4) f(n##5) f(n##6) f(n##7)
#define X64(f, n) X8(f, n##0) X8(f, n##1) X8(f, n##2) X8(f, n##3) \
                  X8(f, n##4) X8(f, n##5) X8(f, n##6) X8(f, n##7)
#define X512(f, n) X64(f, n##0) X64(f, n##1) X64(f, n##2) X64(f, n##3) \
                   X64(f, n##4) X64(f, n##5) X64(f, n##6) X64(f, n##7)
/* The digits make an octal number. */
#define THUNK(n) \
  static void thunk_##n(long a, long b, long c, long d, long e) { run_slot(a, b, c, d, e, n); }
#define THUNK_NAME(n) thunk_##n,
X512(THUNK, 00) X512(THUNK, 01)
static const callback_t thunks[SLOTS] = {X512(THUNK_NAME, 00) X512(THUNK_NAME, 01)};

static long thunk_for(long function, int api, int role, int which, long offset) {
  static pthread_mutex_t claiming = PTHREAD_MUTEX_INITIALIZER;
  for (unsigned long tried = 0; tried < SLOTS; tried++) {
    int index = ((unsigned long) function / 16 + api * 31 + tried) % SLOTS;
    struct slot* slot = &slots[index];
    if (!slot->taken) {
      pthread_mutex_lock(&claiming);
      if (!slot->taken) {
        *slot = (struct slot){0, (callback_t) function, api, role, which, offset};
        slot->taken = 1;
      }
      pthread_mutex_unlock(&claiming);
    }
    if ((long) slot->function == function && slot->api == api && slot->which == which)
      return (long) thunks[index];
  }
  fprintf(stderr, "the tracer cannot follow more than %d different callbacks\n", SLOTS);
  abort();
}

/* ---- The program's calls ---- */

static __thread long submitting, submitting_api, newest_async;

static void report_queued(long request) {
  const char* size = getenv("UV_THREADPOOL_SIZE");
  emit(QUEUED, request, size ? atoi(size) : 4, 0, 0, NULL, 0);
}

/* Integers and floats travel in separate registers, so this type can forward any of the APIS. */
typedef long api_t(long, long, long, long, long, long, long, double, double);

__attribute__((noinline))
static long call(api_t* real, int api, int role, int callback, long* a, double x, double y) {
  int is_synchronous = role == Job && a[api == API_queue_work ? 2 : callback] == 0;
  if (shared == NULL || in_libuv || is_synchronous)
    return real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], x, y);

  int is_request = role == Request || role == Job;
  long subject = a[role == Init || role == Job];
  uv_handle_t* handle = (uv_handle_t*) (role == Request ? a[1] : subject);
  if (role == Job || role == Loop)
    handle = NULL;
  long loop = role == Init || handle == NULL ? a[0] : (long) handle->loop;

  if (api == API_async_init)
    newest_async = subject;

  /* Walking the stack is the dearest thing here, so it is left out where no finding needs it. */
  struct stack stack;
  stack.count = 0;
  if (role == Init || role == Close || role == Job || loop != (long) running ||
      (role == Request && !shared->brief))
    walk(&stack);

  long work = api == API_queue_work ? a[2] - load_address : 0;
  if (callback && (a[callback] || is_request || role == Close))
    a[callback] = thunk_for(a[callback], api, role, MAIN_CALLBACK, 0);
  if ((api == API_read_start || api == API_udp_recv_start) && a[1])
    a[1] = thunk_for(a[1], api, role, ALLOC_CALLBACK, 0);
  if (work)
    a[2] = thunk_for(a[2], api, role, POOL_CALLBACK, 0);

  /* Before the call, which may abort, or start a job on another thread. */
  emit(CALL, api, subject, loop, (long) handle, stack.frames, stack.count);
  if (work)
    report_queued(subject);
  submitting = role == Job && !work ? subject : 0;
  submitting_api = api;
  in_libuv = 1;
  long status = real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], x, y);
  in_libuv = submitting = 0;

  /* These two return nothing, and a failed uv_spawn still makes a handle. */
  int failed = (int) status < 0 && api != API_close && api != API_pipe_connect && api != API_spawn;
  if (failed && (role == Init || role == Close || is_request))
    emit(REFUSED, api, subject, 0, 0, NULL, 0);
  else if (handle)
    report_state(handle);
  uv_process_t* process = (uv_process_t*) handle;
  if (api == API_spawn && (int) status == 0)
    process->exit_cb = (uv_exit_cb) thunk_for((long) process->exit_cb, api, role, MAIN_CALLBACK, 0);
  return status;
}

#define HOOK(name, role, callback)                                              \
  api_t __real_uv_##name;                                                       \
  long __wrap_uv_##name(long a, long b, long c, long d, long e, long f, long g, \
                        double x, double y) {                                   \
    long arguments[] = {a, b, c, d, e, f, g};                                   \
    return call(__real_uv_##name, API_##name, role, callback, arguments, x, y); \
  }
APIS(HOOK)

void __real_uv__work_submit(uv_loop_t* loop, long job, int kind, long work, long done);
void __wrap_uv__work_submit(uv_loop_t* loop, long job, int kind, long work, long done) {
  if (submitting) {
    work = thunk_for(work, submitting_api, Job, POOL_CALLBACK, job - submitting);
    report_queued(submitting);
  }
  __real_uv__work_submit(loop, job, kind, work, done);
}

/* ---- The loop ---- */

/* The pending and closing phases are static functions, which the linker cannot
 * wrap. They are exactly the gaps between the others. */
enum { RUN, RETURN, NEXT, IDLE, PREPARE, POLL, PENDING, CHECK, CLOSING, TIMERS };

static void phase(uv_loop_t* loop, int which, int value) {
  emit(PHASE, (uintptr_t) loop, which, value, 0, NULL, 0);
}

#define WRAP(name, before, after)               \
  void __real_uv__run_##name(uv_loop_t* loop);  \
  void __wrap_uv__run_##name(uv_loop_t* loop) { \
    phase(loop, before, 0);                     \
    __real_uv__run_##name(loop);                \
    after;                                      \
  }

WRAP(idle, IDLE, )
WRAP(prepare, PREPARE, )
WRAP(check, CHECK, phase(loop, CLOSING, 0))
WRAP(timers, TIMERS, phase(loop, NEXT, 0))

void __real_uv__io_poll(uv_loop_t* loop, int timeout);
void __wrap_uv__io_poll(uv_loop_t* loop, int timeout) {
  phase(loop, POLL, timeout);
  __real_uv__io_poll(loop, timeout);
  phase(loop, PENDING, 0);
}

int __real_uv_run(uv_loop_t* loop, uv_run_mode mode);
int __wrap_uv_run(uv_loop_t* loop, uv_run_mode mode) {
  struct stack stack = {0};
  uv_loop_t* outer = running;
  if (shared)
    walk(&stack);
  emit(PHASE, (uintptr_t) loop, RUN, mode, 0, stack.frames, stack.count);
  running = loop;
  in_libuv++;
  int alive = __real_uv_run(loop, mode);
  in_libuv--;
  running = outer;
  phase(loop, RETURN, alive);
  return alive;
}

int __real_uv_loop_init(uv_loop_t* loop);
int __wrap_uv_loop_init(uv_loop_t* loop) {
  in_libuv++;
  int status = __real_uv_loop_init(loop);
  in_libuv--;
  return status;
}

int __real_uv_loop_close(uv_loop_t* loop);
int __wrap_uv_loop_close(uv_loop_t* loop) {
  struct stack stack = {0};
  if (shared)
    walk(&stack);
  in_libuv++;
  int status = __real_uv_loop_close(loop);
  in_libuv--;
  emit(LOOP_CLOSE, (uintptr_t) loop, status, 0, 0, stack.frames, stack.count);
  return status;
}

/* ---- Output ---- */

/* The pipe that the tracer gave the program for its output. */
static struct stat output;

__attribute__((constructor)) static void start(void) {
  fstat(1, &output);
  attach();
}

static int is_output(int fd) {
  struct stat file;
  return (fd == 1 || fd == 2) && shared && !writing && fstat(fd, &file) == 0 &&
         file.st_ino == output.st_ino && file.st_dev == output.st_dev;
}

/* Output goes among the records, which keeps the two in order. */
static size_t divert(int fd, const char* bytes, size_t length) {
  enum { PIECE = 4096 };
  struct stack stack = {0};
  uint64_t rest[MOST_FRAMES + PIECE / 8];
  if (shared->brief)
    return length;
  /* What a child or the C library has put in the pipe comes first. */
  int unread, patience = 200;
  while (ioctl(fd, FIONREAD, &unread) == 0 && unread > 0 && patience-- > 0)
    wait_for_tracer();
  walk(&stack);
  memcpy(rest, stack.frames, stack.count * 8);
  for (size_t done = 0; done < length; done += PIECE) {
    size_t piece = length - done < PIECE ? length - done : PIECE;
    memcpy(rest + stack.count, bytes + done, piece);
    emit(OUTPUT, stack.count, piece, 0, 0, rest, stack.count + (piece + 7) / 8);
  }
  return length;
}

/* Takes a write that is really a report from await-uv's runtime/traced.rs. */
static int take_task_report(int fd, const void* bytes, size_t length) {
  enum { ENTERED, SPAWNED };
  static __thread long runtime;
  uint64_t words[3];
  if (fd != 2 || length != sizeof(words) || memcmp(bytes, "\0a task", 8) != 0)
    return 0;
  memcpy(words, bytes, length);
  struct stack stack = {0};
  if (words[1] == ENTERED)
    runtime = newest_async;
  if (words[1] == SPAWNED && shared)
    walk(&stack);
  emit(TASK, words[1], words[2], runtime, 0, stack.frames, stack.count);
  return 1;
}

ssize_t __real_write(int fd, const void* bytes, size_t length);
ssize_t __wrap_write(int fd, const void* bytes, size_t length) {
  if (take_task_report(fd, bytes, length))
    return length;
  return is_output(fd) ? divert(fd, bytes, length) : __real_write(fd, bytes, length);
}

ssize_t __real_writev(int fd, const struct iovec* pieces, int count);
ssize_t __wrap_writev(int fd, const struct iovec* pieces, int count) {
  if (!is_output(fd))
    return __real_writev(fd, pieces, count);
  size_t total = 0;
  for (int i = 0; i < count; i++)
    total += divert(fd, pieces[i].iov_base, pieces[i].iov_len);
  return total;
}
