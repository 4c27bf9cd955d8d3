//! Says NAME to a multicast group, and prints all that it hears there:
//! `udp_multicast GROUP:PORT INTERFACE NAME`. INTERFACE is one of this machine's addresses.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::pin::pin;
use std::process::ExitCode;

use await_uv::{Shutdown, UdpSocket, block_on};
use futures::future::{Either, select};

fn main() -> ExitCode {
    let Some((group, interface, name)) = arguments() else {
        let usage = "usage: udp_multicast GROUP:PORT INTERFACE NAME";
        let example = "such as 239.255.0.1:7000 127.0.0.1 kitchen";
        let _ = writeln!(io::stderr(), "{usage}, {example}");
        return ExitCode::from(2);
    };
    let (Ok(Err(error)) | Err(error)) = block_on(meet(group, interface, &name)) else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(
        io::stderr(),
        "udp_multicast: {group} on {interface}: {error}"
    );
    ExitCode::FAILURE
}

fn arguments() -> Option<(SocketAddrV4, Ipv4Addr, String)> {
    let [group, interface, name] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        return None;
    };
    let group: SocketAddrV4 = group.to_str()?.parse().ok()?;
    let (interface, name) = (interface.to_str()?.parse().ok()?, name.to_str()?.into());
    (group.ip().is_multicast() && group.port() != 0).then_some((group, interface, name))
}

async fn meet(group: SocketAddrV4, interface: Ipv4Addr, name: &str) -> io::Result<()> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    // ANCHOR: join
    let socket = UdpSocket::bind_reuse_address((Ipv4Addr::UNSPECIFIED, group.port()).into())?;
    socket.join_multicast_v4(*group.ip(), interface)?;
    socket.set_multicast_if_v4(interface)?;
    socket.send_to(name.as_bytes(), group.into()).await?;
    // ANCHOR_END: join

    let mut stop = pin!(shutdown.requested());
    while let Either::Right((heard, _)) = select(&mut stop, pin!(socket.recv_from())).await {
        let (name, peer) = heard?;
        // Quoted, since anyone may send anything.
        writeln!(
            io::stdout(),
            "{:?} is at {}",
            String::from_utf8_lossy(&name),
            peer.ip()
        )?;
    }
    Ok(())
}
