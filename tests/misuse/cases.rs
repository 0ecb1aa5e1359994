/// The body of an `async fn`, and a phrase that its first error must hold.
pub const MISUSES: &[(&str, &str)] = &[
    // Tasks
    ("(0..3).settle_bounded(2).await", "map each item to a task first"),
    ("(0..3).map(|n| async move { n }).settle_bounded(2).await", "use `.join_bounded(limit)`"),
    ("(0..3).map(|n| async move { n }).try_all_bounded(2).await", "use `.join_bounded(limit)`"),
    // Items
    ("factories().settle_bounded(2).with_items().await", USE_MAP_TASK),
    ("(0..3).map(work).settle_bounded(2).with_items().await", USE_MAP_TASK),
    ("items!().try_all_bounded(2).with_items().await", USE_SETTLE),
    ("items!().join_bounded(2).with_items().await", USE_SETTLE),
    ("[Unique].into_iter().map_task(work)", "iterate over references with `.iter()`"),
    ("stream::iter([Unique]).map_task(work)", "put each item in an `Arc`"),
    ("let state = Unique; (0..3).map_task(move |n| work((n, state)))", SHARE_STATE),
    ("let mut calls = 0; (0..3).map_task(|n| { calls += 1; work(n) })", SHARE_STATE),
    ("[Ok::<u8, _>(1), Err(io::Error::other(\"\"))].into_iter().map_task(work)", "`.try_map_task`"),
    ("stream::iter([Err::<u8, _>(Unique)]).map_task(work)", "`.try_map_task`"),
    ("[Ok::<_, io::Error>(Unique)].into_iter().try_map_task(work)", "put each item in an `Arc`"),
    ("[Err::<u8, _>(Unique)].into_iter().try_map_task(work)", "`.map(|row| row.map_err(..))`"),
    // Throttles
    ("single(work(1)).through(&api()).through(&api())", "keep one"),
    ("items!().settle_bounded(2).through(&api()).through_by(|_| api())", "keep one"),
    ("factories().settle_bounded(2).through_by(|_| api())", USE_MAP_TASK),
    ("items!().join_bounded(2).through(&api())", JOIN_OPTIONS),
    ("foreign_items!().through(&api())", WRAP_ERROR),
    ("single(work(1)).through(&api()).rate_limit(RATE)", SET_RATES),
    ("single(work(1)).rate_limit(RATE).through(&api())", SET_RATES),
    ("single(work(1)).through(&api()).adaptive(|_| true)", SET_RATES),
    ("single(work(1)).adaptive(|_| true).through(&api())", SET_RATES),
    ("items!().settle_bounded(2).through_by(|_| api()).rate_limit_by(RATE, |_| 1)", SET_RATES),
    ("items!().settle_bounded(2).rate_limit_by(RATE, |_| 1).through_by(|_| api())", SET_RATES),
    ("keyed!().through(&api()).rate_limit_per_key(RATE)", SET_RATES),
    ("keyed!().rate_limit_per_key(RATE).through(&api())", SET_RATES),
    // Retries
    ("(0..3).map(work).settle_bounded(2).retry_with(&policy()).timer(work).await", USE_MAP_TASK),
    ("single(work(1)).retries(1).await", "`single(|| work())`"),
    ("single(work(1)).retry_with(&policy()).timer(work).await", "`single(|| work())`"),
    ("(0..3).map(work).settle_bounded(2).retries(1).await", "`.map(|item| move || work(item))`"),
    (
        "[String::new()].into_iter().map(|s| move || work(s)).settle_bounded(2).retries(1).await",
        "`move || work(item.clone())`",
    ),
    ("factories().settle_bounded(2).backoff(None).await", RETRIES_FIRST),
    ("factories().settle_bounded(2).backoff(None).retries(1).await", RETRIES_FIRST),
    ("factories().settle_bounded(2).retry_if(|_| true).await", RETRIES_FIRST),
    ("factories().settle_bounded(2).on_retry(|_| ()).await", RETRIES_FIRST),
    ("factories().settle_bounded(2).retry_after(|_| None).await", RETRIES_FIRST),
    ("factories().settle_bounded(2).retry_budget(1, 0.1).await", RETRIES_FIRST),
    // Keys and costs
    ("factories().settle_bounded(2).limit_per_key(1, |_| 0).await", USE_MAP_TASK),
    ("factories().settle_bounded(2).rate_limit_by(RATE, |_| 1).timer(work).await", USE_MAP_TASK),
    ("items!().settle_bounded(2).limit_per_key(1, |n| *n).limit_per_key(2, |_| 0)", "keep one"),
    ("items!().settle_bounded(2).rate_limit_per_key(RATE).timer(work).await", KEYS_FIRST),
    ("items!().settle_bounded(2).rate_limit_per_key(RATE).limit_per_key(1, |n| *n)", KEYS_FIRST),
    // Timers
    ("items!().settle_bounded(2).rate_limit(RATE).await", ADD_TIMER),
    ("items!().join_bounded(2).rate_limit(None).await", ADD_TIMER),
    ("items!().try_all_bounded(2).rate_limit_by(RATE, |_| 1).await", ADD_TIMER),
    ("items!().join_bounded(2).limit_per_key(1, |n| *n).rate_limit_per_key(RATE).await", ADD_TIMER),
    ("items!().settle_bounded(2).retries(1).wait_out(|_| true, None).await", ADD_TIMER),
    ("items!().settle_bounded(2).retry_with(&policy()).into_ordered_stream(2)", ADD_TIMER),
    ("single(work(1)).task_timeout(SECOND).await", ADD_TIMER),
    ("factories().settle_bounded(2).retries(1).backoff(None).await", ADD_TIMER),
    ("factories().settle_bounded(2).retries(1).retry_after(|_| None).await", ADD_TIMER),
    ("factories().try_all_bounded(2).attempt_timeout(SECOND).await", ADD_TIMER),
    ("factories().settle_bounded(2).attempt_timeout(SECOND).into_stream().next().await", ADD_TIMER),
    // Error types
    ("(0..3).map(foreign).settle_bounded(2).attempt_timeout(SECOND)", WRAP_ERROR),
    ("(0..3).map(foreign).settle_bounded(2).catch_panics().await", WRAP_ERROR),
    ("(0..3).map(foreign).try_all_bounded(2).cancel_on(pending::<()>()).await", WRAP_ERROR),
    ("single(foreign(1)).task_timeout(SECOND)", WRAP_ERROR),
    ("foreign_items!().rate_limit(RATE).stop_on(pending::<()>())", WRAP_ERROR),
    ("foreign_items!().backlog(1).stop_after_failures(1)", WRAP_ERROR),
    ("foreign_items!().retries(1).wait_out(|_| true, SECOND).stop_after_failures(1)", WRAP_ERROR),
    ("foreign_items!().stop_on(pending::<()>()).rate_limit(RATE)", WRAP_ERROR),
    ("foreign_items!().stop_after_failures(1).rate_limit_by(RATE, |_| 1)", WRAP_ERROR),
    ("foreign_items!().stop_after_failures(1).limit_per_key(1, |n| *n)", WRAP_ERROR),
    ("foreign_items!().stop_after_failures(1).backlog(1)", WRAP_ERROR),
    ("foreign_items!().stop_after_failures(1).with_permit(|| work(1))", WRAP_ERROR),
    ("foreign_items!().stop_after_failures(1).retries(1).wait_out(|_| true, SECOND)", WRAP_ERROR),
    // Options of another method
    ("items!().join_bounded(2).wait_out(|_| true, SECOND).timer(work).await", JOIN_OPTIONS),
    ("items!().join_bounded(2).task_timeout(SECOND)", JOIN_OPTIONS),
    ("single(work(1)).stop_on(pending::<()>())", "use `.cancel_on(signal)`"),
    ("factories().join_bounded(2).retries(1).await", JOIN_OPTIONS),
    ("factories().join_bounded(2).attempt_timeout(SECOND)", JOIN_OPTIONS),
    ("factories().join_bounded(2).catch_panics()", JOIN_OPTIONS),
    ("factories().join_bounded(2).cancel_on(pending::<()>())", JOIN_OPTIONS),
    ("factories().join_bounded(2).adaptive(|_| true).await", JOIN_OPTIONS),
    ("factories().join_bounded(2).into_stream()", USE_SETTLE),
    ("factories().try_all_bounded(2).stop_on(pending::<()>()).await", USE_SETTLE),
    ("factories().try_all_bounded(2).stop_after_failures(1).await", USE_SETTLE),
    ("factories().try_all_bounded(2).into_ordered_stream(2)", USE_SETTLE),
    ("factories().try_all_bounded(2).stop_after_consecutive_failures(1)", USE_SETTLE),
    // Priorities
    ("factories().settle_bounded(2).priority_by(|i| i).stop_after_consecutive_failures(1)", SORT),
    ("factories().settle_bounded(2).priority_by(|i| i).stop_on(pending::<()>()).await", SORT),
    ("factories().settle_bounded(2).priority_by(|i| i).stop_after_failures(1).await", SORT),
    ("factories().settle_bounded(2).priority_by(|i| i).into_stream()", SORT),
    ("factories().settle_bounded(2).priority_by(|i| i).into_ordered_stream(2)", SORT),
    ("factories().settle_bounded(2).stop_on(pending::<()>()).priority_by(|i| i).await", SORT),
    (
        "factories().settle_bounded(2).stop_after_failures(1).cancel_on(pending::<()>()).priority_by(|i| i)",
        SORT,
    ),
    ("stream::iter(factories()).settle_bounded(2).priority_by(|i| i).await", "collect the stream"),
    // What rustc explains by itself
    ("factories().settle_bounded(2).into_stream().retries(1)", "no method named `retries`"),
    ("let _: Vec<_> = factories().settle_bounded(2).stop_after_failures(1).await", "Partial"),
    (
        "struct Own; impl ResultsExt<Own, Own> for Vec<Result<u8, u8>> {
            fn aggregate(self) -> Result<Vec<Own>, Failures<Own>> { Ok(Vec::new()) }
        }",
        "Sealed",
    ),
    ("pin!(factories().settle_bounded(2)).retries(1)", "cannot move out"),
    ("assert_unpin(factories().settle_bounded(2))", "cannot be unpinned"),
    ("assert_unpin(Scheduler::new(1).run(pending::<()>()))", "cannot be unpinned"),
    ("assert_unpin(Scheduler::new(1).run(pending::<()>()).cancellable().0)", "cannot be unpinned"),
    (
        "(0..3).map(|n| work(Rc::new(n))).settle_bounded(2).into_stream().into_boxed()",
        "between threads",
    ),
    ("assert_send((0..3).map(|n| work(Rc::new(n))).settle_bounded(2))", "between threads"),
    (
        "#[deny(unused_must_use)] { factories().settle_bounded(2).retries(1); }",
        "until it is awaited",
    ),
];

