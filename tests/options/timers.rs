//! Timers that are as bad as a batch must allow for.

use crate::support::*;
use futures::future::BoxFuture;

pub type Timer = fn(Duration) -> BoxFuture<'static, ()>;

pub const EXACT: Timer = |duration| {
    assert!(!duration.is_zero(), "a sleep of zero");
    sleep(duration).boxed()
};

/// Begins only when it is first polled.
pub const LAZY: Timer = |duration| async move { sleep(duration).await }.boxed();

pub const LATE: Timer = |duration| sleep(duration + ms(7)).boxed();

/// One sleep in three is very late, so sleeps of one length end out of order.
pub const ERRATIC: Timer = |duration| {
    thread_local!(static SLEEPS: Cell<usize> = const { Cell::new(0) });
    SLEEPS.with(bump);
    sleep(duration + ms(if SLEEPS.get() % 3 == 0 { 170 } else { 0 })).boxed()
};

pub const UNUSED: Timer = |duration| panic!("it slept for {duration:?}");

pub const EVERY_TIMER: [Timer; 4] = [EXACT, LAZY, LATE, ERRATIC];
