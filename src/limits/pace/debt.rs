//! Tells too many refusals from a stray one: each adds 1 to a debt, and each start pays some of it off.

/// The debt that calls for a cut, which takes three refusals close together.
const TOO_MUCH: f64 = 2.5;

#[derive(Default)]
pub(super) struct Debt {
    amount: f64,
    /// The attempt whose refusal began the debt.
    first_serial: u64,
    later_refusals: f64,
}

impl Debt {
    pub(super) fn pay(&mut self, amount: f64) {
        self.amount = (self.amount - amount).max(0.0);
    }

    pub(super) fn add(&mut self, serial: u64) {
        if self.amount == 0.0 {
            (self.first_serial, self.later_refusals) = (serial, 0.0);
        } else {
            self.later_refusals += 1.0;
        }
        self.amount += 1.0;
    }

    pub(super) fn is_too_much(&self) -> bool {
        self.amount >= TOO_MUCH
    }

    /// The starts for each one accepted, from the debt's first refusal to this one.
    pub(super) fn overshoot(&self, serial: u64) -> f64 {
        let starts = serial.abs_diff(self.first_serial) as f64;
        starts / (starts - self.later_refusals).max(1.0)
    }
}
