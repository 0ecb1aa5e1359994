/// The body of an `async fn`, and a phrase that its first error must hold.
pub const MISUSES: &[(&str, &str)] = &[
    // Tasks
    ("(0..3).settle_bounded(2).await", "map each item to a task first"),
    ("(0..3).map(|n| async move { n }).settle_bounded(2).await", "use `.join_bounded(limit)`"),
    ("(0..3).map(|n| async move { n }).try_all_bounded(2).await", "use `.join_bounded(limit)`"),
    // Retries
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
    // Timers
    ("factories().settle_bounded(2).retries(1).backoff(None).await", ADD_TIMER),
    ("factories().settle_bounded(2).retries(1).retry_after(|_| None).await", ADD_TIMER),
    ("factories().try_all_bounded(2).attempt_timeout(SECOND).await", ADD_TIMER),
    ("factories().settle_bounded(2).attempt_timeout(SECOND).into_stream().next().await", ADD_TIMER),
    // Error types
    ("(0..3).map(foreign).settle_bounded(2).attempt_timeout(SECOND)", WRAP_ERROR),
    ("(0..3).map(foreign).settle_bounded(2).catch_panics().await", WRAP_ERROR),
    ("(0..3).map(foreign).try_all_bounded(2).cancel_on(pending::<()>()).await", WRAP_ERROR),
    // Options of another method
    ("factories().join_bounded(2).retries(1).await", JOIN_OPTIONS),
    ("factories().join_bounded(2).timer(work).await", JOIN_OPTIONS),
    ("factories().join_bounded(2).attempt_timeout(SECOND)", JOIN_OPTIONS),
    ("factories().join_bounded(2).catch_panics()", JOIN_OPTIONS),
    ("factories().join_bounded(2).cancel_on(pending::<()>())", JOIN_OPTIONS),
    ("factories().join_bounded(2).adaptive(|_| true).await", JOIN_OPTIONS),
    ("factories().join_bounded(2).into_stream()", USE_SETTLE),
    ("factories().try_all_bounded(2).stop_on(pending::<()>()).await", USE_SETTLE),
    ("factories().try_all_bounded(2).stop_after_failures(1).await", USE_SETTLE),
    ("factories().try_all_bounded(2).into_ordered_stream(2)", USE_SETTLE),
    // Priorities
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
    ("assert_send((0..3).map(|n| work(Rc::new(n))).settle_bounded(2))", "between threads"),
    (
        "#[deny(unused_must_use)] { factories().settle_bounded(2).retries(1); }",
        "until it is awaited",
    ),
];

const RETRIES_FIRST: &str = "put `.retries(n)` before it";
const ADD_TIMER: &str = "add `.timer(sleep)`";
const WRAP_ERROR: &str = "`.map_err(futures_settle::TaskError::Failed)`";
const JOIN_OPTIONS: &str = "use `settle_bounded` or `try_all_bounded`";
const USE_SETTLE: &str = "start this chain with `.settle_bounded(limit)`";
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
];
