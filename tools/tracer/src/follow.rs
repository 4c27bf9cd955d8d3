//! Makes sense of the hooks' records: what each thread and each loop is doing.

use std::collections::HashMap;
use std::rc::Rc;

use trace::{Callback, Function, Phase};

use crate::api::{APIS, Api, Role};
use crate::findings::{BACKLOG, Fault, Findings, LONG, STUCK, at};
use crate::fold::{Folder, Point};
use crate::objects::{Object, Objects, list};
use crate::pool::Pool;
use crate::ring::{Kind, Record};
use crate::spin::Spin;
use crate::symbols::{Place, Symbols};

const ALLOC_CALLBACK: u64 = 1;
const POOL_CALLBACK: u64 = 2;
const RUNTIME_ENTERED: u64 = 0;
const TASK_SPAWNED: u64 = 1;

pub struct Follower<'a> {
    pub symbols: Symbols<'a>,
    pub folder: Folder,
    pub findings: Findings,
    objects: Objects,
    /// Those of `await-uv` that have not ended.
    tasks: Objects,
    pool: Pool,
    loops: HashMap<u64, Loop>,
    /// The loop whose steps are kept: the first to run, until it is closed.
    followed: Option<u64>,
    /// The callbacks that are under way on any thread, in the order of their starts.
    frames: Vec<Frame>,
    unfinished_requests: u64,
}

#[derive(Default)]
struct Loop {
    /// How many calls of `uv_run` are under way, and the thread and place of the first.
    depth: u32,
    thread: u64,
    run: Place,
    phase: Phase,
    spin: Spin,
}

struct Frame {
    thread: u64,
    address: u64,
    subject: Object,
    start: u64,
    on_pool: bool,
    is_shown: bool,
    /// Whether the function that libuv called is the program's own.
    is_direct: bool,
    /// Behind a library's callback, several of the program's functions may take turns.
    /// These are the one that is running with its start, and the slowest with its time.
    current: (Rc<Function>, u64),
    slowest: Option<(Rc<Function>, u64)>,
}

impl Frame {
    fn end_turn(&mut self, time: u64) -> Rc<Function> {
        let (function, start) = &self.current;
        let turn = time.saturating_sub(*start);
        self.slowest.take_if(|(_, longest)| *longest < turn);
        Rc::clone(&self.slowest.get_or_insert((Rc::clone(function), turn)).0)
    }
}

impl<'a> Follower<'a> {
    pub fn new(symbols: Symbols<'a>) -> Self {
        Self {
            symbols,
            folder: Folder::default(),
            findings: Findings::default(),
            objects: Objects::default(),
            tasks: Objects::default(),
            pool: Pool::default(),
            loops: HashMap::new(),
            followed: None,
            frames: Vec::new(),
            unfinished_requests: 0,
        }
    }

    pub fn take(&mut self, record: Record) {
        let [a, b, c, _] = record.fields;
        match record.kind {
            Kind::Phase => self.reach(&record, Point::numbered(b), c as i32),
            Kind::Call => self.call(&record, &APIS[a as usize]),
            Kind::Refused if APIS[a as usize].role == Role::Close => {
                self.objects.open.entry(b).and_modify(|it| it.closed = None);
            }
            Kind::Refused => {
                self.count_request(b, -1);
                self.objects.withdraw(b);
            }
            Kind::State => self.state(a, b, c),
            Kind::Queued => self.pool.queue(a, b, record.time),
            Kind::Enter => self.enter(&record, &APIS[a as usize]),
            Kind::OwnCode => self.own_code(&record, a),
            Kind::Leave => self.leave(&record, a),
            Kind::Output => {
                let (stack, words) = record.rest.split_at(a as usize);
                let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
                let place = self.symbols.place(stack);
                self.folder.output(&bytes[..b as usize], place);
            }
            Kind::LoopClose => self.loop_close(a, b == 0, record.rest),
            Kind::Task if a == RUNTIME_ENTERED => self.objects.enter_runtime(c),
            Kind::Task if a == TASK_SPAWNED => {
                let task = Object {
                    noun: "task",
                    made: self.symbols.place(record.rest),
                    event_loop: self.objects.get(c).map_or(0, |it| it.event_loop),
                    ..Object::default()
                };
                self.tasks.add(b, task);
            }
            Kind::Task => _ = self.tasks.open.remove(&b),
        }
    }

    fn shows(&self, event_loop: u64) -> bool {
        self.folder.full.is_none() && self.followed.is_none_or(|it| it == event_loop)
    }

