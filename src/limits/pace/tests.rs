use super::*;
use alloc::vec::Vec;

const PATIENCE: Duration = Duration::from_secs(60);
const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// Stands in for the engine. No time passes: a test says which sleep ends.
struct Batch {
    pace: Pace,
    tasks: Vec<History>,
    sleeps: [Option<Duration>; Wait::COUNT],
}

impl Batch {
    fn new(patience: Duration) -> Self {
        Batch { pace: Pace::new(patience), tasks: Vec::new(), sleeps: [None; Wait::COUNT] }
    }

    /// Four tasks have been refused, and nothing answered.
    fn on_hold() -> Self {
        let mut batch = Batch::new(PATIENCE);
        for task in batch.start_all() {
            assert!(batch.refuse(task, Duration::ZERO));
        }
        batch
    }

    fn start(&mut self) -> Option<usize> {
        let task = match self.pace.next(true)? {
            Turn::Refused(task) => task,
            Turn::Other => {
                self.tasks.push(History::default());
                self.tasks.len() - 1
            }
        };
        self.pace.started(&mut self.tasks[task]);
        Some(task)
    }

    fn start_all(&mut self) -> Vec<usize> {
        core::iter::from_fn(|| self.start()).take(100).collect()
    }

    fn answer(&mut self, task: usize) {
        self.pace.answered(&mut self.tasks[task]);
    }

    fn refuse(&mut self, task: usize, delay: Duration) -> bool {
        self.pace.refused(task, &mut self.tasks[task], delay)
    }

    /// Runs one attempt at a time, each as soon as the pace allows. `is_refused` is given the task
    /// and the count of attempts. Gives the tasks that settled with a refusal.
    fn run(&mut self, attempts: usize, is_refused: impl Fn(usize, usize) -> bool) -> Vec<usize> {
        let mut lost = Vec::new();
        for attempt in 0..attempts {
            self.end(Wait::Gap);
            self.end(Wait::Probe);
            let task = self.start().unwrap();
            if !is_refused(task, attempt) {
                self.answer(task);
            } else if !self.refuse(task, Duration::ZERO) {
                lost.push(task);
            }
        }
        lost
    }

    /// A third of its attempts were refused for a while.
    fn after_a_cut() -> Self {
        let mut batch = Batch::new(PATIENCE);
        batch.run(30, |_, attempt| attempt % 3 == 1);
        assert!(batch.gap() > Duration::ZERO);
        batch
    }

    fn gap(&self) -> Duration {
        self.pace.state().0
    }

    /// Ends the sleep, if it runs, and gives its length.
    fn end(&mut self, wait: Wait) -> Option<Duration> {
        while let Some((wait, length)) = self.pace.pop_sleep() {
            assert_ne!(length, Some(Duration::ZERO));
            self.sleeps[wait as usize] = length;
        }
        self.sleeps[wait as usize].take().inspect(|_| self.pace.wait_ended(wait))
    }
}

#[test]
fn it_starts_with_four_and_each_answer_adds_one() {
    let mut batch = Batch::new(PATIENCE);
    assert_eq!(batch.start_all().len(), 4);
    batch.answer(0);
    assert_eq!(batch.start_all().len(), 2);
}

#[test]
fn ready_attempts_never_wait_and_leave_no_sleep() {
    let mut batch = Batch::new(PATIENCE);
    for _ in 0..1000 {
        let task = batch.start().unwrap();
        batch.answer(task);
    }
    batch.end(Wait::Tick);
    assert!(Wait::ALL.into_iter().all(|wait| batch.end(wait).is_none()));
}

#[test]
fn a_hold_sends_one_attempt_at_a_time_ever_more_rarely_until_one_is_answered() {
    let mut batch = Batch::on_hold();
    let mut waits = Vec::new();
    for _ in 0..20 {
        assert_eq!(batch.start(), None);
        waits.push(batch.end(Wait::Probe).unwrap());
        let [probe] = batch.start_all()[..] else { panic!("not one probe") };
        assert!(batch.refuse(probe, Duration::ZERO));
    }
    assert!(waits.is_sorted() && waits[19] > 10 * waits[0]);
    batch.end(Wait::Probe);
    let probe = batch.start().unwrap();
    batch.answer(probe);
    assert_eq!((batch.start_all().len(), batch.end(Wait::Patience)), (4, None));
}

