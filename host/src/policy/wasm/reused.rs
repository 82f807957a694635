//! One instance for all records, which would let one decision depend on another. Only for the benchmark.

use super::{Guests, world};
use crate::base::Moment;
use crate::record::Facts;

impl Guests {
    pub fn count_rulings_of_one_instance(&self, all: &[Facts], now: Moment) -> wasmtime::Result<usize> {
        let mut count = 0;
        for guest in &self.guests {
            let mut store = self.limits.store(guest.prepared.engine())?;
            let instance = guest.prepared.instantiate(&mut store)?;
            for facts in all.iter().map(world::Facts::from) {
                store.set_fuel(self.limits.fuel)?;
                let answer =
                    instance.dispono_policy_decider().call_decide(&mut store, &facts, now.millis())?;
                count += answer.map_or(0, |rulings| rulings.len());
            }
        }
        Ok(count)
    }
}
