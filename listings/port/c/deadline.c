#include <stdlib.h>

#include "deadline.h"

struct Deadline {
  uv_timer_t timer;
  void (*expired)(void *);
  void *context;
};

static void on_timer(uv_timer_t *timer) {
  Deadline *deadline = timer->data;
  deadline->expired(deadline->context);
}

static void on_close(uv_handle_t *timer) { free(timer->data); }

Deadline *deadline_start(uv_loop_t *loop, uint64_t ms, void (*expired)(void *), void *context) {
  Deadline *deadline = malloc(sizeof *deadline);
  if (!deadline) abort();
  *deadline = (Deadline){.timer.data = deadline, .expired = expired, .context = context};
  uv_timer_init(loop, &deadline->timer);
  uv_timer_start(&deadline->timer, on_timer, ms, 0);
  uv_unref((uv_handle_t *)&deadline->timer);
  return deadline;
}

void deadline_close(Deadline *deadline) { uv_close((uv_handle_t *)&deadline->timer, on_close); }
