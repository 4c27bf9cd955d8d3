#include <stdio.h>

struct timer_s { int ticks; };
typedef struct timer_s my_timer_t;

static void tick(my_timer_t* timer) {
  timer->ticks++;
}

int main(void) {
  my_timer_t timer = { 0 };
  tick(&timer);
  if (timer.ticks)
    printf("ticks: %d\n", timer.ticks);
}
