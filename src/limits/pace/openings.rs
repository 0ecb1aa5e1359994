//! Leaves openings for the server's other clients, and widens them while one is there.

use super::speed::{HEADROOM, Speed};

/// The starts from one opening to the next, on average. With fewer, a batch that is alone would
/// lose more time. With more, another batch's probes would seldom find one.
const STARTS_PER_OPENING: u64 = 16;

#[derive(Default)]
pub(super) struct Openings {
    count: u64,
    /// The serial of the start that the next opening follows.
    due: u64,
    /// The serial of the attempt after the latest opening, for which there should be room.
    witness: Option<u64>,
    /// The gaps by which the next opening is widened.
    extra: f64,
}

impl Openings {
    /// An attempt that takes the last of several places may be one too many by itself.
    pub(super) fn started(&mut self, serial: u64, takes_last_place: bool) {
        self.witness.take_if(|witness| *witness == serial && takes_last_place);
    }

    /// The seconds to leave free after this start.
    pub(super) fn after(&mut self, serial: u64, speed: &Speed, latency: f64) -> f64 {
        if serial < self.due {
            return 0.0;
        }
        // Uneven steps, so that they can't keep in step with another batch or with the server.
        let step = STARTS_PER_OPENING / 2 + self.count % STARTS_PER_OPENING;
        (self.count, self.due) = (self.count + 1, serial.saturating_add(step));
        self.witness = Some(serial.saturating_add(1));
        let gap = speed.gap;
        // A single place is the hardest to find free. A long gap leaves some room by itself.
        let least = if speed.at_once() == 1 { (2.0 * latency).max(gap / 2.0) } else { gap };
        let opening = least + self.extra * gap;
        self.extra /= HEADROOM;
        opening
    }

    /// If the opening was taken, the next ones give the taker long enough to find its pace.
    pub(super) fn refused(&mut self, serial: u64) {
        if self.witness == Some(serial) {
            self.extra = 2.0 * STARTS_PER_OPENING as f64;
        }
    }
}