    fn reach(&mut self, record: &Record, point: Point, value: i32) {
        let address = record.fields[0];
        let event_loop = self.loops.entry(address).or_default();
        event_loop.depth += u32::from(point == Point::Run);
        let is_nested = event_loop.depth > 1;
        event_loop.depth -= u32::from(point == Point::Return);
        if is_nested {
            return;
        }
        event_loop.phase = match point {
            Point::Run | Point::Next => Phase::Pending,
            Point::Return => Phase::Main,
            Point::Begin(phase) => phase,
        };
        if point == Point::Run {
            event_loop.thread = record.thread;
            event_loop.run = self.symbols.place(record.rest);
            self.followed.get_or_insert(address);
        } else if point == Point::Begin(Phase::Poll) && value == 0 {
            event_loop.spin.poll(record.time);
        } else if point == Point::Begin(Phase::Poll) {
            event_loop.spin.end(&event_loop.run, &mut self.findings);
        }
        if self.followed == Some(address) && self.shows(address) {
            self.folder.reach(point, value);
        }
    }

    fn call(&mut self, record: &Record, api: &'static Api) {
        let [_, subject, event_loop, handle] = record.fields;
        // What a library does by itself in a callback, such as an accept, belongs to that callback's handle.
        let place = self.symbols.place(record.rest).or_else(|| {
            let frame = self.frames.iter().rfind(|it| it.thread == record.thread)?;
            frame.subject.made.clone()
        });
        if let Some(running) = self.loops.get(&event_loop)
            && running.depth > 0
            && running.thread != record.thread
        {
            let on = self.objects.get(handle).filter(|_| api.role != Role::Init);
            (self.findings).other_thread(api.name, on, &place, &running.run);
        }
        match api.role {
            Role::Init | Role::Request | Role::Job => {
                // On Unix, the `Signal` of `safe-uv` is an async handle.
                let is_signal = api.name == "async_init"
                    && (self.symbols).passes_through(record.rest, "src/process/signal.rs");
                let object = Object {
                    noun: if is_signal { "signal" } else { api.noun() },
                    made: place,
                    event_loop,
                    is_request: api.role != Role::Init,
                    serves: api.noun() == "tty",
                    ..Object::default()
                };
                self.objects.add(subject, object);
                self.count_request(subject, 1);
                let stream = self.objects.open.get_mut(&handle);
                if let Some(stream) = stream.filter(|_| api.role == Role::Request) {
                    stream.backlog.0 += 1;
                }
            }
            Role::Close => match self.objects.get(subject).map(|it| (it, &it.closed)) {
                Some((handle, Some(first))) => self.findings.closed_twice(handle, first, &place),
                _ => {
                    _ = (self.objects.open.entry(subject)).and_modify(|it| it.closed = Some(place))
                }
            },
            Role::Serve => _ = (self.objects.open.entry(subject)).and_modify(|it| it.serves = true),
            Role::Use | Role::Loop => {}
        }
    }

    fn count_request(&mut self, address: u64, change: i64) {
        let request = self.objects.open.get(&address).filter(|it| it.is_request);
        if request.is_some_and(|request| self.shows(request.event_loop)) {
            self.unfinished_requests = self.unfinished_requests.saturating_add_signed(change);
            let state = format!("{} unfinished", self.unfinished_requests);
            self.folder.change("requests".into(), state, &None);
        }
    }

    fn state(&mut self, address: u64, flags: u64, queued: u64) {
        let Some(handle) = self.objects.open.get_mut(&address) else {
            return;
        };
        // A new handle is referenced, so its first state is a change too.
        let changed = std::mem::replace(&mut handle.flags, flags) != flags;
        match &mut handle.backlog {
            backlog if queued == 0 => *backlog = (0, 0),
            (_, first @ 0) => *first = queued,
            &mut (writes, first) if writes >= BACKLOG.0 && queued >= first + BACKLOG.1 => {
                self.findings.queue_grows(handle, queued);
            }
            _ => {}
        }
        let handle = &self.objects.open[&address];
        if changed && self.shows(handle.event_loop) {
            (self.folder).change(handle.name(), handle.state(), &handle.made);
        }
    }

    fn enter(&mut self, record: &Record, api: &Api) {
        let [_, address, function, which] = record.fields;
        let mut function = self.symbols.function(function);
        let subject = self
            .objects
            .get(address)
            .cloned()
            .unwrap_or_else(|| Object {
                noun: "unknown",
                ..Object::default()
            });
        let on_pool = which == POOL_CALLBACK;
        let is_shown = !on_pool && self.shows(subject.event_loop);
        let mut job = None;
        if on_pool {
            if api.name != "queue_work" {
                let name = format!("uv_{}", api.name);
                function = Rc::new(Function { name, place: None });
            }
            self.pool.start(address, record.time);
            self.pool.name(address, Rc::clone(&function));
        } else if api.role == Role::Job {
            job = self.pool.take(address);
        }
        if is_shown {
            let why = match which {
                ALLOC_CALLBACK => "is readable, and libuv needs a buffer",
                _ => api.why,
            };
            self.folder.enter(Callback {
                function: Function::clone(&function),
                subject: subject.name(),
                made: subject.made.as_deref().map(String::from),
                why: why.into(),
                microseconds: None,
                job,
            });
            if api.role == Role::Close {
                self.folder.change(subject.name(), "closed".into(), &None);
            }
        }
        if !on_pool && matches!(api.role, Role::Close | Role::Request | Role::Job) {
            self.count_request(address, -1);
            self.objects.finish(address);
        }
        self.frames.push(Frame {
            thread: record.thread,
            address,
            subject,
            start: record.time,
            on_pool,
            is_shown,
            is_direct: function.place.is_some(),
            current: (function, record.time),
            slowest: None,
        });
    }

