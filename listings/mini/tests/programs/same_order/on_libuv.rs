//! Plays a script on libuv.

use std::cell::RefCell;
use std::mem::{take, zeroed};
use std::os::fd::AsRawFd;

use libuv_sys2::{
    uv_any_handle, uv_async_init, uv_async_send, uv_backend_timeout, uv_check_init, uv_check_start,
    uv_check_stop, uv_close, uv_handle_t, uv_idle_init, uv_idle_start, uv_idle_stop, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_poll_event_UV_READABLE as UV_READABLE, uv_poll_init, uv_poll_start,
    uv_poll_stop, uv_poll_t, uv_prepare_init, uv_prepare_start, uv_prepare_stop, uv_ref, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_timer_init, uv_timer_start, uv_timer_stop,
    uv_unref,
};

use super::script::{Action, Event, Script, Source, Stage, ready_pipe};

/// Behind the loop's `data`. Each handle has room for any type, and lives until the loop is closed.
struct Player {
    script: RefCell<Script>,
    handles: Vec<*mut uv_handle_t>,
}

pub fn run(seed: u64) -> Vec<Event> {
    let script = Script::new(seed, Stage::Finished);
    let sources = script.sources.clone();
    let mut pipes = Vec::new();
    let mut readable = || {
        pipes.push(ready_pipe());
        pipes.last().unwrap().as_raw_fd()
    };
    // SAFETY: the structs stay at their heap addresses, and `player` and the pipes
    // stay alive, until the loop is closed. Each handle is closed once.
    unsafe {
        let allocate = || Box::into_raw(Box::new(zeroed::<uv_any_handle>())).cast::<uv_handle_t>();
        let player = Player {
            script: RefCell::new(script),
            handles: sources.iter().map(|_| allocate()).collect(),
        };
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        (*event_loop).data = (&raw const player).cast_mut().cast();

        let pacemaker = allocate();
        assert_eq!(uv_poll_init(event_loop, pacemaker.cast(), readable()), 0);
        assert_eq!(
            uv_poll_start(pacemaker.cast(), UV_READABLE as i32, Some(ignore)),
            0
        );
        uv_unref(pacemaker);

        for (source, &handle) in sources.into_iter().zip(&player.handles) {
            let status = match source {
                Source::Timer => uv_timer_init(event_loop, handle.cast()),
                Source::Idle => uv_idle_init(event_loop, handle.cast()),
                Source::Prepare => uv_prepare_init(event_loop, handle.cast()),
                Source::Check => uv_check_init(event_loop, handle.cast()),
                Source::Pipe => uv_poll_init(event_loop, handle.cast(), readable()),
                Source::Async => uv_async_init(event_loop, handle.cast(), Some(on_call)),
            };
            assert_eq!(status, 0);
            if source == Source::Async {
                uv_unref(handle);
            }
        }

        let opening = player.script.borrow_mut().opening();
        perform(&player, opening);
        uv_run(event_loop, UV_RUN_DEFAULT);
        let log = take(&mut player.script.borrow_mut().log);

        let rest = player.script.borrow_mut().close_the_rest();
        perform(&player, rest);
        uv_close(pacemaker, None);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        for handle in player.handles.into_iter().chain([pacemaker]) {
            drop(Box::from_raw(handle.cast::<uv_any_handle>()));
        }
        log
    }
}

/// # Safety
/// `handle` is one of a `Player`'s, and its loop is running.
unsafe fn find<'a>(handle: *mut uv_handle_t) -> (&'a Player, usize) {
    // SAFETY: the loop's `data` points to the `Player` while the loop runs.
    let player = unsafe { &*(*(*handle).loop_).data.cast::<Player>() };
    let index = player.handles.iter().position(|&other| other == handle);
    (player, index.unwrap())
}

unsafe extern "C" fn ignore(_: *mut uv_poll_t, _: i32, _: i32) {}

unsafe extern "C" fn on_readable(handle: *mut uv_poll_t, status: i32, _: i32) {
    assert_eq!(status, 0);
    // SAFETY: the running loop passes one of the player's handles.
    unsafe { on_call(handle) };
}

unsafe extern "C" fn on_call<T>(handle: *mut T) {
    let handle = handle.cast::<uv_handle_t>();
    // SAFETY: the running loop passes one of the player's handles.
    unsafe {
        let (player, index) = find(handle);
        let source = player.script.borrow().sources[index];
        let actions = player
            .script
            .borrow_mut()
            .react(Event::Called(source, index));
        perform(player, actions);
        let timeout = uv_backend_timeout((*handle).loop_);
        player.script.borrow_mut().note_timeout(index, timeout);
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: the running loop passes one of the player's handles.
    unsafe {
        let (player, index) = find(handle);
        let actions = player.script.borrow_mut().react(Event::Closed(index));
        perform(player, actions);
    }
}

/// # Safety
/// The handles are initialised, and `actions` came from the player's script.
unsafe fn perform(player: &Player, actions: Vec<(Action, usize)>) {
    for (action, index) in actions {
        let handle = player.handles[index];
        let source = player.script.borrow().sources[index];
        // SAFETY: `source` is the handle's type, and a script never names a handle after closing it.
        unsafe {
            match action {
                Action::Ref => uv_ref(handle),
                Action::Unref => uv_unref(handle),
                Action::Close => uv_close(handle, Some(on_close)),
                Action::Send => assert_eq!(uv_async_send(handle.cast()), 0),
                Action::Start => assert_eq!(
                    0,
                    match source {
                        Source::Timer => uv_timer_start(handle.cast(), Some(on_call), 0, 0),
                        Source::Idle => uv_idle_start(handle.cast(), Some(on_call)),
                        Source::Prepare => uv_prepare_start(handle.cast(), Some(on_call)),
                        Source::Check => uv_check_start(handle.cast(), Some(on_call)),
                        Source::Pipe =>
                            uv_poll_start(handle.cast(), UV_READABLE as i32, Some(on_readable)),
                        Source::Async => unreachable!(),
                    }
                ),
                Action::Stop => assert_eq!(
                    0,
                    match source {
                        Source::Timer => uv_timer_stop(handle.cast()),
                        Source::Idle => uv_idle_stop(handle.cast()),
                        Source::Prepare => uv_prepare_stop(handle.cast()),
                        Source::Check => uv_check_stop(handle.cast()),
                        Source::Pipe => uv_poll_stop(handle.cast()),
                        Source::Async => unreachable!(),
                    }
                ),
            }
        }
    }
}
