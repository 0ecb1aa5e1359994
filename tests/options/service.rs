//! A pretend service that does as each item says, and notes when it is called.

use crate::support::*;
use futures::future::LocalBoxFuture;
use futures_settle::Rate;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    pub id: usize,
    pub key: char,
    pub cost: u32,
    millis: u64,
    failures: u32,
}

/// An item whose attempts take `millis`.
pub fn job(millis: u64) -> Job {
    Job { id: 0, key: 'a', cost: 1, millis, failures: 0 }
}

impl Job {
    /// Its first `failures` attempts fail.
    pub fn failing(self, failures: u32) -> Self {
        Self { failures, ..self }
    }

    pub fn on(self, key: char) -> Self {
        Self { key, ..self }
    }

    pub fn costing(self, cost: u32) -> Self {
        Self { cost, ..self }
    }
}

// Functions and not closures, so that the tests' chains share their types and compile sooner.
pub fn key_of(job: &Job) -> char {
    job.key
}

pub fn cost_of(job: &Job) -> u32 {
    job.cost
}

/// Numbers the jobs from 0.
pub fn plan(jobs: impl IntoIterator<Item = Job>) -> std::vec::IntoIter<Job> {
    jobs.into_iter().enumerate().map(|(id, job)| Job { id, ..job }).collect::<Vec<_>>().into_iter()
}

pub struct Service {
    began: Instant,
    starts: RefCell<Vec<(usize, u64)>>,
    ended: Cell<usize>,
    pub most_running: Cell<usize>,
}

impl Service {
    pub fn new() -> Self {
        Self {
            began: Instant::now(),
            starts: RefCell::default(),
            ended: Cell::new(0),
            most_running: Cell::new(0),
        }
    }

    pub fn now(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    /// The job and the millisecond of each attempt.
    pub fn starts(&self) -> Vec<(usize, u64)> {
        self.starts.borrow().clone()
    }

    pub fn times(&self) -> Vec<u64> {
        self.starts().into_iter().map(|(_, time)| time).collect()
    }

    pub fn order(&self) -> Vec<usize> {
        self.starts().into_iter().map(|(id, _)| id).collect()
    }

    pub fn running(&self) -> usize {
        self.starts.borrow().len() - self.ended.get()
    }

    /// The function to give to `map_task`.
    pub fn work<'a>(&'a self) -> impl Fn(Job) -> LocalBoxFuture<'a, Outcome> + Copy {
        |job| self.call(job).boxed_local()
    }

    pub async fn call(&self, job: Job) -> Outcome {
        let _running = Tracked(&self.ended);
        self.starts.borrow_mut().push((job.id, self.now()));
        self.most_running.set(self.most_running.get().max(self.running()));
        let attempt = self.starts.borrow().iter().filter(|(id, _)| *id == job.id).count() as u32;
        if job.millis > 0 {
            sleep(ms(job.millis)).await;
        }
        if attempt <= job.failures { failed(attempt) } else { Ok(job.id) }
    }

    /// The greatest sum of `weight(id)` over the starts in any span shorter than `millis`.
    pub fn heaviest_span(&self, millis: u64, weight: impl Fn(usize) -> u32) -> u32 {
        let starts = self.starts();
        let sum_from = |first: usize| {
            let span = starts[first..].iter().take_while(|it| it.1 - starts[first].1 < millis);
            span.map(|(id, _)| weight(*id)).sum()
        };
        (0..starts.len()).map(sum_from).max().expect("something started")
    }

    pub fn most_starts_within(&self, millis: u64) -> u32 {
        self.heaviest_span(millis, |_| 1)
    }
}

/// A stream that gives each job at its own millisecond, and then ends.
pub fn arriving(jobs: impl IntoIterator<Item = (u64, Job)>) -> stream::BoxStream<'static, Job> {
    let began = Instant::now();
    let (times, jobs): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
    let arrive = move |(time, job)| tokio::time::sleep_until(began + ms(time)).map(move |()| job);
    stream::iter(times.into_iter().zip(plan(jobs))).then(arrive).boxed()
}

pub fn every(millis: u64) -> Rate {
    Rate::new(1, ms(millis))
}

pub fn constant(millis: u64) -> Backoff {
    Backoff::constant(ms(millis))
}
