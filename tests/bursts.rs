//! A batch that lives long drops each group of jobs that a burst leaves empty.

use allocation_counter::measure;
use futures::channel::{mpsc, oneshot};
use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt};
use futures_settle::TaskStreamExt;
use std::hint::black_box;
use std::task::{Context, Waker};

const BURST: usize = 10_000;
const KIB: usize = 1024;

#[derive(Clone, Copy, Debug)]
enum Form {
    Join,
    Stream,
    OrderedStream,
}

/// A batch over a channel that stays open. Each task runs until its sender is dropped.
struct Service {
    input: mpsc::UnboundedSender<oneshot::Receiver<()>>,
    batch: LocalBoxFuture<'static, ()>,
    senders: Vec<Option<oneshot::Sender<()>>>,
    /// Bytes allocated since it was made, less those freed.
    held: i64,
}

impl Service {
    /// Its tasks take 1 KiB while they run.
    fn new(form: Form) -> Self {
        let (input, signals) = mpsc::unbounded::<oneshot::Receiver<()>>();
        let tasks = signals.map(|signal| async {
            let buffer = [0_u8; KIB];
            signal.await.ok();
            black_box(&buffer);
            Ok::<_, ()>(())
        });
        let batch = match form {
            Form::Join => tasks.join_bounded(usize::MAX).map(drop).boxed_local(),
            Form::Stream => {
                tasks.settle_bounded(usize::MAX).into_stream().count().map(drop).boxed_local()
            }
            Form::OrderedStream => {
                let results = tasks.settle_bounded(usize::MAX).into_ordered_stream(usize::MAX);
                results.count().map(drop).boxed_local()
            }
        };
        Self { input, batch, senders: Vec::with_capacity(2 * BURST), held: 0 }
    }

    fn start(&mut self, tasks: usize) -> i64 {
        self.change(|service| {
            for _ in 0..tasks {
                let (sender, receiver) = oneshot::channel();
                service.senders.push(Some(sender));
                service.input.unbounded_send(receiver).unwrap();
            }
        })
    }

    fn end_all_but(&mut self, stays: impl Fn(usize) -> bool) -> i64 {
        self.change(|service| {
            let senders = service.senders.iter_mut().enumerate();
            senders.filter(|(index, _)| !stays(*index)).for_each(|(_, sender)| *sender = None);
        })
    }

    /// Gives the bytes that are held once the batch has had ample polls.
    fn change(&mut self, change: impl FnOnce(&mut Self)) -> i64 {
        let counts = measure(|| {
            change(self);
            for _ in 0..BURST / 10 {
                let polled = self.batch.poll_unpin(&mut Context::from_waker(Waker::noop()));
                assert!(polled.is_pending());
            }
        });
        self.held += counts.bytes_current;
        self.held
    }
}

#[track_caller]
fn assert_fell(form: Form, peak: i64, held: i64, factor: i64) {
    assert!(peak >= (BURST * KIB) as i64, "{form:?} never held the burst");
    assert!(held <= peak / factor, "{form:?} holds {held} of {peak} bytes");
}

fn assert_falls_to_straggler(form: Form, straggler: usize) {
    let mut service = Service::new(form);
    assert_fell(form, service.start(BURST), service.end_all_but(|index| index == straggler), 10);
}

#[test]
fn after_each_burst() {
    for form in [Form::Stream, Form::OrderedStream, Form::Join] {
        let mut service = Service::new(form);
        for _ in 0..2 {
            // An awaited batch keeps a place for each result.
            let factor = if matches!(form, Form::Join) { 20 } else { 100 };
            assert_fell(form, service.start(BURST), service.end_all_but(|_| false), factor);
        }
    }
}

#[test]
fn while_a_straggler_outlives_the_burst() {
    for straggler in [0, BURST / 2, BURST - 1] {
        assert_falls_to_straggler(Form::Stream, straggler);
        assert_falls_to_straggler(Form::Join, straggler);
    }
    assert_falls_to_straggler(Form::OrderedStream, BURST - 1);
}

#[test]
fn in_an_ordered_stream_behind_a_straggler() {
    assert_falls_to_straggler(Form::OrderedStream, 0);
    assert_falls_to_straggler(Form::OrderedStream, BURST / 2);
}
