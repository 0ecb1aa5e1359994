//! Compares a run with that of the reference, up to the order within an instant.

use crate::plan::Outcome;
use crate::trace::{Event, Trace};

/// What a batch did.
#[derive(Debug, Default)]
pub struct Record {
    /// The time and the task of each attempt.
    pub starts: Vec<(u64, usize)>,
    /// The time, the task and its number of attempts.
    pub settled: Vec<(u64, usize, u32)>,
    pub ending: Option<Ending>,
    /// From this time on it says nothing: the batch was dropped, or the order of a tie mattered.
    pub open_from: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub struct Ending {
    pub time: u64,
    /// In input order. A failed `try_all_bounded` has only its error.
    pub results: Vec<Outcome>,
    /// Always false for `try_all_bounded`, which doesn't say.
    pub stopped: bool,
}

/// Gives whether the two could be compared to their end.
pub fn up_to_ties(trace: &Trace, mut expected: Record) -> bool {
    let mut actual = Record::of(trace);
    let open_from = actual.open_from.into_iter().chain(expected.open_from).min();
    for record in [&mut actual, &mut expected] {
        record.starts.retain(|start| open_from.is_none_or(|time| start.0 < time));
        record.settled.retain(|settled| open_from.is_none_or(|time| settled.0 < time));
        record.ending.take_if(|_| open_from.is_some());
        record.starts.sort();
        record.settled.sort();
    }
    assert_eq!(actual.starts, expected.starts);
    assert_eq!(actual.settled, expected.settled);
    assert_eq!(actual.ending, expected.ending);
    open_from.is_none()
}

impl Record {
    fn of(trace: &Trace) -> Self {
        let (mut record, mut results) = (Self::default(), Vec::new());
        for &(time, _, ref event) in trace {
            match *event {
                Event::Started(task) => record.starts.push((time, task)),
                Event::Settled { task, attempts } => record.settled.push((time, task, attempts)),
                Event::Given(ref given) => results.push((given.task, given.result.clone())),
                Event::Failed(ref error) => {
                    let results = vec![Err(error.clone())];
                    record.ending = Some(Ending { time, results, stopped: false });
                }
                Event::Finished { stopped } => {
                    results.sort_by_key(|&(task, _)| task);
                    let results = results.drain(..).map(|(_, result)| result).collect();
                    record.ending = Some(Ending { time, results, stopped });
                }
                Event::Abandoned => record.open_from = Some(time),
                _ => {}
            }
        }
        record
    }
}
