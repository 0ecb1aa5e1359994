//! The kinds of busy server, and how a case of each is drawn from a seed. The tests use them too.

use super::case::{Case, PATIENCE};
use super::server::{Profile, RateLimit, Score};
use std::time::Duration;

/// A shorter batch would mostly measure the start from four attempts at once.
const LEAST_ROUND_TRIPS: usize = 25;
/// With fewer windows, the time would mostly depend on where in the last one the batch ends.
const LEAST_WINDOWS: usize = 5;
const MINUTE: f64 = 60_000.0;

pub struct Kind {
    pub name: &'static str,
    pub bounds: Option<Bounds>,
    shape: fn(&mut Draw),
}

/// What `wait_out` should keep within.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub requests_a_task: f64,
    pub time_over_ideal: f64,
}

impl Bounds {
    pub fn are_met(&self, case: &Case, score: &Score) -> bool {
        // Only patience tells the last always-refused tasks from an outage.
        let grace = case.always_refused.map_or(0.0, |_| PATIENCE.as_millis() as f64);
        score.lost == 0
            && score.requests_a_task <= self.requests_a_task
            && score.time_over_ideal <= self.time_over_ideal + grace / case.ideal_millis()
    }
}

pub const KINDS: [Kind; 18] = [
    bounded("takes so many at once", 1.15, 1.35, Draw::capacity),
    bounded("token bucket", 1.3, 1.5, Draw::bucket),
    bounded("token bucket, with Retry-After", 1.3, 2.0, |draw| {
        draw.bucket();
        draw.case.profile.sends_retry_after = true;
    }),
    bounded("quota a minute, with Retry-After", 1.3, 1.5, |draw| {
        draw.fixed_window(MINUTE);
        draw.case.profile.sends_retry_after = true;
    }),
    bounded("quota in a fixed window", 1.75, 1.5, |draw| {
        let length = draw.between(1000.0, MINUTE).round();
        draw.fixed_window(length);
    }),
    bounded("quota in a sliding window", 1.75, 1.5, |draw| {
        let (quota, length) = (draw.quota(), draw.between(1000.0, MINUTE).round());
        draw.case.profile.rate = RateLimit::SlidingWindow { quota, length };
    }),
    bounded("down for 3 s", 1.15, 1.5, |draw| draw.outage_midway(3000)),
    bounded("down for 30 s", 1.15, 1.5, |draw| draw.outage_midway(30_000)),
    bounded("refuses 1 in 20 at random", 1.15, 2.0, |draw| draw.case.profile.noise = 0.05),
    bounded("refuses 1 in 5 at random", 1.35, 10.0, |draw| draw.case.profile.noise = 0.2),
    bounded("always refuses 1 task in 100", 1.3, 1.5, |draw| draw.case.always_refused = Some(100)),
    unbounded("two limits at once", Draw::two_limits),
    unbounded("a limit that falls", |draw| {
        let factor = draw.between(0.1, 0.5);
        draw.moving_limit(factor);
    }),
    unbounded("a limit that is lifted", |draw| draw.moving_limit(1000.0)),
    unbounded("down from the first request", |draw| {
        let length = draw.between(1000.0, MINUTE) as u64;
        draw.case.profile.capacity = vec![(0, 0), (length, usize::MAX)];
    }),
    unbounded("refusals as slow as answers", |draw| {
        draw.capacity_or_bucket();
        draw.case.profile.refusal = draw.case.profile.service.clone();
    }),
    unbounded("two batches share a capacity", |draw| {
        draw.capacity();
        draw.second_batch();
    }),
    unbounded("two batches share a bucket", |draw| {
        draw.bucket();
        draw.second_batch();
    }),
];

const fn bounded(
    name: &'static str,
    requests_a_task: f64,
    time_over_ideal: f64,
    shape: fn(&mut Draw),
) -> Kind {
    Kind { name, bounds: Some(Bounds { requests_a_task, time_over_ideal }), shape }
}

const fn unbounded(name: &'static str, shape: fn(&mut Draw)) -> Kind {
    Kind { name, bounds: None, shape }
}

