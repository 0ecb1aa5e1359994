//! Limits on the rate of requests. Times are in milliseconds.

use std::collections::VecDeque;

/// From which time on each value holds. The first is from 0.
pub type Schedule<T> = Vec<(u64, T)>;

pub fn value_at<T: Copy>(schedule: &Schedule<T>, now: f64) -> T {
    schedule.iter().rfind(|(from, _)| *from as f64 <= now).unwrap().1
}

#[derive(Clone, Debug)]
pub enum RateLimit {
    None,
    /// A token bucket, which begins full.
    Bucket {
        per_second: Schedule<f64>,
        burst: u32,
    },
    /// The first window began `age` before the batch.
    FixedWindow {
        quota: usize,
        length: f64,
        age: f64,
    },
    SlidingWindow {
        quota: usize,
        length: f64,
    },
}

/// What a request that a window refuses does to later ones.
#[derive(Clone, Copy, Debug)]
pub enum Penalty {
    None,
    /// It uses up the quota too.
    Counted,
    /// Everything is refused for so long.
    Ban(f64),
    /// The same, and each request during the ban begins it afresh.
    RenewedBan(f64),
}

/// A rate limit, and what has been used of it.
pub struct Gate {
    limit: RateLimit,
    /// The latest requests that were let in, as many as a window needs.
    admitted: VecDeque<f64>,
    /// The tokens that the bucket lacked after the last of those.
    spent: f64,
    banned_until: f64,
}

impl Gate {
    pub fn new(limit: RateLimit) -> Self {
        Self { limit, admitted: VecDeque::new(), spent: 0.0, banned_until: 0.0 }
    }

    /// How long it is until a request would be let in, if that isn't now. Only a bucket minds the cost.
    pub fn closed_for(&self, now: f64, cost: u32) -> Option<f64> {
        if now < self.banned_until {
            return Some(self.banned_until - now);
        }
        let oldest_of = |quota| self.admitted.front().filter(|_| self.admitted.len() == quota);
        let wait = match &self.limit {
            RateLimit::None => 0.0,
            RateLimit::Bucket { per_second, burst } => {
                (self.spent_at(now) + f64::from(cost) - f64::from(*burst)) * 1000.0
                    / value_at(per_second, now)
            }
            RateLimit::FixedWindow { quota, length, age } => {
                (((oldest_of(*quota)? + age + ROUNDING) / length).floor() + 1.0) * length
                    - age
                    - now
            }
            RateLimit::SlidingWindow { quota, length } => oldest_of(*quota)? + length - now,
        };
        (wait > ROUNDING).then_some(wait)
    }

    pub fn refuse(&mut self, now: f64, penalty: Penalty) {
        match penalty {
            Penalty::None => {}
            Penalty::Counted => self.admit(now, 1),
            Penalty::Ban(_) if now < self.banned_until => {}
            Penalty::Ban(length) | Penalty::RenewedBan(length) => self.banned_until = now + length,
        }
    }

    pub fn admit(&mut self, now: f64, cost: u32) {
        self.spent = self.spent_at(now) + f64::from(cost);
        self.admitted.push_back(now);
        let kept = match self.limit {
            RateLimit::FixedWindow { quota, .. } | RateLimit::SlidingWindow { quota, .. } => quota,
            _ => 1,
        };
        if self.admitted.len() > kept {
            self.admitted.pop_front();
        }
    }

    fn spent_at(&self, now: f64) -> f64 {
        let (RateLimit::Bucket { per_second, .. }, Some(last)) =
            (&self.limit, self.admitted.back())
        else {
            return 0.0;
        };
        (self.spent - (now - last) * value_at(per_second, now) / 1000.0).max(0.0)
    }
}

/// A request that is early by no more than this is on time.
const ROUNDING: f64 = 1e-6;
