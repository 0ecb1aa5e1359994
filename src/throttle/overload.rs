//! Notices that more callers come than can be served before their deadlines.
//!
//! First come, first served then starts every attempt just before its caller drops it, so that none
//! is answered. Serving the newest first keeps the server's work from being wasted.

use core::time::Duration;

/// So many attempts in a row must be wasted.
const IN_A_ROW: u32 = 3;

#[derive(Default)]
pub(super) struct Overload {
    wasted: u32,
    /// How long the wasted attempts had waited, which is about their callers' deadline.
    waited: Duration,
    ends: Duration,
}

impl Overload {
    pub(super) fn is_on(&self, now: Duration) -> bool {
        now < self.ends
    }

    pub(super) fn answered(&mut self) {
        self.wasted = 0;
    }

    /// An attempt was dropped or timed out.
    pub(super) fn dropped(&mut self, now: Duration, waited: Duration, ran: Duration) {
        self.wasted = if waited > ran { self.wasted.saturating_add(1) } else { 0 };
        if self.wasted >= IN_A_ROW {
            self.waited = waited.saturating_add(ran);
            self.ends = now.saturating_add(self.waited);
        }
    }

    /// A caller left the queue without a permit.
    pub(super) fn waiter_left(&mut self, now: Duration) {
        if self.is_on(now) {
            self.ends = now.saturating_add(self.waited);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    #[test]
    fn it_takes_three_in_a_row_that_waited_longer_than_they_ran() {
        let mut overload = Overload::default();
        for (waited, is_on) in [(90, false), (90, false), (9, false), (90, false), (90, false)] {
            overload.dropped(ms(100), ms(waited), ms(10));
            assert_eq!(overload.is_on(ms(100)), is_on);
        }
        overload.dropped(ms(100), ms(90), ms(10));
        assert!(overload.is_on(ms(199)) && !overload.is_on(ms(200)));
    }

    #[test]
    fn it_lasts_while_waiters_leave() {
        let mut overload = Overload::default();
        (0..3).for_each(|_| overload.dropped(ms(100), ms(90), ms(10)));
        overload.waiter_left(ms(190));
        assert!(overload.is_on(ms(289)));
        overload.waiter_left(ms(290));
        assert!(!overload.is_on(ms(290)));
    }
}
