// ANCHOR: listen
use crate::fs::Bytes;
use crate::host::{Callback, call, error, host, load};
use rquickjs::{Ctx, IntoJs, Object, Result, Value, prelude::Func};
use safe_uv::{TcpListener, TcpStream};
use std::{io, net::Ipv4Addr, rc::Rc};

pub fn install(object: &Object) -> Result<()> {
    object.set("listen", Func::from(listen))?;
    load(object, "node:net", include_str!("net.js"))
}

fn listen(ctx: Ctx, port: u16, on_client: Callback) -> Result<Object> {
    let address = (Ipv4Addr::LOCALHOST, port).into();
    let bound = TcpListener::bind(&host().event_loop, address, move |_, listener| {
        call(&on_client, listener.accept().map(|it| Socket(Rc::new(it))))
    });
    let listener = bound.or_else(|cause| Err(error(&ctx, &cause)?.throw()))?;
    let object = Object::new(ctx)?;
    object.set("port", listener.local_addr()?.port())?;
    object.set("close", Func::from(move || listener.close()))?;
    Ok(object)
}
// ANCHOR_END: listen

// ANCHOR: socket
struct Socket(Rc<TcpStream>);

impl<'js> IntoJs<'js> for Socket {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        self.0.set_nodelay(true)?;
        let [a, b, c, d, e] = [(); 5].map(|()| Rc::clone(&self.0));
        let read = move |on_read: Callback| {
            a.start_reading(move |_, _, bytes| call(&on_read, bytes.map(|it| Bytes(it.clone()))))
        };
        let write = move |bytes: Bytes, done: Callback| -> io::Result<usize> {
            b.write(bytes.0, move |_, _, result| call(&done, result))?;
            Ok(b.queued_bytes())
        };
        let end = move |done: Callback| c.shutdown(move |_, _, result| call(&done, result));
        let object = Object::new(ctx.clone())?;
        object.set("read", Func::from(read))?;
        object.set("write", Func::from(write))?;
        object.set("end", Func::from(end))?;
        object.set("pause", Func::from(move || d.stop_reading()))?;
        object.set("close", Func::from(move || e.close()))?;
        Ok(object.into_value())
    }
}
// ANCHOR_END: socket