    fn own_code(&mut self, record: &Record, address: u64) {
        let frame = self
            .frames
            .iter_mut()
            .rfind(|it| it.thread == record.thread);
        let Some(frame) = frame.filter(|frame| !frame.is_direct) else {
            return;
        };
        let function = self.symbols.function(address);
        if frame.current.0.place.is_some() {
            frame.end_turn(record.time);
        } else if frame.on_pool {
            self.pool.name(frame.address, Rc::clone(&function));
        } else if frame.is_shown
            && let Some(callback) = self.folder.running()
        {
            callback.function = Function::clone(&function);
        }
        frame.current = (function, record.time);
    }

    /// `own` leaves out the waits for a core, and for the tracer.
    fn leave(&mut self, record: &Record, own: u64) {
        let Some(index) = self
            .frames
            .iter()
            .rposition(|it| it.thread == record.thread)
        else {
            return;
        };
        let mut frame = self.frames.remove(index);
        if frame.on_pool {
            let (objects, findings) = (&self.objects, &mut self.findings);
            return (self.pool).end(frame.address, record.time, own, objects, findings);
        }
        if frame.is_shown
            && let Some(callback) = self.folder.running()
        {
            callback.microseconds = Some(own / 1000);
        }
        let function = frame.end_turn(record.time);
        if own >= LONG {
            self.findings.blocks(&function, &frame.subject, own, true);
        }
        if let Some(event_loop) = self.loops.get_mut(&frame.subject.event_loop) {
            match event_loop.phase {
                Phase::Poll => event_loop.spin.end(&event_loop.run, &mut self.findings),
                _ => event_loop.spin.callback(frame.subject, function, own),
            }
        }
    }

    fn loop_close(&mut self, address: u64, succeeded: bool, stack: &[u64]) {
        // A program may try, close what is left, and try again.
        self.findings.retract(Fault::Busy, &address.to_string());
        if succeeded {
            self.followed.take_if(|followed| *followed == address);
            if let Some(mut event_loop) = self.loops.remove(&address) {
                event_loop.spin.end(&event_loop.run, &mut self.findings);
            }
        } else {
            let sentence = format!(
                "uv_loop_close failed{}, because the loop still had {}.",
                at(&self.symbols.place(stack)),
                list(self.objects.on(address)),
            );
            (self.findings).add(Fault::Busy, address.to_string(), 0, sentence);
        }
    }

    /// The phase of the followed loop.
    pub fn phase(&self) -> Phase {
        let followed = self.followed.and_then(|it| self.loops.get(&it));
        followed.map_or(Phase::Main, |event_loop| event_loop.phase)
    }

    pub fn finish(&mut self) {
        self.folder.finish();
        for event_loop in self.loops.values_mut() {
            event_loop.spin.end(&event_loop.run, &mut self.findings);
        }
    }

    /// Looks at a program that was stopped at `time`. Returns what keeps a loop
    /// alive if that is no fault, as in a server that has not been asked to end.
    pub fn cut(&mut self, time: u64, refused_to_end: bool) -> Vec<String> {
        self.pool
            .check_stuck(time, &self.objects, &mut self.findings);
        let mut stuck = Vec::new();
        for frame in self.frames.iter().filter(|frame| !frame.on_pool) {
            let age = time.saturating_sub(frame.start);
            if age >= STUCK {
                (self.findings).blocks(&frame.current.0, &frame.subject, age, false);
                stuck.push(frame.subject.event_loop);
            }
        }
        let is_server = !refused_to_end && self.objects.are_serving();
        let mut blameless = Vec::new();
        for (address, event_loop) in &self.loops {
            let objects = self.objects.on(*address);
            let handles = objects.filter(|it| it.keeps_the_loop_alive() && !it.holds_for_tasks);
            let holders = list(handles.chain(self.tasks.on(*address)));
            // A program that calls `uv_run` over and over may be stopped between two calls.
            let is_running = event_loop.depth > 0 || event_loop.spin.is_recent(time);
            if !is_running || holders.is_empty() || stuck.contains(address) {
                continue;
            } else if is_server {
                blameless.push(holders);
            } else {
                let sentence = format!("The loop did not end, because of {holders}.");
                let fault = match self.tasks.on(*address).next() {
                    Some(_) => Fault::TasksWait,
                    None => Fault::NeverEnds,
                };
                self.findings.add(fault, holders, 0, sentence);
            }
        }
        blameless
    }
}
