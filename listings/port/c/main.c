/* Sends every client its own bytes back: port_server [ADDR].
 *
 * On SIGUSR1 it prints its totals. On SIGINT or SIGTERM it stops listening,
 * and gives its clients two seconds to finish. */

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "deadline.h"
#include "echo.h"
#include "report.h"

static void stop(void *loop) { uv_stop(loop); }

static void on_stop(uv_signal_t *watcher, int number) {
  static int stopping; /* One Ctrl-C can arrive twice. */
  if (!stopping) stop(watcher->loop);
  stopping = 1;
}

static void check(int status, const char *what) {
  if (status >= 0) return;
  fprintf(stderr, "port_server: cannot %s: %s\n", what, uv_strerror(status));
  exit(1);
}

static void watch(uv_loop_t *loop, uv_signal_t *watcher, int number, uv_signal_cb callback) {
  check(uv_signal_init(loop, watcher), "watch a signal");
  check(uv_signal_start(watcher, callback, number), "watch a signal");
  uv_unref((uv_handle_t *)watcher);
}

// ANCHOR: serve
static int serve(uv_loop_t *loop, const char *address) {
  Echo *echo;
  int port = echo_start(loop, address, &echo);
  if (port < 0) return port;
  printf("listening on %.*s:%d\n", (int)(strrchr(address, ':') - address), address, port);
  check(fflush(stdout) ? uv_translate_sys_error(errno) : 0, "print");
  uv_run(loop, UV_RUN_DEFAULT);

  /* The second run ends with the last client or the deadline. */
  echo_stop_listening(echo);
  Deadline *deadline = deadline_start(loop, 2000, stop, loop);
  uv_run(loop, UV_RUN_DEFAULT);
  deadline_close(deadline);
  echo_close(echo);
  return 0;
}
// ANCHOR_END: serve

int main(int argc, char **argv) {
  // ANCHOR: setup
  signal(SIGPIPE, SIG_IGN);
  static Stats stats;
  uv_loop_t loop = {.data = &stats};
  check(uv_loop_init(&loop), "make a loop");
  uv_signal_t watchers[3] = {0};
  watch(&loop, &watchers[0], SIGINT, on_stop);
  watch(&loop, &watchers[1], SIGTERM, on_stop);
  watch(&loop, &watchers[2], SIGUSR1, on_report);
  // ANCHOR_END: setup

  const char *address = argc > 1 ? argv[1] : "127.0.0.1:0";
  int status = argc > 2 ? UV_EINVAL : serve(&loop, address);

  for (int i = 0; i < 3; i++) uv_close((uv_handle_t *)&watchers[i], NULL);
  uv_run(&loop, UV_RUN_DEFAULT);
  check(uv_loop_close(&loop), "close the loop");

  if (status == UV_EINVAL) {
    fputs("usage: port_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000\n", stderr);
    return 2;
  }
  if (status < 0)
    fprintf(stderr, "port_server: cannot listen on %s: %s\n", address, uv_strerror(status));
  return status < 0;
}
