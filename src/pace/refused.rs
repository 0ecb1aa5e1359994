/// What becomes of a task whose attempt was refused.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Refused {
    GoesAgain,
    /// Its patience with a throttle has run out. It settles with this refusal, and is cut short.
    #[cfg_attr(not(feature = "std"), allow(dead_code))]
    GaveUp,
    /// It settles with this refusal, and is not cut short.
    ForGood,
}
