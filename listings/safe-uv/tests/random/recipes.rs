//! The random calls for datagrams, descriptors, files, watches and lookups.

use std::rc::Rc;
use std::time::Duration;
use std::{io, net};

use safe_uv::fs::{self, File, OpenOptions};
use safe_uv::{FsEvent, FsPoll, Loop, UdpSocket, lookup_addr, lookup_host, random};

use crate::{Handle, World, below, coin};

impl World {
    pub fn create_recipe(self: &Rc<Self>, l: &Loop) -> io::Result<()> {
        let (path, soon) = (self.folder.join("data"), Duration::ZERO);
        let handle = match below(12) {
            0 => Handle::FsEvent(FsEvent::watch(l, &*self.folder, on_event!(self, _))?),
            1 => Handle::FsPoll(FsPoll::watch(l, path, soon, on_event!(self, _))?),
            2 => return self.ask(|done| lookup_host(l, "127.0.0.1", 0, done)),
            3 => return self.ask(|done| lookup_addr(l, [127, 0, 0, 1].into(), done)),
            4 => return self.ask(|done| random(l, below(64), done)),
            5 if coin() => return self.ask(|done| fs::read_dir(l, &*self.folder, done)),
            5 => return self.ask(|done| fs::remove_file(l, path, done)),
            6 | 7 => {
                let (probe, mut options) = (self.probe(), OpenOptions::new());
                options.read(true).write(true).create(true);
                return options.open(l, path, move |l, file| {
                    file.iter().for_each(|file| probe.world.use_file(l, file));
                    probe.called();
                });
            }
            #[cfg(unix)]
            8 | 9 => {
                let (near, far) = std::os::unix::net::UnixStream::pair()?;
                self.add(Handle::Poll(safe_uv::Poll::new(l, far)?));
                Handle::Poll(safe_uv::Poll::new(l, near)?)
            }
            _ => {
                // Connected to itself, this one refuses everyone else.
                let refusing = net::UdpSocket::bind("127.0.0.1:0")?;
                refusing.connect(refusing.local_addr()?)?;
                let socket = UdpSocket::bind(l, ([127, 0, 0, 1], 0).into())?;
                socket.connect(if coin() {
                    socket.local_addr()?
                } else {
                    refusing.local_addr()?
                })?;
                Handle::Udp(socket, refusing)
            }
        };
        self.add(handle);
        Ok(())
    }

    /// Makes a request that must be answered, unless the loop goes first.
    fn ask<T>(
        self: &Rc<Self>,
        submit: impl FnOnce(Box<dyn FnOnce(&Loop, T)>) -> io::Result<()>,
    ) -> io::Result<()> {
        let probe = self.probe();
        let owed = Rc::clone(&probe.owed);
        submit(Box::new(move |_, _| probe.called())).inspect(|()| owed.set(true))
    }

    fn use_file(self: &Rc<Self>, l: &Loop, file: &File) {
        for _ in 0..below(4) {
            let started = match below(3) {
                0 => self.ask(|done| file.read(l, below(64), done)),
                1 => self.ask(|done| file.write(l, vec![1; below(64)], done)),
                _ => self.ask(|done| file.metadata(l, done)),
            };
            started.unwrap();
        }
    }

    pub fn change_the_file(&self) {
        // On Windows this fails while a removal is under way.
        _ = std::fs::write(self.folder.join("data"), vec![0; below(9)]);
    }

    pub fn use_udp(self: &Rc<Self>, socket: &UdpSocket) -> io::Result<()> {
        match below(6) {
            0 => socket.resume_receiving(),
            1 => socket.try_send(&[7]),
            2 => {
                let probe = self.probe();
                socket.start_receiving(move |_, socket, datagram| {
                    assert!(!socket.is_closed(), "a datagram after close");
                    probe.called();
                    assert!(
                        datagram
                            .iter()
                            .flat_map(|found| found.0)
                            .all(|byte| *byte == 7)
                    );
                })
            }
            _ => self.ask(|done| socket.send(vec![7; below(3) * 500], |l, _, sent| done(l, sent))),
        }
    }

    #[cfg(unix)]
    pub fn use_poll(self: &Rc<Self>, mut poll: &safe_uv::Poll) -> io::Result<()> {
        use safe_uv::Ready::{Both, Readable, Writable};
        use std::io::{Read, Write};
        _ = if coin() {
            poll.write(b"now")
        } else {
            poll.read(&mut [0; 8])
        };
        poll.start([Readable, Writable, Both][below(3)], on_event!(self, _))
    }
}
