//! Random replies under random options, for what must hold whatever the pace does.

use crate::lab::*;
use fastrand::Rng;
use std::collections::BTreeMap;

const LONG_PATIENCE: u64 = 3_600_000;

fn draw_reply(rng: &mut Rng, refusals: f64) -> Reply {
    let reply = match (rng.f64() < refusals, rng.u8(..5)) {
        (true, 0) => busy_for(rng.u64(..2000)),
        (true, _) => BUSY,
        (false, 0) => BROKEN,
        (false, _) => OK,
    };
    reply.after(rng.choice([0, 1, 10, 10, 300]).unwrap())
}

#[tokio::test(start_paused = true)]
async fn every_task_settles_once_with_its_last_reply_and_no_limit_is_broken() {
    for seed in 0..300 {
        println!("seed {seed}");
        check(Rng::with_seed(seed)).await;
    }
}

async fn check(mut rng: Rng) {
    let (tasks, limit, keys) = (rng.usize(..40), rng.usize(1..12), rng.usize(1..4));
    let (per_key, permits, retries) = (rng.usize(1..8), rng.usize(1..12), rng.u32(..3));
    let patience = rng.choice([0, 1, 50, 2000, LONG_PATIENCE, LONG_PATIENCE]).unwrap();
    let refusals = rng.choice([0.1, 0.5, 0.8]).unwrap();
    let spacing = rng.bool().then(|| rng.u64(20..200));
    let timeout = rng.bool().then(|| ms(rng.u64(1..5000)));

    let (replies, replies_rng) = (RefCell::new(Vec::new()), RefCell::new(rng.fork()));
    let lab = Lab::new(|attempt| {
        let reply = draw_reply(&mut replies_rng.borrow_mut(), refusals);
        replies.borrow_mut().push((attempt, reply.clone()));
        reply
    });
    let semaphore = tokio::sync::Semaphore::new(permits);
    let batch = batch!(lab, tasks, limit, ms(patience))
        .retries(retries)
        .backoff(rng.bool().then_some(Backoff::constant(ms(70))))
        .limit_per_key(per_key, |task| task % keys)
        .backlog(rng.usize(..20))
        .rate_limit(spacing.map(|spacing| Rate::new(1, ms(spacing))))
        .task_timeout(timeout)
        .with_permit(|| semaphore.acquire());
    let results =
        if rng.bool() { batch.into_stream() } else { batch.into_ordered_stream(rng.usize(1..30)) };
    let settled: Vec<_> = run(results.collect()).await;

    let replies = replies.borrow();
    let by_task = BTreeMap::from_iter(settled.iter().map(|settled| (settled.index, settled)));
    assert_eq!((settled.len(), by_task.len()), (tasks, tasks));
    for (task, settled) in by_task {
        let own = Vec::from_iter(replies.iter().filter(|(a, _)| a.task == task).map(|(_, r)| r));
        let last = own.last().unwrap().error.clone().map_or(Ok(task), Err);
        assert!(
            settled.result == last || (timeout.is_some() && settled.result == TIMED_OUT),
            "{settled:?}"
        );
        assert_eq!((settled.attempts as usize, settled.cut_short), (own.len(), false));
        let failures = own.iter().filter(|reply| reply.error == Some(Error::Broken)).count();
        assert!(failures <= retries as usize + 1);
    }
    assert!(lab.attempts().iter().all(|a| a.beside < limit.min(permits).min(per_key * keys)));
    assert!(gaps(&lab.attempts()).iter().all(|gap| *gap >= spacing.unwrap_or(0)));

    // A shorter patience may end a delay. A timeout may leave a key with no tasks, to be forgotten.
    let delays_hold = patience == LONG_PATIENCE && timeout.is_none();
    for (refused, reply) in replies.iter().filter(|_| delays_hold) {
        let Some(Error::Busy(Some(delay))) = reply.error else { continue };
        let from = refused.at + reply.takes;
        let during = lab.attempts_in(from + 1..from + delay.as_millis() as u64);
        // Later refusals may be the task's own affair.
        let binds_key = refused.number <= 2;
        let is_bound = |a: &Attempt| {
            a.task == refused.task || binds_key && a.task % keys == refused.task % keys
        };
        assert!(!during.iter().any(is_bound), "{refused:?} got {reply:?}, and yet {during:?}");
    }
}
