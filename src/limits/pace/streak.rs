//! Counts refusals in a row.

#[derive(Default)]
pub(super) struct Streak {
    /// A bit for each of the latest starts, newest lowest, set if it was refused. Quick refusals arrive among the
    /// answers to earlier attempts, and in any order, so only the order of the starts shows them to be in a row.
    refused: u128,
    /// Shows slow refusals to be in a row, however many starts ago they began.
    since_answer: usize,
}

impl Streak {
    pub(super) fn started(&mut self) {
        self.refused <<= 1;
    }

    pub(super) fn answered(&mut self) {
        self.since_answer = 0;
    }

    /// Gives how many starts in a row were refused around this one, and how many refusals came since an answer.
    pub(super) fn refused(&mut self, starts_ago: u64) -> (usize, usize) {
        self.since_answer = self.since_answer.saturating_add(1);
        if starts_ago >= u128::BITS.into() {
            return (1, self.since_answer);
        }
        self.refused |= 1 << starts_ago;
        let and_earlier = (self.refused >> starts_ago).trailing_ones();
        let later = (!self.refused & ((1 << starts_ago) - 1)).leading_zeros() + starts_ago as u32
            - u128::BITS;
        ((and_earlier + later) as usize, self.since_answer)
    }
}