#[test]
fn each_delay_holds_every_start() {
    let mut batch = Batch::new(PATIENCE);
    batch.start_all();
    batch.refuse(0, Duration::from_secs(9));
    batch.refuse(1, Duration::from_secs(5));
    batch.answer(2);
    batch.end(Wait::Probe);
    assert_eq!((batch.end(Wait::Delay), batch.start()), (Some(Duration::from_secs(9)), None));
    assert_eq!(batch.end(Wait::LaterDelay), Some(Duration::from_secs(5)));
    assert!(batch.start().is_some());
}

#[test]
fn an_earlier_attempts_answer_renews_patience_during_a_hold() {
    let mut batch = Batch::new(PATIENCE);
    batch.start_all();
    batch.refuse(0, Duration::MAX);
    while batch.pace.pop_sleep().is_some() {}
    batch.answer(1);
    assert_eq!(
        (batch.pace.pop_sleep(), batch.start()),
        (Some((Wait::Patience, Some(PATIENCE))), None)
    );
}

#[test]
fn after_the_last_attempt_each_task_gets_one_until_one_is_answered() {
    let mut batch = Batch::on_hold();
    batch.end(Wait::Patience);
    assert_eq!((batch.pace.pop_given_up(), batch.start_all()), (None, [4].into()));
    assert!(!batch.refuse(4, YEAR));
    assert!(core::iter::from_fn(|| batch.pace.pop_given_up()).eq(0..4));
    assert_eq!(batch.start_all(), [5]);
    assert!(!batch.refuse(5, YEAR));
    assert_eq!(batch.start_all(), [6]);
    batch.answer(6);
    assert!(batch.start_all().len() > 1 && batch.refuse(7, Duration::ZERO));
}

#[test]
fn zero_patience_leaves_only_the_last_attempt() {
    let mut batch = Batch::new(Duration::ZERO);
    batch.start();
    assert!(batch.refuse(0, YEAR));
    assert_eq!(batch.pace.next(false), Some(Turn::Refused(0)));
    batch.pace.started(&mut batch.tasks[0]);
    assert!(!batch.refuse(0, YEAR));
}

#[test]
fn a_task_that_alone_is_refused_settles_and_slows_no_other() {
    let mut batch = Batch::new(PATIENCE);
    let mut held = Vec::new();
    for _ in 0..100 {
        match batch.start().unwrap() {
            0 => held.push(batch.refuse(0, Duration::ZERO)),
            task => batch.answer(task),
        }
    }
    assert_eq!((held.len(), held.last()), (11, Some(&false)));
    assert_eq!(batch.pace.state(), (Duration::ZERO, 4, false));
}

#[test]
fn attempts_that_hang_make_room_in_the_end() {
    let mut batch = Batch::new(Duration::MAX);
    batch.start_all();
    let silence: Duration = core::iter::from_fn(|| batch.end(Wait::Tick)).take(1000).sum();
    assert!((10..12).contains(&silence.as_secs()) && batch.start().is_some());
}

#[test]
fn a_withdrawn_task_has_no_turn() {
    let mut batch = Batch::on_hold();
    batch.pace.withdraw(&batch.tasks[0]);
    batch.end(Wait::Probe);
    assert_eq!(batch.pace.next(false), Some(Turn::Refused(1)));
}

#[test]
fn stray_refusals_leave_the_pace_alone() {
    let mut batch = Batch::new(PATIENCE);
    batch.run(1000, |_, attempt| attempt % 10 == 5);
    assert_eq!(batch.gap(), Duration::ZERO);
}

#[test]
fn answers_raise_a_pace_that_was_cut() {
    let mut batch = Batch::after_a_cut();
    let cut = batch.gap();
    batch.run(300, |_, _| false);
    assert!(batch.gap() < cut / 2);
}

#[test]
fn refusals_that_come_at_any_pace_lose_no_task_and_do_not_slow_it_without_end() {
    for every in [3, 4, 5] {
        let mut batch = Batch::new(PATIENCE);
        assert_eq!(batch.run(3000, |_, attempt| attempt % every == 1), []);
        assert!(batch.gap() < Duration::from_millis(1), "{:?}", batch.gap());
    }
}

