//! Multicast, and the time to live.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use crate::UdpSocket;

impl UdpSocket {
    /// Receives what is sent to `group` and this port, on the interface that has the address
    /// `interface`. With `UNSPECIFIED`, the system chooses one. Bind to `UNSPECIFIED` first.
    pub fn join_multicast_v4(&self, group: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.socket.join_multicast_v4(group, interface)
    }

    /// Undoes a join that had the same arguments, as closing the socket does.
    pub fn leave_multicast_v4(&self, group: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.socket.leave_multicast_v4(group, interface)
    }

    /// Joins an IPv6 group. `interface` is an interface's index, or 0 to let the system choose.
    pub fn join_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.socket.join_multicast_v6(group, interface)
    }

    /// Undoes a join of an IPv6 group that had the same arguments.
    pub fn leave_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.socket.leave_multicast_v6(group, interface)
    }

    /// Chooses, by its address, the interface through which datagrams for a group leave.
    pub fn set_multicast_if_v4(&self, interface: Ipv4Addr) -> io::Result<()> {
        self.socket.set_multicast_if_v4(interface)
    }

    /// Chooses, by its index, the interface through which datagrams for an IPv6 group leave.
    pub fn set_multicast_if_v6(&self, interface: u32) -> io::Result<()> {
        self.socket.set_multicast_if_v6(interface)
    }

    /// Sets whether this machine's members hear what is sent to their group. At first they do.
    pub fn set_multicast_loop_v4(&self, on: bool) -> io::Result<()> {
        self.socket.set_multicast_loop_v4(on)
    }

    /// Whether this machine's members hear what is sent to their group.
    pub fn multicast_loop_v4(&self) -> io::Result<bool> {
        self.socket.multicast_loop_v4()
    }

    /// Sets whether this machine's members hear what is sent to their IPv6 group.
    pub fn set_multicast_loop_v6(&self, on: bool) -> io::Result<()> {
        self.socket.set_multicast_loop_v6(on)
    }

    /// Whether this machine's members hear what is sent to their IPv6 group.
    pub fn multicast_loop_v6(&self) -> io::Result<bool> {
        self.socket.multicast_loop_v6()
    }

    /// Sets the time to live of datagrams for a group. At first it is 1, which no router passes on.
    pub fn set_multicast_ttl_v4(&self, ttl: u32) -> io::Result<()> {
        self.socket.set_multicast_ttl_v4(ttl)
    }

    /// The time to live of datagrams for a group.
    pub fn multicast_ttl_v4(&self) -> io::Result<u32> {
        self.socket.multicast_ttl_v4()
    }

    /// Sets the time to live of datagrams for an IPv6 group. At first it is 1.
    pub fn set_multicast_hops_v6(&self, hops: u32) -> io::Result<()> {
        self.socket.set_multicast_hops_v6(hops)
    }

    /// Sets the time to live of other datagrams, from 1 to 255. Each router takes 1 off it.
    pub fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.socket.set_ttl(ttl)
    }

    /// The time to live of datagrams that are not for a group.
    pub fn ttl(&self) -> io::Result<u32> {
        self.socket.ttl()
    }
}
