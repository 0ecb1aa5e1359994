//! `limit_per_key` and `rate_limit_per_key`.

use crate::prelude::*;

fn on_each(keys: &str, job: Job) -> Vec<Job> {
    keys.chars().map(|key| job.on(key)).collect()
}

/// Runs the jobs with one retry, after 100 ms.
async fn run(jobs: Vec<Job>, per_key: usize, rates: [Option<Rate>; 2], timer: Timer) -> Service {
    let service = Service::new();
    let batch = plan(jobs).map_task(service.work()).settle_bounded(4).retries(1);
    let batch = batch.backoff(constant(100)).limit_per_key(per_key, key_of);
    let batch = batch.rate_limit_per_key(rates[0]).rate_limit_per_key(rates[1]);
    assert!(batch.timer(timer).await.iter().all(Result::is_ok));
    service
}

#[tokio::test(start_paused = true)]
async fn a_busy_key_holds_up_no_other() {
    let service = run(on_each("aaaaab", job(10)), 2, [None; 2], UNUSED).await;
    assert_eq!(service.starts(), [(0, 0), (1, 0), (5, 0), (2, 10), (3, 10), (4, 20)]);
}

#[tokio::test(start_paused = true)]
async fn zero_means_one_and_the_limit_of_the_batch_still_holds() {
    for (per_key, most) in [(0, 1), (usize::MAX, 4)] {
        let service = run(vec![job(10); 9], per_key, [None; 2], UNUSED).await;
        assert_eq!(service.most_running.get(), most);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_in_backoff_keeps_its_place_under_its_key() {
    let jobs = vec![job(10).failing(1), job(10), job(10).on('b')];
    let service = run(jobs, 1, [None; 2], EXACT).await;
    assert_eq!(service.starts(), [(0, 0), (2, 0), (0, 110), (1, 120)]);
}

#[tokio::test(start_paused = true)]
async fn each_key_has_the_rate_to_itself_and_retries_count() {
    let jobs = vec![job(0).failing(1), job(0), job(0).on('b'), job(0).on('b')];
    let service = run(jobs, 9, [Some(every(300)), None], LAZY).await;
    assert_eq!(service.starts(), [(0, 0), (2, 0), (0, 300), (3, 300), (1, 600)]);
}

#[tokio::test(start_paused = true)]
async fn given_twice_both_rates_apply() {
    let rates = [Some(every(100)), Some(Rate::per_second(2).burst(2))];
    assert_eq!(run(vec![job(0); 4], 9, rates, EXACT).await.times(), [0, 100, 1000, 1100]);
}

#[tokio::test(start_paused = true)]
async fn no_key_passes_its_rate_on_any_timer() {
    let mut random = fastrand::Rng::with_seed(1);
    for timer in EVERY_TIMER {
        let mut any_job =
            |_| job(random.u64(..90)).failing(random.u32(..2)).on(random.char('a'..'f'));
        let jobs: Vec<_> = (0..200).map(&mut any_job).collect();
        let service = run(jobs.clone(), 3, [Some(Rate::per_second(5).burst(2)), None], timer).await;
        for key in 'a'..'f' {
            let of_key = |id: usize| u32::from(jobs[id].key == key);
            assert!(service.heaviest_span(1000, of_key) <= 5);
            assert_eq!(service.heaviest_span(400, of_key), 2);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_with_no_tasks_is_remembered_for_as_long_as_its_rate_needs() {
    let service = Service::new();
    let arrivals = [(0, 'a'), (0, 'a'), (700, 'b'), (700, 'a'), (700, 'a'), (5000, 'a')];
    let jobs = arriving(arrivals.map(|(time, key)| (time, job(0).on(key))));
    let batch = jobs.map_task(service.work()).join_bounded(9).limit_per_key(9, key_of);
    batch.rate_limit_per_key(Rate::per_second(3).burst(2)).timer(EXACT).await;
    assert_eq!(service.times(), [0, 0, 700, 700, 1000, 5000]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_of_the_batch_is_not_spent_on_a_task_whose_key_is_busy() {
    let service = Service::new();
    let batch = plan(on_each("aabc", job(150))).map_task(service.work()).join_bounded(9);
    batch.rate_limit(every(100)).limit_per_key(1, key_of).timer(EXACT).await;
    assert_eq!(service.starts(), [(0, 0), (2, 100), (1, 200), (3, 300)]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_of_a_key_is_not_spent_while_the_batch_makes_it_wait() {
    let service = Service::new();
    let batch = plan(on_each("baa", job(0))).map_task(service.work()).join_bounded(9);
    let batch = batch.limit_per_key(9, key_of).rate_limit_per_key(every(150));
    batch.rate_limit(every(100)).timer(EXACT).await;
    assert_eq!(service.times(), [0, 100, 250]);
}

#[tokio::test(start_paused = true)]
async fn priorities_hold_within_a_key_and_across_keys() {
    let service = Service::new();
    let batch = plan(on_each("cbaaa", job(10))).map_task(service.work()).join_bounded(2);
    batch.limit_per_key(1, key_of).priority_by(|index| index).await;
    assert_eq!(service.starts(), [(4, 0), (1, 0), (3, 10), (0, 10), (2, 20)]);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_frees_the_place_under_a_key() {
    let service = Service::new();
    let batch = plan([job(99), job(1).failing(1), job(1)]).map_task(service.work());
    let batch = batch.settle_bounded(9).limit_per_key(1, key_of).retries(1).backoff(constant(99));
    assert_eq!(batch.task_timeout(ms(20)).timer(EXACT).await, [TIMED_OUT, failed(1), Ok(2)]);
    assert_eq!(service.times(), [0, 20, 40]);
}

#[test]
fn a_key_is_worked_out_once_a_task_and_may_borrow() {
    let (urls, calls) = (["a/1", "b/1", "a/2"].map(String::from), Cell::new(0));
    let batch = urls.iter().map_task(|_| ready(failed(1))).settle_bounded(2).retries(3);
    let batch = batch.limit_per_key(1, |url| {
        bump(&calls);
        &url[..1]
    });
    assert_eq!((batch.now_or_never().unwrap().len(), calls.get()), (3, 3));
}

#[test]
fn a_start_compares_keys_in_proportion_to_the_logarithm_of_their_number() {
    thread_local!(static COMPARED: Cell<usize> = const { Cell::new(0) });
    #[derive(Clone, PartialEq, Eq)]
    struct Key(usize);
    impl Ord for Key {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            COMPARED.with(bump);
            self.0.cmp(&other.0)
        }
    }
    impl PartialOrd for Key {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }

    let [few, many] = [100, 10_000].map(|keys| {
        let tasks = (0..keys).map_task(|_| pending::<()>());
        let batch = tasks.join_bounded(usize::MAX).limit_per_key(1, |n| Key(*n));
        assert!(Hand::default().run(pin!(batch)).is_pending());
        COMPARED.take() / keys
    });
    assert!(many <= 3 * few, "{few} comparisons a start with few keys, and {many} with many");
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_the_key_function_drops_the_other_tasks() {
    let service = Service::new();
    let batch = plan([job(10); 3]).map_task(service.work()).join_bounded(9);
    let mut batch =
        pin!(batch.limit_per_key(1, |job| if job.id < 2 { job.key } else { panic!("no key") }));
    assert_eq!(panic_message(|| Hand::default().run(&mut batch)), "no key");
    assert_eq!((service.starts().len(), service.running()), (1, 0));
}
