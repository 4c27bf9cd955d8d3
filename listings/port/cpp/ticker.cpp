// Reaches a C++ object from libuv's callbacks, and keeps its exceptions out of libuv.

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <uv.h>

// ANCHOR: ticker
class Ticker {
 public:
  Ticker(uv_loop_t *loop, std::exception_ptr &failure) : failure(failure) {
    uv_timer_init(loop, &timer);
    timer.data = this;
    uv_timer_start(&timer, on_timer, 1, 1);
  }
  Ticker(const Ticker &) = delete;  // libuv holds the address of `timer`.

 private:
  ~Ticker() { std::puts("deleted"); }

  static void on_timer(uv_timer_t *timer) noexcept {
    auto *self = static_cast<Ticker *>(timer->data);
    try {
      self->tick();
    } catch (...) {
      self->failure = std::current_exception();
      uv_close(reinterpret_cast<uv_handle_t *>(timer), [](uv_handle_t *handle) noexcept {
        delete static_cast<Ticker *>(handle->data);
      });
    }
  }

  void tick() {
    if (++ticks == 3) throw std::runtime_error("too many ticks");
    std::printf("tick %d\n", ticks);
  }

  uv_timer_t timer;
  std::exception_ptr &failure;
  int ticks = 0;
};
// ANCHOR_END: ticker

int main() {
  uv_loop_t loop{};
  if (int status = uv_loop_init(&loop)) {
    std::fprintf(stderr, "ticker: cannot make a loop: %s\n", uv_strerror(status));
    return 1;
  }
  std::exception_ptr failure;
  new Ticker(&loop, failure);  // Its close callback deletes it.
  uv_run(&loop, UV_RUN_DEFAULT);
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception &error) {
    std::printf("after uv_run: %s\n", error.what());
  }
  return uv_loop_close(&loop) != 0;
}
