//! Routine paperwork goes, and large contracts need Legal's sign-off.

use dispono_policy::{Answer, Facts, Instant, Ruling, Value};

/// Decimals come in ten-thousandths.
const ONE_MILLION: i64 = 1_000_000 * 10_000;

fn decide(record: &Facts, _now: Instant) -> Answer {
    let mut rulings = Vec::new();
    if ["invoice", "receipt", "contract"].contains(&record.class.as_str()) {
        rulings.push(
            Ruling::dispose("routine-paperwork").because("Routine paperwork goes when its retention ends"),
        );
    }
    if record.class == "contract" && !is_small(record)? {
        let reason = "Contracts over one million, or of unknown amount, need Legal's sign-off";
        rulings.push(Ruling::require_approval("large-contracts", "legal").because(reason));
    }
    Ok(rulings)
}

fn is_small(contract: &Facts) -> Result<bool, &'static str> {
    match contract.attr("amount") {
        None => Ok(false),
        Some(Value::Decimal(amount)) => Ok(*amount <= ONE_MILLION),
        Some(_) => Err("`amount` must be declared as a decimal"),
    }
}

dispono_policy::policy!(decide);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contract_is_small_up_to_one_million() {
        let contract = |amount| Facts::of_class("contract").with_attr("amount", Value::Decimal(amount));
        assert_eq!(decide(&contract(ONE_MILLION), 0).unwrap().len(), 1);
        assert_eq!(decide(&contract(ONE_MILLION + 1), 0).unwrap()[1].rule, "large-contracts");
    }
}
