//! The jobs on the thread pool: how long each queued and ran, and whether they filled it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use trace::Function;

use crate::findings::{Fault, Findings, HELD_UP, LONG, MS, STUCK};
use crate::objects::{Objects, join, list};

#[derive(Default)]
pub struct Pool {
    threads: Option<usize>,
    /// By the address of the request, as are the others.
    jobs: HashMap<u64, Job>,
    /// By the time at which each joined.
    queue: BTreeSet<(u64, u64)>,
    running: Vec<u64>,
}

#[derive(Default)]
struct Job {
    function: Rc<Function>,
    queued: u64,
    started: u64,
    ended: u64,
}

impl Pool {
    pub fn queue(&mut self, request: u64, threads: u64, time: u64) {
        // libuv reads the size once, and holds it to these bounds.
        self.threads.get_or_insert(threads.clamp(1, 1024) as usize);
        self.queue.insert((time, request));
        self.jobs.entry(request).or_default().queued = time;
    }

    pub fn start(&mut self, request: u64, time: u64) {
        if let Some(job) = self.jobs.get_mut(&request) {
            self.queue.remove(&(job.queued, request));
            self.running.push(request);
            job.started = time;
        }
    }

    pub fn name(&mut self, request: u64, function: Rc<Function>) {
        if let Some(job) = self.jobs.get_mut(&request) {
            job.function = function;
        }
    }

    /// `own` leaves out the job's waits for a core.
    pub fn end(&mut self, request: u64, time: u64, own: u64, all: &Objects, found: &mut Findings) {
        if own >= LONG {
            self.check(time, all, found);
        }
        self.running.retain(|&other| other != request);
        if let Some(job) = self.jobs.get_mut(&request) {
            job.ended = time;
        }
    }

    /// Forgets the job, and returns it unless it was cancelled.
    pub fn take(&mut self, request: u64) -> Option<trace::Job> {
        let job = self.jobs.remove(&request)?;
        self.queue.remove(&(job.queued, request));
        let times = (
            job.started.checked_sub(job.queued)? / 1000,
            job.ended.checked_sub(job.started)? / 1000,
        );
        Some(trace::Job {
            function: Function::clone(&job.function),
            microseconds: Some(times),
        })
    }

    /// For a trace that is cut while jobs still run.
    pub fn check_stuck(&self, time: u64, objects: &Objects, findings: &mut Findings) {
        let mut running = self.running.iter().flat_map(|it| self.jobs.get(it));
        if running.all(|job| job.started + STUCK < time) {
            self.check(time, objects, findings);
        }
    }

    fn check(&self, time: u64, objects: &Objects, findings: &mut Findings) {
        let Some(&(oldest, _)) = self.queue.first() else {
            return;
        };
        let waited = time.saturating_sub(oldest);
        if waited < HELD_UP || Some(self.running.len()) < self.threads {
            return;
        }
        let mut holders: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for (request, job) in self
            .running
            .iter()
            .flat_map(|it| self.jobs.get_key_value(it))
        {
            let requests = holders.entry(job.function.to_string()).or_default();
            requests.extend(objects.get(*request));
        }
        let site = join(holders.keys().cloned().collect());
        let describe = |(name, all): (_, Vec<_>)| format!("{name} for {}", list(all.into_iter()));
        let holders = join(holders.into_iter().map(describe).collect());
        let waiting = list(self.queue.iter().flat_map(|(_, it)| objects.get(*it)));
        let who = if self.queue.len() > 1 {
            ", the first"
        } else {
            ""
        };
        let sentence = format!(
            "The thread pool was full, held by {holders}, so {waiting} waited{who} for {} ms.",
            waited / MS,
        );
        // The longest queue names the most of what waited.
        findings.add(Fault::PoolFull, site, self.queue.len() as u64, sentence);
    }
}