#[test]
fn no_task_is_lost_when_half_the_attempts_are_refused() {
    let is_refused = |_, attempt| fastrand::Rng::with_seed(attempt as u64).bool();
    assert_eq!(Batch::new(PATIENCE).run(20_000, is_refused), []);
}

#[test]
fn many_tasks_that_are_always_refused_each_get_about_ten_attempts() {
    let attempts = core::cell::RefCell::new([0; 2000]);
    let lost = Batch::new(PATIENCE).run(2000, |task, _| {
        attempts.borrow_mut()[task] += 1;
        task % 10 == 5
    });
    assert!(
        lost.len() > 90 && lost.iter().all(|&task| (9..=13).contains(&attempts.borrow()[task]))
    );
}

#[test]
fn a_task_with_two_strikes_waits_for_the_place_of_an_answer() {
    let mut batch = Batch::new(PATIENCE);
    batch.run(3, |task, _| task == 0);
    let first = batch.start().unwrap();
    batch.answer(first);
    let second = batch.start().unwrap();
    assert_eq!((batch.tasks[0].strikes, batch.pace.next(false)), (2, None));
    batch.answer(second);
    assert_eq!(batch.pace.next(false), Some(Turn::Refused(0)));
}

#[test]
fn one_hold_leaves_the_pace_alone_and_a_second_cuts_it() {
    let mut batch = Batch::new(PATIENCE);
    batch.run(30, |_, attempt| (10..25).contains(&attempt));
    assert_eq!(batch.gap(), Duration::ZERO);
    batch.run(20, |_, attempt| attempt < 15);
    assert!(batch.gap() > Duration::ZERO);
}

#[test]
fn a_batch_that_has_met_a_limit_pauses_for_longer_than_another_waits_to_probe() {
    let mut free = Batch::new(PATIENCE);
    free.run(100, |_, _| false);
    assert_eq!(free.end(Wait::Run), None);

    let mut busy = Batch::after_a_cut();
    assert_eq!(busy.end(Wait::Run), Some(PATIENCE / 2));
    busy.end(Wait::Gap);
    assert_eq!(busy.start(), None);
    let pause = busy.end(Wait::Pause).unwrap();
    assert!(busy.start().is_some());

    let mut other = Batch::on_hold();
    other.run(100, |_, _| true);
    assert!((pause / 2..pause).contains(&other.end(Wait::Probe).unwrap()));
}

#[test]
fn an_opening_that_was_taken_widens_the_next_ones_for_a_while() {
    let mut speed = Speed::new();
    speed.gap = 1.0;
    let lengths = |refused, takes_last_place| {
        let mut openings = Openings::default();
        let lengths = (1..1000).map(|serial| {
            openings.started(serial, takes_last_place);
            let length = openings.after(serial, &speed, 4.0);
            if serial == refused {
                openings.refused(serial);
            }
            length
        });
        lengths.filter(|&length| length > 0.0).collect::<Vec<_>>()
    };
    // The first opening follows the first start.
    let taken = lengths(2, false);
    assert!(taken[1] > 30.0 && taken[2] < taken[1] && taken[40] < 1.1, "{taken:?}");
    for untaken in [lengths(3, false), lengths(2, true)] {
        assert!(untaken.iter().all(|&length| length == 1.0), "{untaken:?}");
    }
}

#[test]
fn a_last_attempt_that_is_slow_to_be_refused_still_decides() {
    let mut batch = Batch::on_hold();
    batch.end(Wait::Patience);
    let last = batch.start().unwrap();
    while batch.end(Wait::Tick).is_some() {}
    batch.start().unwrap();
    assert!(!batch.refuse(last, Duration::ZERO));
}

#[test]
fn delays_for_a_task_that_is_always_refused_stop_cutting_the_pace() {
    let mut batch = Batch::new(PATIENCE);
    let mut gaps = Vec::new();
    while gaps.len() < 11 {
        for wait in [Wait::Gap, Wait::Probe, Wait::Delay] {
            batch.end(wait);
        }
        match batch.start().unwrap() {
            0 => {
                batch.refuse(0, Duration::from_secs(1));
                gaps.push(batch.gap());
            }
            task => batch.answer(task),
        }
    }
    assert!(gaps[10] <= gaps[2], "{gaps:?}");
}
