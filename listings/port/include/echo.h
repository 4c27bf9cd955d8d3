#pragma once
#include <uv.h>

typedef struct Echo Echo;

/* Returns the port and sets `*out`, or returns an error: UV_EINVAL for a bad address. */
int echo_start(uv_loop_t *loop, const char *address, Echo **out);
void echo_stop_listening(Echo *echo);
/* Closes every socket, and frees `echo`. The loop must run again. */
void echo_close(Echo *echo);
