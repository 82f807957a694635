//! Lengths of time, as people type them.

use std::time::Duration;

use jiff::SpanRelativeTo;

pub const HINT: &str = "give a number and a unit: `7d`, `12h`, `30min` or `0s`";

/// A day is 24 hours. Months and years have no fixed length, and are refused.
pub fn parse(text: &str) -> Result<Duration, String> {
    let length = crate::base::period::span(text)?.to_duration(SpanRelativeTo::days_are_24_hours());
    let length = length.ok().and_then(|length| length.try_into().ok());
    length.ok_or_else(|| format!("`{text}` is not a length of time in weeks, days or smaller units"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_read_as_typed_or_refused() {
        let hours = |text| parse(text).map(|length| length.as_secs_f64() / 3600.0);
        for text in ["7d", "7 days", " 7D ", "1w", "P7D", "168h", "6d 24h", "10080min"] {
            assert_eq!(hours(text), Ok(168.0), "{text}");
        }
        assert_eq!(hours("0s"), Ok(0.0));
        for text in ["7", "", "6m", "6M", "1 month", "1y", "-1d", "1d ago", "soon"] {
            assert!(hours(text).is_err(), "{text}");
        }
    }
}
