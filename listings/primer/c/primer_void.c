#include <stdio.h>

typedef void (*callback_t)(void* data);

static void call_if_set(callback_t cb, void* data) {
  if (cb != NULL)
    cb(data);
}

static void on_tick(void* data) {
  int* left = (int*) data;
  printf("left: %d\n", *left);
}

int main(void) {
  int left = 3;
  call_if_set(on_tick, &left);
  call_if_set(NULL, &left);
}