impl Kind {
    pub fn draw(&self, seed: u64) -> Case {
        // Each kind gets sizes and latencies of its own.
        let mix = |seed: u64, byte| seed.wrapping_mul(31).wrapping_add(u64::from(byte));
        let mut draw = Draw::new(self.name.bytes().fold(seed, mix));
        (self.shape)(&mut draw);
        draw.case
    }
}

struct Draw {
    rng: fastrand::Rng,
    case: Case,
}

/// Every order of magnitude is as likely as any other.
fn between(rng: &mut fastrand::Rng, low: f64, high: f64) -> f64 {
    low * (high / low).powf(rng.f64())
}

impl Draw {
    /// A server without limits.
    fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let latency = between(&mut rng, 1.0, 2000.0).round() as u64;
        let (spread, refusal) = (rng.u64(0..=latency / 2), rng.u64(1..=latency.div_ceil(5)));
        let profile = Profile {
            service: latency - spread..=latency + spread,
            refusal: refusal..=refusal,
            ..Profile::fixed(usize::MAX)
        };
        let limit = between(&mut rng, 8.0, 128.0).round() as usize;
        let tasks = (between(&mut rng, 400.0, 3000.0) as usize).max(LEAST_ROUND_TRIPS * limit);
        let batches = vec![Duration::ZERO];
        Self { rng, case: Case { seed, profile, tasks, limit, batches, always_refused: None } }
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        between(&mut self.rng, low, high)
    }

    fn midway(&mut self) -> u64 {
        (self.case.ideal_millis() * self.between(0.2, 0.6)) as u64
    }

    fn capacity(&mut self) {
        self.case.profile.capacity = vec![(0, self.between(1.0, self.case.limit as f64) as usize)];
    }

    fn bucket(&mut self) {
        // A rate that the batch can't reach would be no limit.
        let reach = self.case.limit as f64 * 1000.0 / self.case.profile.mean_latency();
        let per_second = self.between(1.0, reach.min(500.0));
        self.bucket_of(per_second);
    }

    /// The burst is up to a second's worth.
    fn bucket_of(&mut self, per_second: f64) {
        let burst = self.between(1.0, per_second.clamp(2.0, 500.0)).round() as u32;
        self.case.profile.rate = RateLimit::Bucket { per_second: vec![(0, per_second)], burst };
    }

    fn capacity_or_bucket(&mut self) {
        if self.rng.bool() { self.capacity() } else { self.bucket() }
    }

    fn quota(&mut self) -> usize {
        self.between(20.0, (self.case.tasks / LEAST_WINDOWS) as f64) as usize
    }

    fn fixed_window(&mut self, length: f64) {
        let age = (self.rng.f64() * length).floor();
        self.case.profile.rate = RateLimit::FixedWindow { quota: self.quota(), length, age };
    }

    fn outage_midway(&mut self, length: u64) {
        let begins = self.midway();
        self.case.profile.capacity.extend([(begins, 0), (begins + length, usize::MAX)]);
    }

    /// The two are close, so that each of them refuses some requests.
    fn two_limits(&mut self) {
        self.capacity();
        let profile = &self.case.profile;
        let per_second = profile.capacity[0].1 as f64 * 1000.0 / profile.mean_latency();
        let factor = self.between(0.5, 1.5);
        self.bucket_of(per_second * factor);
    }

    fn moving_limit(&mut self, factor: f64) {
        self.capacity_or_bucket();
        let (moves, profile) = (self.midway(), &mut self.case.profile);
        if let RateLimit::Bucket { per_second, .. } = &mut profile.rate {
            per_second.push((moves, per_second[0].1 * factor));
        } else {
            let capacity = (profile.capacity[0].1 as f64 * factor).ceil();
            profile.capacity.push((moves, capacity as usize));
        }
    }

    /// It begins with the first, or while that has most of its work before it.
    fn second_batch(&mut self) {
        let begins = if self.rng.bool() { 0 } else { self.midway() / 3 };
        self.case.batches.push(Duration::from_millis(begins));
    }
}
