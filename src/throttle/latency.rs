//! The limit of `set_target_latency`: additive increase while attempts are quick, and multiplicative
//! decrease when they are slow.

use core::time::Duration;

const FIRST_LIMIT: f64 = 4.0;

pub(super) struct LatencyLimit {
    pub(super) target: Duration,
    limit: f64,
    last_cut: Option<Duration>,
}

impl LatencyLimit {
    pub(super) fn new(target: Duration) -> Self {
        Self { target, limit: FIRST_LIMIT, last_cut: None }
    }

    pub(super) fn limit(&self) -> usize {
        self.limit.ceil() as usize
    }

    /// `running` includes the attempt. One that wasn't answered can only lower the limit.
    pub(super) fn ended(
        &mut self,
        began: Duration,
        now: Duration,
        is_answered: bool,
        running: usize,
    ) {
        let took = now - began;
        if took > self.target {
            // Attempts that began before a cut say nothing about the limit since.
            if self.last_cut.is_none_or(|cut| began >= cut) {
                let share = (0.9 * self.target.div_duration_f64(took)).max(0.5);
                (self.limit, self.last_cut) = ((self.limit * share).max(1.0), Some(now));
            }
        } else if is_answered && running >= self.limit() {
            // It doubles with each round trip at first, and then grows by one.
            self.limit += if self.last_cut.is_none() { 1.0 } else { 1.0 / self.limit };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn only_quick_answers_at_the_limit_raise_it() {
        for (is_answered, running, raised) in [(true, 4, 5), (true, 3, 4), (false, 4, 4)] {
            let mut limit = LatencyLimit::new(SECOND);
            limit.ended(SECOND, 2 * SECOND, is_answered, running);
            assert_eq!(limit.limit(), raised);
        }
    }

    #[test]
    fn attempts_that_were_slow_together_halve_it_once() {
        let mut limit = LatencyLimit::new(SECOND);
        (0..3).for_each(|_| limit.ended(SECOND, 9 * SECOND, false, 4));
        assert_eq!(limit.limit(), 2);
        limit.ended(9 * SECOND, 20 * SECOND, true, 2);
        assert_eq!(limit.limit(), 1);
    }
}
