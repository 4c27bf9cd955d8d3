//! The functions of libuv that the hooks stand in for.

/// What a call does, which also says where its first two arguments point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A loop, and a new handle.
    Init,
    /// A handle.
    Use,
    /// A handle, which then waits for the world outside, perhaps for ever.
    Serve,
    /// A handle.
    Close,
    /// A new request, and a handle.
    Request,
    /// A loop, and a new request for the thread pool.
    Job,
    /// A loop.
    Loop,
}

pub struct Api {
    /// Without `uv_`.
    pub name: &'static str,
    pub role: Role,
    /// The callback's position among the arguments that are not floats, or 0.
    callback: u8,
    /// Why that callback runs.
    pub why: &'static str,
}

const fn api(name: &'static str, role: Role, callback: u8, why: &'static str) -> Api {
    Api {
        name,
        role,
        callback,
        why,
    }
}

const fn plain(name: &'static str, role: Role) -> Api {
    api(name, role, 0, "")
}

const fn job(name: &'static str, callback: u8) -> Api {
    api(name, Job, callback, "is back from the thread pool")
}

use Role::{Close, Init, Job, Loop, Request, Serve, Use};

const EACH_TURN: &str = "is active, so it runs in this phase of every iteration";
const CLOSED: &str = "was closed, and libuv has finished with it";
const ENDED: &str = "has finished or failed";

#[rustfmt::skip]
pub const APIS: &[Api] = &[
    plain("timer_init", Init), plain("idle_init", Init), plain("prepare_init", Init),
    plain("check_init", Init), plain("tcp_init", Init), plain("tcp_init_ex", Init),
    plain("pipe_init", Init), plain("tty_init", Init), plain("udp_init", Init),
    plain("udp_init_ex", Init), plain("poll_init", Init), plain("poll_init_socket", Init),
    plain("signal_init", Init), plain("fs_event_init", Init), plain("fs_poll_init", Init),
    api("async_init", Init, 2, "was woken by uv_async_send"),
    api("spawn", Init, 0, "has exited"),

    api("timer_start", Use, 1, "is due"),
    api("idle_start", Use, 1, EACH_TURN),
    api("prepare_start", Use, 1, EACH_TURN),
    api("check_start", Use, 1, EACH_TURN),
    api("poll_start", Use, 2, "has a descriptor that is ready"),
    api("signal_start", Use, 1, "has caught its signal"),
    api("signal_start_oneshot", Use, 1, "has caught its signal"),
    api("read_start", Use, 2, "has the result of a read"),
    api("listen", Serve, 2, "has a new connection"),
    api("udp_recv_start", Serve, 2, "has the result of a receive"),
    api("fs_event_start", Serve, 1, "has seen a change"),
    api("fs_poll_start", Serve, 1, "has seen a change"),
    plain("timer_stop", Use), plain("timer_again", Use), plain("idle_stop", Use),
    plain("prepare_stop", Use), plain("check_stop", Use), plain("poll_stop", Use),
    plain("signal_stop", Use), plain("read_stop", Use), plain("udp_recv_stop", Use),
    plain("fs_event_stop", Use), plain("fs_poll_stop", Use), plain("accept", Use),
    plain("try_write", Use), plain("udp_try_send", Use), plain("ref", Use), plain("unref", Use),
    api("close", Close, 1, CLOSED), api("tcp_close_reset", Close, 1, CLOSED),
    plain("stop", Loop),

    api("write", Request, 4, ENDED), api("write2", Request, 5, ENDED),
    api("shutdown", Request, 2, ENDED), api("udp_send", Request, 5, ENDED),
    api("tcp_connect", Request, 3, ENDED), api("pipe_connect", Request, 3, ENDED),
    api("pipe_connect2", Request, 5, ENDED),

    job("queue_work", 3), job("getaddrinfo", 2), job("getnameinfo", 2), job("random", 5),
    job("fs_access", 4), job("fs_chmod", 4), job("fs_chown", 5), job("fs_close", 3),
    job("fs_closedir", 3), job("fs_copyfile", 5), job("fs_fchmod", 4), job("fs_fchown", 5),
    job("fs_fdatasync", 3), job("fs_fstat", 3), job("fs_fsync", 3), job("fs_ftruncate", 4),
    job("fs_futime", 3), job("fs_lchown", 5), job("fs_link", 4), job("fs_lstat", 3),
    job("fs_lutime", 3), job("fs_mkdir", 4), job("fs_mkdtemp", 3), job("fs_mkstemp", 3),
    job("fs_open", 5), job("fs_opendir", 3), job("fs_read", 6), job("fs_readdir", 3),
    job("fs_readlink", 3), job("fs_realpath", 3), job("fs_rename", 4), job("fs_rmdir", 3),
    job("fs_scandir", 4), job("fs_sendfile", 6), job("fs_stat", 3), job("fs_statfs", 3),
    job("fs_symlink", 5), job("fs_unlink", 3), job("fs_utime", 3), job("fs_write", 6),
];

/// What hooks.c wraps by hand.
const OTHERS: &str = "uv_run uv_loop_init uv_loop_close uv__run_idle uv__run_prepare uv__io_poll \
                      uv__run_check uv__run_timers uv__work_submit write writev";

impl Api {
    /// The type of the handle or request that it makes.
    pub fn noun(&self) -> &'static str {
        match self.name {
            "spawn" => "process",
            "queue_work" => "work",
            name if name.contains("connect") => "connect",
            name => name.split("_init").next().unwrap().trim_end_matches('2'),
        }
    }
}

/// The table as a macro, for hooks.c.
pub fn header() -> String {
    let row = |api: &Api| format!(" X({}, {:?}, {})", api.name, api.role, api.callback);
    let rows: String = APIS.iter().map(row).collect();
    format!("#define APIS(X){rows}\n")
}

/// The linker's argument that sends each call to its hook.
pub fn wrap_argument() -> String {
    let names = APIS.iter().map(|api| format!("uv_{}", api.name));
    let names = names.chain(OTHERS.split(' ').map(String::from));
    names.fold("-Wl".into(), |all, name| all + ",--wrap=" + &name)
}
