#pragma once
#include <uv.h>

typedef struct Deadline Deadline;

/* Calls `expired(context)` after `ms`. The timer does not keep the loop alive. */
Deadline *deadline_start(uv_loop_t *loop, uint64_t ms, void (*expired)(void *), void *context);
/* The loop must run again, to free it. */
void deadline_close(Deadline *deadline);
