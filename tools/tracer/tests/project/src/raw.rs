use std::{mem, thread};

use libuv_sys2::*;

fn new<T>() -> *mut T {
    Box::into_raw(Box::new(unsafe { mem::zeroed() }))
}

unsafe extern "C" fn close_elsewhere(timer: *mut uv_timer_t) {
    let timer = timer as usize;
    let other = thread::spawn(move || unsafe {
        uv_close(timer as _, None); // elsewhere
        println!("closed");
    });
    other.join().unwrap();
}

/// Works for a moment, and spends far longer waiting for a core.
unsafe extern "C" fn starve(_: *mut uv_timer_t) {
    let start = std::time::Instant::now();
    while start.elapsed().as_millis() < 200 {
        thread::yield_now();
    }
}

pub fn run(fault: &str) {
    unsafe {
        let (event_loop, timer) = (uv_default_loop(), new());
        uv_timer_init(event_loop, timer);
        match fault {
            "twice" => {
                uv_close(timer.cast(), None); // first
                println!("closed");
                uv_close(timer.cast(), None); // second
            }
            "thread" => _ = uv_timer_start(timer, Some(close_elsewhere), 0, 0),
            "starved" => {
                let mut one_core = mem::zeroed();
                libc::CPU_SET(libc::sched_getcpu() as usize, &mut one_core);
                libc::sched_setaffinity(0, size_of_val(&one_core), &one_core);
                thread::spawn(|| loop {});
                libc::sched_setscheduler(0, libc::SCHED_IDLE, &mem::zeroed());
                uv_timer_start(timer, Some(starve), 0, 0);
                uv_run(event_loop, 0);
                uv_close(timer.cast(), None);
            }
            "queue" => {
                let (mut ends, pipe) = ([0; 2], new());
                uv_pipe(ends.as_mut_ptr(), 0, 0);
                uv_pipe_init(event_loop, pipe, 0);
                uv_pipe_open(pipe, ends[1]);
                let bytes = uv_buf_init(vec![0; 1 << 20].leak().as_mut_ptr(), 1 << 20);
                for _ in 0..16 {
                    uv_write(new(), pipe.cast(), &bytes, 1, None);
                }
                uv_close(pipe.cast(), None);
            }
            _ => {}
        }
        uv_run(event_loop, 0);
        println!("{}", uv_loop_close(event_loop));
    }
}
