//! libuv's loop watchers, rebuilt as one Rust macro. Nothing here calls libuv.

use std::ffi::{c_int, c_void};
use std::mem::{offset_of, zeroed};

// ANCHOR: link
/// A node of a circular list, or the head of one.
pub struct Link {
    next: *mut Link,
    prev: *mut Link,
}

/// Makes `a` and `b` neighbours.
///
/// # Safety
/// Both point to live links.
unsafe fn join(a: *mut Link, b: *mut Link) {
    // SAFETY: the caller's promise.
    unsafe {
        (*a).next = b;
        (*b).prev = a;
    }
}

/// # Safety
/// `place` is on a list of live links, and `node` is live and on no list.
unsafe fn insert_after(place: *mut Link, node: *mut Link) {
    // SAFETY: the caller's promise covers all three links.
    unsafe {
        join(node, (*place).next);
        join(place, node);
    }
}

/// # Safety
/// `node` is on a list of live links.
unsafe fn remove(node: *mut Link) {
    // SAFETY: the caller's promise covers both neighbours.
    unsafe { join((*node).prev, (*node).next) }
}
// ANCHOR_END: link

pub struct Loop {
    idle_handles: Link,
    prepare_handles: Link,
    check_handles: Link,
    pub active_handles: u32,
}

/// A loop with three empty lists. The caller frees it with `Box::from_raw`.
pub fn new_loop() -> *mut Loop {
    // SAFETY: zeros are valid for every field, and the heads are linked only once on the heap.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<Loop>()));
        for head in [
            &raw mut (*event_loop).idle_handles,
            &raw mut (*event_loop).prepare_handles,
            &raw mut (*event_loop).check_handles,
        ] {
            join(head, head);
        }
        event_loop
    }
}

pub const EINVAL: c_int = libuv_sys2::uv_errno_t_UV_EINVAL;

// ANCHOR: head
macro_rules! loop_watcher {
    ($name:ident, $handles:ident) => {
        pub mod $name {
            use super::{EINVAL, Link, Loop, c_int, c_void, insert_after, join, offset_of, remove};

            pub type Callback = Option<unsafe extern "C" fn(*mut Handle)>;

            pub struct Handle {
                pub data: *mut c_void,
                event_loop: *mut Loop,
                active: bool,
                callback: Callback,
                queue: Link,
            }

            /// # Safety
            /// `handle` is live and not active. It and the loop stay in place until `close`.
            pub unsafe fn init(event_loop: *mut Loop, handle: *mut Handle) -> c_int {
                // SAFETY: the caller's promise.
                unsafe {
                    (*handle).event_loop = event_loop;
                    (*handle).active = false;
                    (*handle).callback = None;
                }
                0
            }
            // ANCHOR_END: head

            // ANCHOR: start
            /// # Safety
            /// `handle` is initialised and not closed, and `callback` is sound to call with it.
            pub unsafe fn start(handle: *mut Handle, callback: Callback) -> c_int {
                // SAFETY: the handle and its loop are live, and an inactive handle is on no list.
                unsafe {
                    if (*handle).active {
                        return 0;
                    }
                    if callback.is_none() {
                        return EINVAL;
                    }
                    let event_loop = (*handle).event_loop;
                    insert_after(&raw mut (*event_loop).$handles, &raw mut (*handle).queue);
                    (*handle).callback = callback;
                    (*handle).active = true;
                    (*event_loop).active_handles += 1;
                }
                0
            }
            // ANCHOR_END: start

            /// # Safety
            /// `handle` is initialised and not closed.
            pub unsafe fn stop(handle: *mut Handle) -> c_int {
                // SAFETY: the handle and its loop are live, and an active handle is on a list.
                unsafe {
                    if (*handle).active {
                        remove(&raw mut (*handle).queue);
                        (*handle).active = false;
                        (*(*handle).event_loop).active_handles -= 1;
                    }
                }
                0
            }

            /// # Safety
            /// `handle` is initialised and not closed.
            pub unsafe fn close(handle: *mut Handle) {
                // SAFETY: the caller's promise.
                unsafe { stop(handle) };
            }

            // ANCHOR: run
            /// # Safety
            /// `event_loop` came from `new_loop`, and every active handle is live.
            pub unsafe fn run(event_loop: *mut Loop) {
                // SAFETY: every node is the `queue` field of a live handle. The local head
                // is empty again before it goes out of scope, and a callback cannot unwind.
                unsafe {
                    let handles = &raw mut (*event_loop).$handles;
                    let mut local = std::mem::zeroed::<Link>();
                    let queue = &raw mut local;
                    // Put the local head into the ring, and take the loop's head out.
                    insert_after(handles, queue);
                    remove(handles);
                    join(handles, handles);

                    while (*queue).next != queue {
                        let node = (*queue).next;
                        let handle = node.byte_sub(offset_of!(Handle, queue)).cast::<Handle>();
                        remove(node);
                        insert_after((*handles).prev, node);
                        (*handle).callback.expect("start has set it")(handle);
                    }
                }
            }
            // ANCHOR_END: run
        }
    };
}

// ANCHOR: uses
loop_watcher!(prepare, prepare_handles);
loop_watcher!(check, check_handles);
loop_watcher!(idle, idle_handles);

/// One iteration, with nothing to poll.
///
/// # Safety
/// `event_loop` came from `new_loop`, and every active handle is live.
pub unsafe fn run_once(event_loop: *mut Loop) {
    // SAFETY: the caller's promise.
    unsafe {
        idle::run(event_loop);
        prepare::run(event_loop);
        check::run(event_loop);
    }
}
// ANCHOR_END: uses

extern "C" fn on_idle(_: *mut idle::Handle) {
    print!("idle");
}

unsafe extern "C" fn on_prepare(handle: *mut prepare::Handle) {
    // SAFETY: `data` points to a `char` until the handle is freed.
    print!(" {}", unsafe { *(*handle).data.cast::<char>() });
}

extern "C" fn on_check(_: *mut check::Handle) {
    println!(" check");
}

fn main() {
    // SAFETY: zeros are valid for a handle, and everything stays on the heap until it is closed.
    unsafe {
        let event_loop = new_loop();
        let idle = Box::into_raw(Box::new(zeroed::<idle::Handle>()));
        assert_eq!(idle::init(event_loop, idle), 0);
        assert_eq!(idle::start(idle, Some(on_idle)), 0);

        let check = Box::into_raw(Box::new(zeroed::<check::Handle>()));
        assert_eq!(check::init(event_loop, check), 0);
        assert_eq!(check::start(check, Some(on_check)), 0);

        let prepares = ['A', 'B', 'C'].map(|name| {
            let handle = Box::into_raw(Box::new(zeroed::<prepare::Handle>()));
            assert_eq!(prepare::init(event_loop, handle), 0);
            (*handle).data = Box::into_raw(Box::new(name)).cast();
            assert_eq!(prepare::start(handle, Some(on_prepare)), 0);
            handle
        });
        run_once(event_loop);
        run_once(event_loop);
        assert_eq!(prepare::stop(prepares[1]), 0);
        run_once(event_loop);

        for handle in prepares {
            prepare::close(handle);
            drop(Box::from_raw((*handle).data.cast::<char>()));
            drop(Box::from_raw(handle));
        }
        idle::close(idle);
        drop(Box::from_raw(idle));
        check::close(check);
        drop(Box::from_raw(check));
        assert_eq!((*event_loop).active_handles, 0);
        drop(Box::from_raw(event_loop));
    }
}