const USE_MAP_TASK: &str = "`.map_task(|item| work(item))`";
const SHARE_STATE: &str = "capture state by `&` reference or in an `Arc`";
const KEYS_FIRST: &str = "put `.limit_per_key(n, |item| key)` before it";
const RETRIES_FIRST: &str = "put `.retries(n)` before it";
const ADD_TIMER: &str = "add `.timer(sleep)`";
const WRAP_ERROR: &str = "`.map_err(futures_settle::TaskError::Failed)`";
const JOIN_OPTIONS: &str = "use `settle_bounded` or `try_all_bounded`";
const USE_SETTLE: &str = "start this chain with `.settle_bounded(limit)`";
const SET_RATES: &str = "`throttle.set_rates(..)`";
const SORT: &str = "sort the input yourself";

/// What those errors say to write.
pub const REMEDIES: &[&str] = &[
    "(0..3).map(|n| async move { n }).join_bounded(2).await",
    "(0..3).map(|item| move || work(item)).settle_bounded(2).retries(1).retry_if(|_| true).await",
    "[String::new()].into_iter().map(|s| move || work(s.clone())).settle_bounded(2).retries(1).await",
    "factories().settle_bounded(2).retries(1).backoff(None).timer(work).await",
    "factories().settle_bounded(2).timer(work).attempt_timeout(SECOND).into_stream().next().await",
    "(0..3).map(|n| async move { foreign(n).await.map_err(TaskError::Failed) }).settle_bounded(2).catch_panics().await",
    "factories().settle_bounded(2).priority_by(|i| i).cancel_on(pending::<()>()).await",
    "items!().settle_bounded(2).with_items().retry_with(&policy()).timer(work).await",
    "[Unique].iter().map_task(work).settle_bounded(2).retries(1).await",
    "[std::sync::Arc::new(Unique)].into_iter().map_task(work).settle_bounded(2).retries(1).await",
    "let state = &Unique; (0..3).map_task(move |n| work((n, state))).settle_bounded(2).await",
    "let calls = std::cell::Cell::new(0); (0..3).map_task(|n| { calls.set(calls.get() + 1); work(n) })",
    "single(|| work(1)).retries(1).await",
    "items!().join_bounded(2).limit_per_key(1, |n| *n).rate_limit_per_key(RATE).timer(work).await",
    "(0..3).map_task(|n| async move { foreign(n).await.map_err(TaskError::Failed) }).settle_bounded(2).backlog(1).stop_after_failures(1).await",
    "[Err::<u8, _>(io::Error::other(\"\"))].into_iter().try_map_task(work).settle_bounded(2).await",
    // A throttle has a timer of its own.
    "keyed!().backlog(1).with_permit(|| work(1)).through(&api()).await",
    // Without a stop, pacing asks nothing of the error. Without a rate, it needs no timer.
    "foreign_items!().limit_per_key(1, |n| *n).backlog(1).with_permit(|| work(1)).await",
    "items!().settle_bounded(2).wait_out(|_| true, SECOND).retry_after(|_| None).timer(work).await",
    "foreign_items!().rate_limit(RATE).rate_limit_by(RATE, |_| 1).retries(1).wait_out(|_| true, SECOND).timer(work).await",
];
