//! The kinds of busy server, and how a case of each is drawn from a seed. The tests use them too.

use super::case::Case;
use super::server::{Penalty, Profile, RateLimit};
use futures_settle::Rate;
use std::time::Duration;

/// A shorter batch would mostly measure the search for the pace.
const LEAST_ROUND_TRIPS: usize = 25;
/// With fewer windows, the time would mostly depend on where in the last one the batch ends.
const LEAST_WINDOWS: usize = 5;
const MINUTE: f64 = 60_000.0;
/// For a time that mostly depends on the draw. `docs/design.md` lists those as doing badly.
const NO_BOUND: f64 = f64::INFINITY;

pub struct Kind {
    pub name: &'static str,
    /// What `wait_out` should keep within, on the median seed.
    pub most_requests: f64,
    pub most_time: f64,
    shape: fn(&mut Draw),
}

pub const KINDS: [Kind; 30] = [
    kind("healthy", 1.0, 1.5, |_| {}),
    kind("takes so many at once", 1.15, 1.35, Draw::capacity),
    kind("token bucket", 1.3, 1.5, Draw::bucket),
    kind("token bucket, with Retry-After", 1.3, 2.0, |draw| {
        draw.bucket();
        draw.case.profile.sends_retry_after = true;
    }),
    kind("token bucket, with costly tasks", 1.35, 1.5, Draw::costly_tasks),
    kind("token bucket, on a coarse timer", 1.3, 1.5, |draw| {
        draw.bucket();
        draw.case.grain = 16;
    }),
    kind("token bucket, below the stated rate", 1.3, 1.5, |draw| {
        let per_second = draw.bucket_rate();
        draw.bucket_of(per_second);
        let stated = per_second * draw.between(1.2, 4.0);
        draw.case.stated_rate = Some(Rate::per_minute((60.0 * stated) as u32));
    }),
    kind("quota a minute, with Retry-After", 1.3, 1.5, |draw| {
        draw.fixed_window(MINUTE);
        draw.case.profile.sends_retry_after = true;
    }),
    kind("quota in a fixed window", 1.35, 1.5, |draw| {
        let length = draw.between(1000.0, MINUTE).round();
        draw.fixed_window(length);
    }),
    kind("quota in a sliding window", 1.35, 1.5, |draw| draw.sliding_window(MINUTE)),
    kind("quota that counts refused requests", 1.35, 1.5, |draw| {
        draw.sliding_window(MINUTE);
        draw.case.profile.penalty = Penalty::Counted;
    }),
    kind("bans for up to 30 s", 1.3, NO_BOUND, |draw| draw.bans(Penalty::Ban, 30_000.0)),
    kind("bans for up to 10 s, renewed by each request", 1.3, 3.0, |draw| {
        draw.bans(Penalty::RenewedBan, 10_000.0)
    }),
    kind("down for 3 s", 1.15, 1.5, |draw| draw.outage_midway(3000)),
    kind("down for 30 s", 1.15, 1.5, |draw| draw.outage_midway(30_000)),
    kind("down from the first request", 1.15, 1.5, |draw| {
        let length = draw.between(1000.0, MINUTE) as u64;
        draw.case.profile.capacity = vec![(0, 0), (length, usize::MAX)];
    }),
    kind("refuses 1 in 20 at random", 1.15, 1.5, |draw| draw.case.profile.noise = 0.05),
    kind("refuses 1 in 5 at random", 1.35, NO_BOUND, |draw| draw.case.profile.noise = 0.2),
    kind("always refuses 1 task in 100", 1.3, 1.5, |draw| draw.case.always_refused = Some(100)),
    kind("has a limit, and always refuses 1 task in 200", 1.35, 2.5, |draw| {
        draw.capacity_or_bucket();
        draw.case.always_refused = Some(200);
    }),
    kind("two limits at once", 1.3, 1.5, Draw::two_limits),
    kind("a limit that falls", 1.3, 1.5, |draw| {
        let factor = draw.between(0.1, 0.5);
        draw.moving_limit(factor);
    }),
    kind("a limit that is lifted", 1.15, 2.0, |draw| draw.moving_limit(1000.0)),
    kind("refusals as slow as answers", 1.3, 1.5, |draw| {
        draw.capacity_or_bucket();
        draw.case.profile.refusal = draw.case.profile.service.clone();
    }),
    kind("refusals far slower than answers", 1.3, 1.5, |draw| {
        draw.case.limit = draw.between(2.0, 16.0) as usize;
        draw.bucket();
        let refusal = (draw.case.profile.mean_latency() * draw.between(3.0, 20.0)) as u64;
        draw.case.profile.refusal = refusal..=refusal;
    }),
    kind("one request in several seconds", 1.3, 1.5, |draw| {
        let per_second = draw.between(0.1, 1.0);
        draw.bucket_of(per_second);
    }),
    kind("two batches share a capacity", 1.3, 1.5, |draw| {
        draw.capacity();
        draw.another_batch();
    }),
    kind("two batches share a bucket", 1.35, NO_BOUND, |draw| {
        draw.bucket();
        draw.another_batch();
    }),
    kind("two batches share room for one", 1.35, 2.0, |draw| {
        draw.case.profile.capacity = vec![(0, 1)];
        draw.another_batch();
    }),
    kind("up to eight batches share room for as many", 1.65, 2.6, Draw::many_batches),
];

