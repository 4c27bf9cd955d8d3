//! Plays a script on one of the listings.

use std::cell::{OnceCell, RefCell};
use std::io;
use std::os::fd::AsRawFd;
use std::rc::Rc;

use super::script::{Action, Event, Script, Source, Stage, ready_pipe};
use super::stages::MiniLoop;

type Wake = Option<Box<dyn Fn()>>;

struct Player<L: MiniLoop> {
    script: RefCell<Script>,
    handles: OnceCell<Vec<(L::Handle, Wake)>>,
}

/// Plays a script that uses only what `stage` has.
pub fn run<L: MiniLoop>(seed: u64, stage: Stage) -> Vec<Event> {
    let script = Script::new(seed, stage);
    let sources = script.sources.clone();
    let player = Rc::new(Player {
        script: RefCell::new(script),
        handles: OnceCell::new(),
    });
    let mut event_loop = L::new();

    let mut pipes = Vec::new();
    let mut readable = || {
        pipes.push(ready_pipe());
        pipes.last().unwrap().as_raw_fd()
    };
    if stage >= Stage::Closing {
        let pacemaker = event_loop.readable(readable(), |_: &mut L| Ok(()));
        event_loop.start(pacemaker).unwrap();
        event_loop.set_referenced(pacemaker, false);
    }

    let handles = sources.into_iter().enumerate().map(|(index, source)| {
        let player = Rc::clone(&player);
        let callback = move |event_loop: &mut L| {
            react(&player, event_loop, Event::Called(source, index))?;
            if stage >= Stage::Timers {
                let timeout = event_loop.timeout();
                player.script.borrow_mut().note_timeout(index, timeout);
            }
            Ok(())
        };
        let handle = match source {
            Source::Timer => event_loop.timer(0, callback),
            Source::Idle | Source::Prepare | Source::Check => event_loop.watcher(source, callback),
            Source::Pipe => event_loop.readable(readable(), callback),
            Source::Async => {
                let (handle, wake) = event_loop.init_async(callback);
                event_loop.set_referenced(handle, false);
                return (handle, Some(wake));
            }
        };
        (handle, None)
    });
    player.handles.get_or_init(|| handles.collect());

    let opening = player.script.borrow_mut().opening();
    perform(&player, &mut event_loop, opening).unwrap();
    event_loop.run().unwrap();
    std::mem::take(&mut player.script.borrow_mut().log)
}

fn react<L: MiniLoop>(player: &Rc<Player<L>>, event_loop: &mut L, event: Event) -> io::Result<()> {
    let actions = player.script.borrow_mut().react(event);
    perform(player, event_loop, actions)
}

fn perform<L: MiniLoop>(
    player: &Rc<Player<L>>,
    event_loop: &mut L,
    actions: Vec<(Action, usize)>,
) -> io::Result<()> {
    for (action, index) in actions {
        let (handle, ref wake) = player.handles.get().unwrap()[index];
        match action {
            Action::Start => event_loop.start(handle)?,
            Action::Stop => event_loop.stop(handle),
            Action::Ref => event_loop.set_referenced(handle, true),
            Action::Unref => event_loop.set_referenced(handle, false),
            Action::Send => wake.as_ref().unwrap()(),
            Action::Close => {
                let player = Rc::clone(player);
                event_loop.close(handle, move |event_loop: &mut L| {
                    react(&player, event_loop, Event::Closed(index))
                });
            }
        }
    }
    Ok(())
}
