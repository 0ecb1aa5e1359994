use crate::support::*;
use futures_settle::ResultsExt;
use std::error::Error as _;

type Boxed = Box<dyn std::error::Error + Send + Sync>;

#[test]
fn aggregate_gives_all_values_or_all_errors() {
    assert_eq!(vec![Ok::<_, ()>(1), Ok(2)].aggregate(), Ok(vec![1, 2]));
    let failures = vec![Err('a'), Ok(1), Err('b')].aggregate().unwrap_err();
    assert!(failures.iter().eq([(0, &'a'), (2, &'b')]) && failures.iter().eq(&failures));
    assert!(failures.into_iter().eq([(0, 'a'), (2, 'b')]));
}

#[test]
fn the_message_of_failures_is_one_short_line() {
    let of = |errors: Vec<String>| {
        errors.into_iter().map(Err::<(), _>).collect::<Vec<_>>().aggregate().unwrap_err()
    };
    let many = of(vec!["no".into(); 100_000]);
    assert_eq!(
        many.to_string(),
        "100000 of 100000 tasks failed: task 0: no; task 1: no; task 2: no; and 99997 more"
    );
    assert_eq!(
        format!("{many:?}"),
        r#"Failures { failed: 100000, tasks: 100000, first: [(0, "no"), (1, "no"), (2, "no")] }"#
    );
    assert_eq!(of(vec!["a\n\x1b[2Jb".into()]).to_string(), "1 of 1 task failed: task 0: a  [2Jb");
    assert_eq!(
        of(vec!["é".repeat(9999)]).to_string(),
        format!("1 of 1 task failed: task 0: {}…", "é".repeat(100))
    );
}

#[test]
fn every_error_type_goes_into_anyhow_and_a_box() {
    fn messages<E: std::error::Error + Send + Sync + 'static>(
        error: impl Fn() -> E,
    ) -> [String; 2] {
        [anyhow::Error::from(error()).to_string(), Boxed::from(error()).to_string()]
    }
    assert_eq!(messages(|| Interrupted::TimedOut), ["timed out"; 2]);
    assert_eq!(
        messages(|| TaskError::<std::fmt::Error>::from(Interrupted::Cancelled)),
        ["cancelled"; 2]
    );
    assert_eq!(messages(|| TaskError::Failed(std::io::Error::other("disk"))), ["disk"; 2]);
    let of_anyhow = || vec![Ok(()), Err(anyhow::anyhow!("no"))].aggregate().unwrap_err();
    assert_eq!(messages(of_anyhow), ["1 of 2 tasks failed: task 1: no"; 2]);
}

#[test]
fn a_task_error_has_the_source_of_the_error_inside() {
    let inner: Boxed = anyhow::anyhow!("cause").context("effect").into();
    let error = TaskError::Failed(std::io::Error::other(inner));
    assert_eq!(
        (error.to_string(), error.source().unwrap().to_string()),
        ("effect".into(), "cause".into())
    );
}

#[cfg(feature = "std")]
#[test]
fn only_a_timeout_has_its_own_io_kind() {
    use std::io::{Error, ErrorKind};
    assert_eq!(Error::from(Interrupted::TimedOut).kind(), ErrorKind::TimedOut);
    let cancelled = Error::from(Interrupted::Cancelled);
    assert_eq!(cancelled.kind(), ErrorKind::Other);
    assert_eq!(cancelled.downcast::<Interrupted>().unwrap(), Interrupted::Cancelled);
}
