//! The `FuturesUnordered`. Its futures are groups of slots, so one trip through its queue serves
//! up to a word's worth of wakes.

use super::Groups;
use super::wakes::Wakes;
use crate::sync::Arc;
use alloc::boxed::Box;
use core::pin::Pin;
use core::task::{Context, Poll};
use futures::stream::{FuturesUnordered, Stream};
use spin::mutex::SpinMutex;

/// Something that owns slots.
pub(crate) trait HasSlots {
    fn groups(&mut self) -> &mut Groups;

    /// Called inside the set's poll. It must come to an end, however often slots are woken.
    fn poll_woken(&mut self) {}
}

/// An owner of slots, and the set that reports their wakes.
pub(crate) struct Set<T> {
    /// Made once a slot has to wait.
    listing: Option<Listing<T>>,
    /// Lent to the groups while the set is polled.
    owner: Option<Box<T>>,
    /// Whether the set has been given the waker of the batch's current poll.
    watching: bool,
}

struct Listing<T> {
    groups: FuturesUnordered<GroupFuture<T>>,
    loan: Loan<T>,
}

/// One task polls the set and its groups, so the lock is never contended. It keeps them `Send`.
type Loan<T> = Arc<SpinMutex<Option<Box<T>>>>;

impl<T> Set<T> {
    pub(crate) fn new(owner: Box<T>) -> Self {
        Self { listing: None, owner: Some(owner), watching: false }
    }

    #[inline]
    pub(crate) fn owner(&self) -> &T {
        self.owner.as_ref().expect("only a panic ends a poll without returning the owner")
    }

    #[inline]
    pub(crate) fn owner_mut(&mut self) -> &mut T {
        self.owner.as_mut().expect("only a panic ends a poll without returning the owner")
    }

    /// To be called as each poll of the batch begins, since its waker may have changed.
    #[inline]
    pub(crate) fn begin_poll(&mut self) {
        self.watching = false;
    }

    /// Goes with [`Slots::trim`](super::Slots::trim). The set must be polled again after it.
    pub(crate) fn forget_groups(&mut self) {
        self.listing = None;
    }
}

impl<T: HasSlots> Set<T> {
    /// Whether the set must be polled before the batch may rest.
    #[inline]
    pub(crate) fn needs_poll(&mut self) -> bool {
        let watching = self.watching;
        let groups = self.owner_mut().groups();
        groups.occupied > 0 && (!watching || groups.has_work())
    }

    /// Polls the set if a slot may have been woken, or if it `needs_poll` and the batch `may_rest`.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>, may_rest: bool) {
        let unwatched = may_rest && !self.watching;
        let groups = self.owner_mut().groups();
        if groups.occupied > 0 && (unwatched || groups.may_be_woken()) {
            self.poll_groups(cx);
        }
    }

    /// Has the owner poll the slots that were woken, and `cx` woken when the next one is.
    fn poll_groups(&mut self, cx: &mut Context<'_>) {
        self.watching = true;
        let Some(owner) = &mut self.owner else { return };
        let listing = self.listing.get_or_insert_with(Listing::new);
        while let Some((number, wakes)) = owner.groups().pop_unlisted() {
            listing.groups.push(GroupFuture::Slots { number, wakes, loan: listing.loan.clone() });
        }
        owner.groups().recall_put_off();

        *listing.loan.lock() = self.owner.take();
        // No group ever completes.
        let _ = Pin::new(&mut listing.groups).poll_next(cx);
        self.owner = listing.loan.lock().take();
    }
}

impl<T> Listing<T> {
    fn new() -> Self {
        let groups = FuturesUnordered::new();
        groups.push(GroupFuture::Idle);
        Self { groups, loan: Arc::default() }
    }
}

enum GroupFuture<T> {
    Slots {
        number: usize,
        wakes: Arc<Wakes>,
        loan: Loan<T>,
    },
    /// Only for speed: a set that has polled all its futures asks its executor for another poll.
    Idle,
}

impl<T: HasSlots> Future for GroupFuture<T> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if let Self::Slots { number, wakes, loan } = &*self {
            let mut loan = loan.try_lock().expect("groups are polled one at a time");
            let owner = loan.as_mut().expect("the owner is lent while the set is polled");
            wakes.group.register(cx.waker());
            // Wakes that are put off stay in the word. So they don't wake the group again, and the
            // set's poll ends, whether or not the set yields by itself.
            owner.groups().enqueue(*number);
            owner.poll_woken();
        }
        Poll::Pending
    }
}
