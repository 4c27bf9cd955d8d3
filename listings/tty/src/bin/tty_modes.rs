//! Shows what each of libuv's modes does to a pseudo-terminal of the program's own.
//!
//! Unix only: it reads the `termios` flags of a pseudo-terminal.

use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_fileno, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_tty_init,
    uv_tty_mode_t_UV_TTY_MODE_IO as UV_TTY_MODE_IO,
    uv_tty_mode_t_UV_TTY_MODE_RAW as UV_TTY_MODE_RAW, uv_tty_set_mode, uv_tty_t,
};

fn main() {
    let mut used = 0;
    // SAFETY: `name` is a C string. The loop is freed only once closed, the handle
    // only by `on_close`, and each descriptor is closed once.
    unsafe {
        let keyboard = libc::posix_openpt(libc::O_RDWR | libc::O_NOCTTY);
        assert!(keyboard >= 0 && libc::grantpt(keyboard) == 0 && libc::unlockpt(keyboard) == 0);
        let name = libc::ptsname(keyboard);
        assert!(!name.is_null());
        let terminal = libc::open(name, libc::O_RDWR | libc::O_NOCTTY);
        assert!(terminal >= 0);
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: modes
        let tty = Box::into_raw(Box::new(zeroed::<uv_tty_t>()));
        assert_eq!(uv_tty_init(event_loop, tty, terminal, 0), 0);
        assert_eq!(uv_fileno(tty.cast(), &mut used), 0);
        println!("libuv has a descriptor of its own: {}", used != terminal);

        show("at first", terminal);
        assert_eq!(uv_tty_set_mode(tty, UV_TTY_MODE_RAW), 0);
        show("MODE_RAW", terminal);
        assert_eq!(uv_tty_set_mode(tty, UV_TTY_MODE_IO), 0);
        show("MODE_IO", terminal);
        uv_close(tty.cast(), Some(on_close));
        show("uv_close", terminal);
        // ANCHOR_END: modes

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        if used != terminal {
            libc::close(terminal);
        }
        libc::close(keyboard);
    }
}

/// Prints five of the terminal's settings, with a minus before each that is off.
fn show(when: &str, terminal: i32) {
    // SAFETY: zero is a valid `termios`, and `tcgetattr` only fills it in.
    let settings = unsafe {
        let mut settings = zeroed::<libc::termios>();
        assert_eq!(libc::tcgetattr(terminal, &mut settings), 0);
        settings
    };
    print!("{when:<9}");
    for (name, bit) in [
        ("icanon", settings.c_lflag & libc::ICANON),
        ("echo", settings.c_lflag & libc::ECHO),
        ("isig", settings.c_lflag & libc::ISIG),
        ("icrnl", settings.c_iflag & libc::ICRNL),
        ("opost", settings.c_oflag & libc::OPOST),
    ] {
        print!(" {}{name}", if bit == 0 { '-' } else { ' ' });
    }
    println!();
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tty_t>()) });
}
