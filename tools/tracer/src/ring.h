/* The hooks' end of the memory that they share with the tracer; ring.rs is the
 * other. What is written here survives a crash, and costs no system call. */

enum { RING_WORDS = 1 << 20, MAP_BYTES = 1 << 28, MOST_FRAMES = 48 };
enum { PHASE, CALL, REFUSED, STATE, QUEUED, ENTER, OWN_CODE, LEAVE, OUTPUT, LOOP_CLOSE, TASK };

static struct {
  _Atomic uint64_t head, padding[7], tail;
  _Atomic uint64_t brief; /* Set once the tracer keeps no more steps. */
  uint64_t more_padding[6], words[RING_WORDS];
  /* For every four bytes of the executable: OWN_LINE, BEFORE_OWN_LINE or 0. */
  uint8_t own[MAP_BYTES];
}* shared;

static pthread_mutex_t writer = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t load_address;
static __thread uint64_t thread_id;
/* Set while this thread writes a record, which a signal handler then must not. */
static __thread volatile int writing;
/* How long this thread has waited for the tracer, in nanoseconds. */
static __thread uint64_t held_up;

static uint64_t clock_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static uint64_t now(void) {
  return clock_ns(CLOCK_MONOTONIC);
}

static void wait_for_tracer(void) {
  uint64_t start = now();
  usleep(100);
  held_up += now() - start;
}

/* Writes one record, and returns its time. */
static uint64_t emit(int kind, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                     const uint64_t* rest, size_t count) {
  if (shared == NULL || writing)
    return 0;
  int saved = errno;
  writing = 1;
  if (thread_id == 0)
    thread_id = syscall(SYS_gettid);
  if (pthread_mutex_trylock(&writer) != 0) {
    uint64_t start = now();
    pthread_mutex_lock(&writer);
    held_up += now() - start;
  }
  uint64_t head = shared->head;
  while (head + 6 + count - shared->tail > RING_WORDS)
    wait_for_tracer();
  uint64_t fields[6] = {kind | count << 8 | thread_id << 32, now(), a, b, c, d};
  for (size_t i = 0; i < 6 + count; i++)
    shared->words[head++ % RING_WORDS] = i < 6 ? fields[i] : rest[i - 6];
  atomic_store_explicit(&shared->head, head, memory_order_release);
  pthread_mutex_unlock(&writer);
  writing = 0;
  errno = saved;
  return fields[1];
}

/* The second is for a function into which a line of the program has been inlined. */
enum { OWN_LINE = 1, BEFORE_OWN_LINE };

static int ownership(uint64_t offset) {
  return offset / 4 < MAP_BYTES ? shared->own[offset / 4] : 0;
}

static int note_load_address(struct dl_phdr_info* executable, size_t size, void* unused) {
  load_address = executable->dlpi_addr;
  return 1;
}

static void detach(void) {
  shared = NULL;
}

static void attach(void) {
  const char* value = getenv("TRACER_FD");
  if (value == NULL)
    return;
  int fd = atoi(value);
  shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (shared == MAP_FAILED) {
    perror("the tracer cannot map its memory");
    _exit(1);
  }
  close(fd);
  dl_iterate_phdr(note_load_address, NULL);
  /* A child of the program is not traced. */
  unsetenv("TRACER_FD");
  pthread_atfork(NULL, NULL, detach);
}
