//! Readers that start and stop each other at random, while their peers reply and hang up.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::net;
use std::rc::Rc;

use safe_uv::{Check, Idle, Loop, TcpStream};

use crate::{below, coin};

struct Conversation {
    stream: TcpStream,
    peer: RefCell<Option<net::TcpStream>>,
    unread: Cell<usize>,
    ended: Cell<bool>,
}

type All = Rc<Vec<Conversation>>;

fn act(all: &All) {
    let index = below(all.len());
    let this = &all[index];
    match below(6) {
        0 => this.stream.stop_reading(),
        1 => _ = this.stream.shutdown(|_, _, _| {}),
        2 | 3 => {
            if let Some(peer) = &mut *this.peer.borrow_mut() {
                peer.write_all(b"reply").unwrap();
                this.unread.set(this.unread.get() + 5);
            }
            if below(4) > 0 {
                this.peer.take();
            }
        }
        _ => read(all, index),
    }
}

fn read(all: &All, index: usize) {
    let shared = Rc::clone(all);
    let started = all[index].stream.start_reading(move |_, _, bytes| {
        let (this, count) = (&shared[index], bytes.unwrap().len());
        this.unread.set(this.unread.get() - count);
        if count == 0 {
            assert_eq!(this.unread.get(), 0, "the end came before the last bytes");
            this.ended.set(true);
        }
        (0..below(3)).for_each(|_| act(&shared));
        if count > 0 && coin() {
            read(&shared, below(shared.len()));
        }
    });
    started.unwrap();
}

pub fn play() {
    let event_loop = Loop::new().unwrap();
    let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let connect = |_| Conversation {
        stream: TcpStream::connect(&event_loop, address, |_, _, result| result.unwrap()).unwrap(),
        peer: RefCell::new(Some(listener.accept().unwrap().0)),
        unread: Cell::new(0),
        ended: Cell::new(false),
    };
    let all: All = Rc::new((0..6).map(connect).collect());

    let awake = Idle::new(&event_loop).unwrap();
    awake.start(|_, _| {}).unwrap();
    // The first calls come straight after the connects, while the kernel still reports hang-ups.
    let pacer = Check::new(&event_loop).unwrap();
    let act_until_all_have_ended = move |event_loop: &Loop, _: &Check| {
        (0..below(30)).for_each(|_| act(&all));
        if all.iter().all(|conversation| conversation.ended.get()) {
            event_loop.stop();
        }
    };
    pacer.start(act_until_all_have_ended).unwrap();
    event_loop.run().unwrap();
}
