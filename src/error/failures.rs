use alloc::string::ToString;
use alloc::vec::{self, Vec};
use core::error::Error;
use core::fmt::{self, Write};

/// How many failures a message shows, and how many characters of each.
const SHOWN: usize = 3;
const SHOWN_CHARS: usize = 100;

/// Turns the results of `settle_bounded` into one `Result`.
///
/// ```
/// use futures_settle::{IteratorExt, ResultsExt};
///
/// let tasks = ["1", "2"].iter().map(|text| async { text.parse::<u8>() });
/// assert_eq!(smol::block_on(tasks.settle_bounded(2)).aggregate(), Ok(vec![1, 2]));
/// ```
pub trait ResultsExt<T, E> {
    /// Its type can't be named, so no other crate can implement this trait.
    #[doc(hidden)]
    const SEALED: Sealed;

    /// Gives all values if every task succeeded. Otherwise it drops them, and gives all errors.
    ///
    /// ```
    /// # use futures_settle::ResultsExt;
    /// let failures = vec![Ok(1), Err("busy"), Err("gone")].aggregate().unwrap_err();
    /// assert_eq!(failures.to_string(), "2 of 3 tasks failed: task 1: busy; task 2: gone");
    /// ```
    fn aggregate(self) -> Result<Vec<T>, Failures<E>>;
}

pub struct Sealed;

impl<T, E> ResultsExt<T, E> for Vec<Result<T, E>> {
    const SEALED: Sealed = Sealed;

    fn aggregate(self) -> Result<Vec<T>, Failures<E>> {
        let tasks = self.len();
        let mut errors = Vec::new();
        let keep = |(index, result): (usize, Result<T, E>)| {
            result.map_err(|error| errors.push((index, error))).ok()
        };
        let values = self.into_iter().enumerate().filter_map(keep).collect();
        if errors.is_empty() { Ok(values) } else { Err(Failures { errors, tasks }) }
    }
}

/// The errors of a batch, at least one, each with its task's index. From [`ResultsExt::aggregate`].
///
/// Its message is one short line, with the count and the start of the first three. `Debug` is
/// cut off likewise, since `unwrap` and `main` print that.
///
/// ```
/// # use futures_settle::ResultsExt;
/// let failures = vec![Ok(1), Err("busy")].aggregate().unwrap_err();
/// for (index, error) in failures {
///     assert_eq!((index, error), (1, "busy"));
/// }
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Failures<E> {
    errors: Vec<(usize, E)>,
    tasks: usize,
}

impl<E> Failures<E> {
    /// Each failed task's index and error, in input order.
    ///
    /// ```
    /// # use futures_settle::ResultsExt;
    /// let failures = vec![Err("busy"), Ok(1), Err("gone")].aggregate().unwrap_err();
    /// assert_eq!(failures.iter().len(), 2);
    /// assert_eq!(failures.iter().last(), Some((2, &"gone")));
    /// ```
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, &E)> + DoubleEndedIterator + Clone {
        self.into_iter()
    }
}

impl<E> IntoIterator for Failures<E> {
    type Item = (usize, E);
    type IntoIter = vec::IntoIter<(usize, E)>;

    fn into_iter(self) -> Self::IntoIter {
        self.errors.into_iter()
    }
}

impl<'a, E> IntoIterator for &'a Failures<E> {
    type Item = (usize, &'a E);
    type IntoIter =
        core::iter::Map<core::slice::Iter<'a, (usize, E)>, fn(&'a (usize, E)) -> (usize, &'a E)>;

    fn into_iter(self) -> Self::IntoIter {
        self.errors.iter().map(|(index, error)| (*index, error))
    }
}

impl<E: fmt::Display> fmt::Display for Failures<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.tasks == 1 { "task" } else { "tasks" };
        write!(f, "{} of {} {noun} failed", self.errors.len(), self.tasks)?;
        for (shown, (index, error)) in self.iter().take(SHOWN).enumerate() {
            write!(f, "{} task {index}: ", if shown == 0 { ':' } else { ';' })?;
            write_excerpt(f, &error.to_string())?;
        }
        match self.errors.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, "; and {more} more"),
        }
    }
}

/// An error may quote a whole page from a server, with line breaks and terminal escapes.
fn write_excerpt(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    let mut chars = text.chars();
    for c in chars.by_ref().take(SHOWN_CHARS) {
        f.write_char(if c.is_control() { ' ' } else { c })?;
    }
    f.write_str(if chars.next().is_some() { "…" } else { "" })
}

impl<E: fmt::Debug> fmt::Debug for Failures<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Failures")
            .field("failed", &self.errors.len())
            .field("tasks", &self.tasks)
            .field("first", &&self.errors[..self.errors.len().min(SHOWN)])
            .finish()
    }
}

/// It asks less of `E` than `Error`, which `anyhow::Error`, `Box<dyn Error>` and `String` lack.
impl<E: fmt::Debug + fmt::Display> Error for Failures<E> {}