const fn kind(
    name: &'static str,
    most_requests: f64,
    most_time: f64,
    shape: fn(&mut Draw),
) -> Kind {
    Kind { name, most_requests, most_time, shape }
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
        Self {
            rng,
            case: Case {
                seed,
                profile,
                tasks,
                limit,
                batches,
                always_refused: None,
                stated_rate: None,
                grain: 1,
            },
        }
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

    /// A rate that the batch can't reach would be no limit.
    fn bucket_rate(&mut self) -> f64 {
        let reach = self.case.limit as f64 * 1000.0 / self.case.profile.mean_latency();
        self.between(1.0, reach.min(500.0))
    }

    fn bucket(&mut self) {
        let per_second = self.bucket_rate();
        self.bucket_of(per_second);
    }

    /// A few tasks cost up to twenty times what the others do.
    fn costly_tasks(&mut self) {
        let (cost, share) = (self.rng.u32(5..=20), self.between(0.005, 0.2));
        let costs = Vec::from_iter(
            (0..self.case.tasks).map(|_| if self.rng.f64() < share { cost } else { 1 }),
        );
        let per_second = vec![(0, self.bucket_rate() * (1.0 + share * f64::from(cost - 1)))];
        let burst = (f64::from(cost) * self.between(1.0, 8.0)) as u32;
        self.case.profile.rate = RateLimit::Bucket { per_second, burst };
        self.case.profile.costs = costs;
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

    fn sliding_window(&mut self, longest: f64) {
        let (quota, length) = (self.quota(), self.between(1000.0, longest).round());
        self.case.profile.rate = RateLimit::SlidingWindow { quota, length };
    }

    fn bans(&mut self, penalty: fn(f64) -> Penalty, longest: f64) {
        self.sliding_window(10_000.0);
        self.case.profile.penalty = penalty(self.between(2000.0, longest));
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

    fn many_batches(&mut self) {
        let batches = self.rng.usize(3..=8);
        self.capacity_or_bucket();
        let profile = &mut self.case.profile;
        profile.capacity[0].1 = profile.capacity[0].1.max(batches);
        if let RateLimit::Bucket { burst, .. } = &mut profile.rate {
            *burst = (*burst).max(batches as u32);
        }
        (1..batches).for_each(|_| self.another_batch());
    }

    /// It begins with the first, or while that has most of its work before it.
    fn another_batch(&mut self) {
        let begins = if self.rng.bool() { 0 } else { self.midway() / 3 };
        self.case.batches.push(Duration::from_millis(begins));
    }
}
