//! What today's schedules do to the due dates that are stamped on records, in numbers.

use std::cmp::Ordering;

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Effect {
    pub earlier: u64,
    /// Of the earlier ones, those that are due at once.
    pub earlier_and_due: u64,
    pub later: u64,
    pub unchanged: u64,
    /// They had no stamp.
    pub new: u64,
    /// Their due date cannot be computed, so each run reports them.
    pub unreadable: u64,
    /// The stamps that are written or removed.
    pub stamped: u64,
}

impl Effect {
    /// `change` compares the new date with the stamped one.
    pub fn count(&mut self, change: Option<Ordering>, is_due: bool) {
        *match change {
            None => &mut self.new,
            Some(Ordering::Less) => &mut self.earlier,
            Some(Ordering::Equal) => &mut self.unchanged,
            Some(Ordering::Greater) => &mut self.later,
        } += 1;
        self.earlier_and_due += u64::from(is_due && change == Some(Ordering::Less));
    }

    pub fn add(&mut self, other: &Self) {
        self.earlier += other.earlier;
        self.earlier_and_due += other.earlier_and_due;
        self.later += other.later;
        self.unchanged += other.unchanged;
        self.new += other.new;
        self.unreadable += other.unreadable;
        self.stamped += other.stamped;
    }

    pub fn records(&self) -> u64 {
        self.earlier + self.later + self.unchanged + self.new + self.unreadable
    }
}
