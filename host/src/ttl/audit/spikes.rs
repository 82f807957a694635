//! Times to come at which far more expires than before and after.

use std::collections::BTreeMap;

use super::findings::Occurrences;
use crate::base::{Id, Moment};

/// Fewer are about a second of the TTL monitor's work.
const FEWEST: f64 = 10_000.0;
/// Office hours are three or four times a day's average, and must pass.
const TIMES_THE_AVERAGE: u64 = 10;
/// In a sample, fewer than this can come together by chance.
const FEWEST_SEEN: u64 = 30;

/// Minutes for the first hour, which has no earlier hour to be compared with. Then hours, for a year.
pub struct Timeline([Periods; 2]);

struct Periods {
    from: Moment,
    millis_each: i64,
    /// How many are judged, which bounds the memory.
    judged: i64,
    /// How many on each side a period is compared with.
    compared: i64,
    by_period: BTreeMap<i64, Occurrences>,
}

impl Timeline {
    pub fn starting(from: Moment) -> Self {
        let periods = |millis_each, judged, compared| Periods {
            from,
            millis_each,
            judged,
            compared,
            by_period: BTreeMap::new(),
        };
        Self([periods(60_000, 60, 60), periods(3_600_000, 366 * 24, 24)])
    }

    pub fn add(&mut self, id: impl Fn() -> Id, expiry: Moment) {
        for periods in &mut self.0 {
            let number = (expiry.millis() - periods.from.millis()).div_euclid(periods.millis_each);
            if (0..periods.judged + periods.compared).contains(&number) {
                periods.by_period.entry(number).or_default().add(&id, Some(expiry));
            }
        }
    }

    /// All the spikes as one, with ids from the first. Each record that was added stands for `weight`.
    pub fn spikes(&self, weight: f64) -> Option<Occurrences> {
        let mut spikes = self.0.iter().flat_map(|periods| periods.spikes(weight));
        let first = spikes.next()?;
        let count = first.count + spikes.map(|spike| spike.count).sum::<u64>();
        Some(Occurrences { count, ids: first.ids.clone(), earliest: first.earliest })
    }
}

impl Periods {
    /// The first period is never one: under a short lifetime, all of a steady traffic expires in it.
    fn spikes(&self, weight: f64) -> impl Iterator<Item = &Occurrences> {
        let is_spike = move |number: i64, count: u64| {
            // Each side apart, since traffic that starts or ends is quiet on one of them.
            let sides = [(number - self.compared).max(0)..number, number + 1..number + 1 + self.compared];
            let towers_over = |side: std::ops::Range<i64>| {
                let sum: u64 =
                    self.by_period.range(side.clone()).map(|(_, occurrences)| occurrences.count).sum();
                count * side.end.abs_diff(side.start) >= TIMES_THE_AVERAGE * sum
            };
            count >= FEWEST_SEEN && count as f64 * weight >= FEWEST && sides.into_iter().all(towers_over)
        };
        let judged = self.by_period.range(1..self.judged);
        judged
            .filter(move |(number, occurrences)| is_spike(**number, occurrences.count))
            .map(|(_, occurrences)| occurrences)
    }
}
