#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "echo.h"
#include "report.h"

/* Each socket is a block of its own, whose `data` points here. */
struct Echo {
  uv_loop_t *loop;
  uv_stream_t *listener;
  char buffer[64 * 1024];
};

static void *allocate(size_t size) {
  void *block = malloc(size);
  if (!block) abort();
  return block;
}

static uv_stream_t *new_socket(Echo *echo) {
  uv_tcp_t *tcp = allocate(sizeof *tcp);
  uv_tcp_init(echo->loop, tcp); /* It makes no socket yet, so it cannot fail. */
  tcp->data = echo;
  return (uv_stream_t *)tcp;
}

static void on_close(uv_handle_t *handle) { free(handle); }

static void close_socket(void *handle) {
  if (!uv_is_closing(handle)) uv_close(handle, on_close);
}

static void on_alloc(uv_handle_t *client, size_t suggested, uv_buf_t *out) {
  Echo *echo = client->data;
  *out = uv_buf_init(echo->buffer, sizeof echo->buffer);
}

static void on_read(uv_stream_t *client, ssize_t count, const uv_buf_t *lent);

static void on_write(uv_write_t *request, int status) {
  uv_stream_t *client = request->handle;
  free(request);
  if (status < 0 || uv_read_start(client, on_alloc, on_read) < 0) close_socket(client);
}

// ANCHOR: send
/* Writes what the socket takes. If bytes are left, queues a copy and stops reading. */
static int send_back(uv_stream_t *client, uv_buf_t bytes) {
  int sent = uv_try_write(client, &bytes, 1);
  if (sent == UV_EAGAIN) sent = 0;
  if (sent < 0 || (size_t)sent == bytes.len) return sent;

  size_t left = bytes.len - sent;
  uv_write_t *request = allocate(sizeof *request + left);
  uv_buf_t rest = uv_buf_init(memcpy(request + 1, bytes.base + sent, left), left);
  uv_read_stop(client);
  int status = uv_write(request, client, &rest, 1, on_write);
  if (status < 0) free(request);
  return status;
}

static void on_read(uv_stream_t *client, ssize_t count, const uv_buf_t *lent) {
  if (count == 0) return;
  if (count > 0) ((Stats *)client->loop->data)->bytes += count;
  /* We read only while no write is queued, so closing at UV_EOF loses no reply. */
  if (count < 0 || send_back(client, uv_buf_init(lent->base, count)) < 0)
    close_socket(client);
}
// ANCHOR_END: send

static void on_connection(uv_stream_t *listener, int status) {
  if (status < 0) return;
  uv_stream_t *client = new_socket(listener->data);
  status = uv_accept(listener, client);
  if (status == 0) status = uv_tcp_nodelay((uv_tcp_t *)client, 1);
  if (status == 0) status = uv_tcp_keepalive((uv_tcp_t *)client, 1, 60);
  if (status == 0) status = uv_read_start(client, on_alloc, on_read);
  if (status == 0) ((Stats *)listener->loop->data)->clients++;
  else close_socket(client);
}

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} Address;

static int parse(const char *text, Address *out) {
  char ip[64], port[6], extra;
  int is_v6 = text[0] == '[';
  const char *format = is_v6 ? "[%63[^]]]:%5[0-9]%c" : "%63[^:]:%5[0-9]%c";
  if (sscanf(text, format, ip, port, &extra) != 2 || atoi(port) > 65535) return UV_EINVAL;
  return is_v6 ? uv_ip6_addr(ip, atoi(port), &out->v6) : uv_ip4_addr(ip, atoi(port), &out->v4);
}

int echo_start(uv_loop_t *loop, const char *address, Echo **out) {
  Echo *echo = allocate(sizeof *echo);
  echo->loop = loop;
  echo->listener = new_socket(echo);
  Address local;
  int size = sizeof local, status = parse(address, &local);
  if (status == 0) status = uv_tcp_bind((uv_tcp_t *)echo->listener, &local.any, 0);
  if (status == 0) status = uv_listen(echo->listener, SOMAXCONN, on_connection);
  if (status == 0) status = uv_tcp_getsockname((uv_tcp_t *)echo->listener, &local.any, &size);
  if (status < 0) {
    echo_close(echo);
    return status;
  }
  *out = echo;
  return ntohs(local.any.sa_family == AF_INET6 ? local.v6.sin6_port : local.v4.sin_port);
}

void echo_stop_listening(Echo *echo) {
  if (echo->listener) close_socket(echo->listener);
  echo->listener = NULL;
}

static void close_if_ours(uv_handle_t *handle, void *echo) {
  if (handle->data == echo) close_socket(handle);
}

void echo_close(Echo *echo) {
  uv_walk(echo->loop, close_if_ours, echo);
  free(echo); /* The callbacks that are still to come do not use it. */
}
