//! The `FuturesUnordered` of long-lived lanes, each of which runs one task after another.
//!
//! When the set polls a lane, the lane only draws a turn. The lanes then run in that order, with
//! the ledger as a plain `&mut`. Running them inside the set's poll would take a lock for every
//! task, and the set would return after every second task that wakes itself.

use super::berths::Berths;
use super::ledger::Ledger;
use super::slot::Slot;
use crate::parts::input::Input;
use crate::parts::{Parts, Runnable};
use crate::sync::Arc;
use core::convert::Infallible;
use core::pin::Pin;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::task::{Context, Poll, Waker};
use futures::stream::{FuturesUnordered, StreamExt};
use pin_project_lite::pin_project;

/// The most lanes that run in one pass. Tokio lets a task do 128 things a poll, and defers the
/// rest: polling every woken lane regardless is what makes `buffer_unordered` quadratic there.
const TURNS: usize = 128;

pin_project! {
    struct Lane<P: Parts> {
        // Only the task that polls the batch touches this, so loads and stores are enough.
        turns_drawn: Arc<AtomicUsize>,
        turn: Option<usize>,
        waker: Option<Waker>,
        // Once this is set, the berth's slot takes the place of the lane's own.
        berth: Option<usize>,
        #[pin]
        slot: Slot<P>,
    }
}

impl<P: Parts> Future for Lane<P> {
    type Output = Infallible;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Infallible> {
        let this = self.project();
        this.waker.get_or_insert_with(|| cx.waker().clone());
        let turn = this.turns_drawn.load(Relaxed);
        if turn < TURNS {
            *this.turn = Some(turn);
            this.turns_drawn.store(turn + 1, Relaxed);
        }
        // The set returns early, and wakes the batch, once two of its futures have woken themselves.
        if turn >= TURNS - 2 {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

impl<P: Runnable> Lane<P> {
    #[inline]
    fn poll_deadline(self: Pin<&mut Self>, berths: &mut Berths<P>) -> bool {
        let this = self.project();
        let waker = this.waker.as_ref().expect("a lane with a turn has been polled");
        let slot = this.berth.map_or(this.slot, |berth| berths.slot(berth));
        slot.poll_deadline(&mut Context::from_waker(waker))
    }

    #[inline]
    fn run(self: Pin<&mut Self>, ledger: &mut Ledger<P>, berths: &mut Berths<P>) {
        let this = self.project();
        let waker = this.waker.as_ref().expect("a lane with a turn has been polled");
        if let Some(berth) = *this.berth {
            berths.run(berth, ledger);
        } else if this.slot.run(ledger, &mut Context::from_waker(waker)).is_ready()
            && !ledger.is_closed()
        {
            *this.berth = Some(berths.add(waker.clone()));
        }
    }
}

pub(super) struct Lanes<P: Parts> {
    set: FuturesUnordered<Lane<P>>,
    turns_drawn: Arc<AtomicUsize>,
    pub(super) berths: Berths<P>,
}

impl<P: Runnable> Lanes<P> {
    pub(super) fn new() -> Self {
        Self { set: FuturesUnordered::new(), turns_drawn: Arc::default(), berths: Berths::new() }
    }

    /// One pass: runs lanes in the order in which they were woken. Later wakes go to `cx`.
    #[inline]
    pub(super) fn run_woken(&mut self, ledger: &mut Ledger<P>, cx: &mut Context<'_>) {
        self.turns_drawn.store(0, Relaxed);
        let _no_lane_ends = self.set.poll_next_unpin(cx);
        let woken = self.turns_drawn.load(Relaxed);
        if woken == 0 {
            return;
        }
        // The set lists its last polled futures first, so this visits no others. In any other
        // order it would be slower, and still right.
        let lanes = Pin::new(&mut self.set).iter_pin_mut();
        let turns = lanes.filter_map(|mut lane| Some((lane.as_mut().project().turn.take()?, lane)));
        let mut queue = [const { None }; TURNS];
        for (turn, lane) in turns.take(woken) {
            queue[turn] = Some(lane);
        }
        // Once any attempt has spent tokio's budget, every sleep stays pending. So the deadlines go
        // first, and a late attempt runs at once, while there is budget left to take its result.
        if ledger.has_timeout() {
            for place in &mut queue[..woken] {
                let late = place.take_if(|lane| lane.as_mut().poll_deadline(&mut self.berths));
                if let Some(lane) = late {
                    lane.run(ledger, &mut self.berths);
                }
            }
        }
        for lane in queue[..woken].iter_mut().flatten() {
            lane.as_mut().run(ledger, &mut self.berths);
        }
        ledger.budget = ledger.budget.saturating_sub(woken);
    }

    /// Adds lanes if a task could start and has none. They run in a later pass.
    ///
    /// It doubles the busy lanes: ready tasks then share a single one, and tasks that keep waking
    /// themselves don't each get a turn for every lane that is added.
    #[inline]
    pub(super) fn grow(&mut self, ledger: &Ledger<P>) -> bool {
        let (count, limit) = (self.set.len(), ledger.setup.limit);
        if count == limit || !ledger.wants_task() {
            return false;
        }
        let remaining = ledger.setup.input.size_hint().1.unwrap_or(usize::MAX);
        // One more than remain, to find the input's end: the hint may be false.
        let spare = ledger.unsettled.clamp(1, remaining.saturating_add(1));
        let missing = (ledger.unsettled + spare).min(limit).saturating_sub(count);
        for _ in 0..missing.min(TURNS / 2) {
            let turns_drawn = self.turns_drawn.clone();
            self.set.push(Lane {
                turns_drawn,
                turn: None,
                waker: None,
                berth: None,
                slot: Slot::vacant(),
            });
        }
        missing > 0
    }

    pub(super) fn slots(&mut self) -> impl Iterator<Item = Pin<&mut Slot<P>>> {
        let own = Pin::new(&mut self.set).iter_pin_mut().map(|lane| lane.project().slot);
        own.chain(self.berths.slots())
    }
}
