//! A pretend device that replies as it is told to, and counts the requests open at once.

use core::cell::Cell;
use core::future::pending;
use core::time::Duration;
use futures_settle::TaskError;

const LATENCY: Duration = Duration::from_millis(2);

pub type Error = TaskError<u8>;

#[derive(Clone, Copy)]
pub enum Reply {
    Value(u32),
    Fault(u8),
    Silence,
}

#[derive(Default)]
pub struct Device {
    open: Cell<usize>,
    most_open: Cell<usize>,
}

impl Device {
    pub async fn ask<S: Future>(
        &self,
        reply: Reply,
        sleep: impl Fn(Duration) -> S,
    ) -> Result<u32, Error> {
        let _request = Request::open(self);
        sleep(LATENCY).await;
        match reply {
            Reply::Value(value) => Ok(value),
            Reply::Fault(code) => Err(TaskError::Failed(code)),
            Reply::Silence => pending().await,
        }
    }

    pub fn open(&self) -> usize {
        self.open.get()
    }

    pub fn most_open(&self) -> usize {
        self.most_open.get()
    }
}

/// Closes on drop, because an attempt that times out never returns.
struct Request<'a>(&'a Device);

impl<'a> Request<'a> {
    fn open(device: &'a Device) -> Self {
        device.open.set(device.open() + 1);
        device.most_open.set(device.most_open().max(device.open()));
        Self(device)
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        self.0.open.set(self.0.open() - 1);
    }
}
