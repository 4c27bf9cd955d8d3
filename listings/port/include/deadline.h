#pragma once
#include <uv.h>

typedef struct Deadline Deadline;

/* Calls `expired(context)` after `ms`, unless the loop ends or the deadline is closed first. */
Deadline *deadline_start(uv_loop_t *loop, uint64_t ms, void (*expired)(void *), void *context);
/* The loop must run again, to free it. */
void deadline_close(Deadline *deadline);
