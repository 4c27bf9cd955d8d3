#include <stdio.h>

#define DEFINE_START(name)         \
  static void name##_start(void) { \
    puts(#name " started");        \
  }

DEFINE_START(idle)
DEFINE_START(check)

int main(void) {
  idle_start();
  check_start();
}
