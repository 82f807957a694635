//! Single BSON values, whichever type an application chose for them.

use bson::Bson;

/// The items of a list, or any other value by itself.
pub fn items(value: &Bson) -> &[Bson] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The value of a number that has no fraction, whichever BSON type holds it.
pub fn whole(value: &Bson) -> Option<i64> {
    match value {
        Bson::Int32(n) => Some((*n).into()),
        Bson::Int64(n) => Some(*n),
        Bson::Double(n) => (n.fract() == 0.0 && n.abs() < 2f64.powi(63)).then_some(*n as i64),
        Bson::Decimal128(n) => scaled(&n.to_string(), 0),
        _ => None,
    }
}

pub fn number(value: &Bson) -> Option<f64> {
    match value {
        Bson::Double(n) => Some(*n),
        Bson::Decimal128(n) => n.to_string().parse().ok(),
        other => whole(other).map(|n| n as f64),
    }
}

/// A decimal numeral times ten to the `places`, if that is exactly a whole number.
pub fn scaled(numeral: &str, places: i32) -> Option<i64> {
    let (mantissa, exponent) = numeral.split_once('E').unwrap_or((numeral, "0"));
    let (units, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits: i128 = format!("{units}{fraction}").parse().ok()?;
    let shift = exponent.parse::<i32>().ok()? + places - i32::try_from(fraction.len()).ok()?;
    let factor = 10i128.checked_pow(shift.unsigned_abs())?;
    let value = match shift {
        0.. => digits.checked_mul(factor)?,
        _ => (digits % factor == 0).then_some(digits / factor)?,
    };
    value.try_into().ok()
}

pub fn kind(value: &Bson) -> &'static str {
    match value {
        Bson::Int32(_) | Bson::Int64(_) | Bson::Double(_) | Bson::Decimal128(_) => "a number",
        Bson::String(_) => "text",
        Bson::Array(_) => "a list",
        Bson::Document(_) => "a document",
        Bson::Boolean(_) => "a boolean",
        Bson::DateTime(_) => "a date",
        Bson::ObjectId(_) => "an ObjectId",
        Bson::Timestamp(_) => "a replication timestamp",
        Bson::Null => "null",
        _ => "a value of another BSON type",
    }
}
