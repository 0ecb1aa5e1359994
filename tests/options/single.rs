use crate::prelude::*;

#[test]
fn it_gives_the_plain_result_of_a_future_or_a_closure() {
    assert_eq!(single(ready(failed(1))).now_or_never(), Some(failed(1)));
    let owned = String::from("abc");
    assert_eq!(single(|| ready(Ok::<_, ()>(owned))).now_or_never(), Some(Ok("abc".into())));
}

#[tokio::test(start_paused = true)]
async fn it_retries_and_reports_as_a_batch_of_one() {
    for (failures, outcome) in [(2, Ok(0)), (3, failed(3))] {
        let (service, mut reports) = (Service::new(), Vec::new());
        let call = single(|| service.call(job(5).failing(failures))).retries(2);
        let call = call.backoff(Backoff::exponential(ms(10))).timer(EXACT);
        let call = call.on_progress(|it| reports.push((it.index, it.attempts, it.done, it.total)));
        assert_eq!(call.await, outcome);
        assert_eq!((service.times(), service.now()), (vec![0, 15, 40], 45));
        assert_eq!(reports, [(0, 3, 1, Some(1))]);
    }
}

#[tokio::test(start_paused = true)]
async fn its_retries_keep_to_a_rate_and_a_timeout() {
    let service = Service::new();
    let call = single(|| service.call(job(99))).retries(2).attempt_timeout(ms(10));
    assert_eq!(call.rate_limit(every(100)).timer(EXACT).await, TIMED_OUT);
    assert_eq!((service.times(), service.now()), (vec![0, 100, 200], 210));
}

#[test]
fn a_call_that_succeeds_at_once_never_touches_the_timer() {
    let call = single(|| ready(Ok(7))).retries(3).backoff(constant(5)).attempt_timeout(ms(5));
    let outcome: Option<Outcome> = call.task_timeout(ms(9)).timer(UNUSED).now_or_never();
    assert_eq!(outcome, Some(Ok(7)));
}

#[test]
fn a_result_that_came_before_a_cancel_is_kept() {
    for outcome in [Ok(7), failed(1)] {
        let fired = &Cell::new(false);
        let signal = poll_fn(|_| if fired.get() { Poll::Ready(()) } else { Poll::Pending });
        let call = single(async {
            fired.set(true);
            outcome.clone()
        });
        assert_eq!(call.cancel_on(signal).now_or_never(), Some(outcome.clone()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_ends_it_before_during_and_between_attempts() {
    for (moment, attempts) in [(0, 0), (5, 1), (15, 1)] {
        let service = Service::new();
        let call = single(|| service.call(job(10).failing(9))).retries(9).backoff(constant(10));
        assert_eq!(call.cancel_on(sleep(ms(moment))).timer(EXACT).await, CANCELLED);
        assert_eq!((service.now(), service.starts().len()), (moment, attempts));
        assert_eq!(service.running(), 0);
    }
}
