//! An `async` function, and the future that it stands for, written by hand.

#![forbid(unsafe_code)]

// ANCHOR: function
use std::future::Future;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

async fn add(a: u32, b: Slow) -> u32 {
    println!("  adding to {a}");
    a + b.await
}

/// A number that is not ready the first time that you ask.
struct Slow {
    number: u32,
    asked: bool,
}

impl Future for Slow {
    type Output = u32;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<u32> {
        if self.asked {
            return Poll::Ready(self.number);
        }
        self.asked = true;
        context.waker().wake_by_ref();
        Poll::Pending
    }
}
// ANCHOR_END: function

// ANCHOR: machine
enum Add {
    NotStarted(u32, Slow),
    Waiting(u32, Slow),
    Finished,
}

impl Future for Add {
    type Output = u32;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<u32> {
        let (a, mut b) = match std::mem::replace(&mut *self, Add::Finished) {
            Add::NotStarted(a, b) => {
                println!("  adding to {a}");
                (a, b)
            }
            Add::Waiting(a, b) => (a, b),
            Add::Finished => panic!("polled after it finished"),
        };
        let Poll::Ready(b) = Pin::new(&mut b).poll(context) else {
            *self = Add::Waiting(a, b);
            return Poll::Pending;
        };
        Poll::Ready(a + b)
    }
}
// ANCHOR_END: machine

// ANCHOR: main
fn poll_twice(name: &str, future: impl Future<Output = u32>) {
    println!("{name}:");
    let mut future = pin!(future);
    let mut context = Context::from_waker(Waker::noop());
    for _ in 0..2 {
        println!("  {:?}", future.as_mut().poll(&mut context));
    }
}

fn main() {
    let slow = |number| Slow {
        number,
        asked: false,
    };
    poll_twice("by the compiler", add(1, slow(2)));
    poll_twice("by hand", Add::NotStarted(1, slow(2)));
}
// ANCHOR_END: main
