#pragma once
#include <uv.h>

/* What the loop's `data` points to. */
typedef struct Stats {
  uint64_t clients;
  uint64_t bytes;
} Stats;

void on_report(uv_signal_t *watcher, int number);
