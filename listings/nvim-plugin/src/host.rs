//! Joins Neovim's loop, and calls Lua when Neovim is ready for it.

use std::cell::RefCell;

use await_uv::Guest;
use await_uv::safe_uv::Loop;
use futures_channel::oneshot;
use libuv_sys2::uv_loop_t;
use mlua::{Error, Function, IntoLuaMulti, Lua, Result, Table, WeakLua, lua_State};

// From luv, the library behind `vim.uv`.
unsafe extern "C" {
    fn luv_loop(state: *mut lua_State) -> *mut uv_loop_t;
    fn luv_state(state: *mut lua_State) -> *mut lua_State;
}

thread_local! {
    static GUEST: RefCell<Option<Guest>> = const { RefCell::new(None) };
}

/// What `require("nvim_plugin.native")` calls.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaopen_nvim_plugin_native(state: *mut lua_State) -> i32 {
    // SAFETY: Lua passes a live state. Ours may be a coroutine that
    // ends soon, so mlua is first given the main one to call back on.
    unsafe {
        Lua::get_or_init_from_ptr(luv_state(state));
        Lua::entrypoint(state, |lua, ()| {
            if GUEST.with_borrow(Option::is_none) {
                join(lua, luv_loop(state))?;
            }
            crate::exports(lua)
        })
    }
}

/// # Safety
/// `host` is the loop of `lua`.
unsafe fn join(lua: &Lua, host: *mut uv_loop_t) -> Result<()> {
    // ANCHOR: join
    // This fails on any thread but the editor's, which has the only `vim.api`.
    let on_leave = "vim.api.nvim_create_autocmd('VimLeavePre', { callback = ... })";
    let leave = lua.create_function(|_, ()| {
        drop(GUEST.take());
        Ok(())
    })?;
    lua.load(on_leave).call::<()>(leave)?;

    // SAFETY: the editor's loop is a static that only this thread runs, and
    // Neovim touches our handles only to close them all as it exits.
    let event_loop = unsafe { Loop::guest(host, drop, || ()) }?;
    event_loop.allow_children();
    GUEST.set(Some(Guest::new(event_loop, |polls| polls())?));
    // ANCHOR_END: join
    Ok(())
}

/// A Lua function that a task can call.
pub struct Callback(WeakLua, Function);

impl Callback {
    pub fn new(lua: &Lua, function: Function) -> Self {
        Self(lua.weak(), function)
    }

    // ANCHOR: call
    /// Calls the function where the editor's API is allowed, and waits for it.
    pub async fn call(&self, arguments: impl IntoLuaMulti + 'static) -> Result<()> {
        let (sender, result) = oneshot::channel();
        let mut once = Some((self.1.clone(), arguments, sender));
        self.schedule(move || {
            if let Some((function, arguments, sender)) = once.take() {
                let _ = sender.send(function.call(arguments));
            }
        })?;
        result.await.map_err(Error::external)?
    }
    // ANCHOR_END: call

    fn schedule(&self, mut body: impl FnMut() + 'static) -> Result<()> {
        let lua = self.0.upgrade();
        let body = lua.create_function_mut(move |_, ()| {
            body();
            Ok(())
        })?;
        let vim: Table = lua.globals().get("vim")?;
        vim.get::<Function>("schedule")?.call(body)
    }
}
