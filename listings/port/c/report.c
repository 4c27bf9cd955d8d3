#include <inttypes.h>
#include <stdio.h>

#include "report.h"

// ANCHOR: on_report
void on_report(uv_signal_t *watcher, int number) {
  const Stats *stats = watcher->loop->data;
  fprintf(stderr, "clients: %" PRIu64 ", bytes: %" PRIu64 "\n",
          stats->clients, stats->bytes);
}
// ANCHOR_END: on_report
