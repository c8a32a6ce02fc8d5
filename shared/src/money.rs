use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

const DECIMALS: usize = 9;
const NANOS_PER_DOLLAR: i64 = 1_000_000_000;

/// An exact decimal number of dollars, such as "0.50".
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, sqlx::Type, ToSchema)]
#[sqlx(transparent)]
#[schema(value_type = String, examples("0.50"))]
pub struct Money(i64);

impl Money {
    pub const ZERO: Self = Self(0);
    /// Far enough below `i64::MAX` that sums of a few amounts cannot overflow.
    pub const MAX: Self = Self::dollars(1_000_000_000);

    pub const fn dollars(dollars: i64) -> Self {
        Self(dollars * NANOS_PER_DOLLAR)
    }

    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    pub const fn nanos(self) -> i64 {
        self.0
    }
}

impl FromStr for Money {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = text.trim();
        let amount = amount.strip_prefix('$').unwrap_or(amount);
        let shown = crate::text::clip(text, 40);
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        if digits().next().is_none() || !digits().all(|byte| byte.is_ascii_digit()) {
            return Err(format!("{shown:?} is not an amount of dollars, such as 0.50"));
        }
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() > DECIMALS {
            return Err(format!("{shown:?} has more than {DECIMALS} decimals"));
        }
        match format!("{whole}{fraction:0<DECIMALS$}").parse() {
            Ok(nanos) if Self(nanos) <= Self::MAX => Ok(Self(nanos)),
            _ => Err(format!("{shown:?} is more than the limit of ${}", Self::MAX)),
        }
    }
}

impl fmt::Display for Money {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let whole = (self.0 / NANOS_PER_DOLLAR).abs();
        let fraction = format!("{:0DECIMALS$}", (self.0 % NANOS_PER_DOLLAR).abs());
        formatter.pad(&format!("{sign}{whole}.{:0<2}", fraction.trim_end_matches('0')))
    }
}

impl Serialize for Money {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            // A float prints as the shortest decimal that reads back as it: what was typed.
            other => other.as_f64().map_or_else(|| other.to_string(), |number| number.to_string()),
        };
        text.parse().map_err(de::Error::custom)
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Money {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_amount_reads_back_as_it_was_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let amount = Money(random.i64(0..=Money::MAX.0) >> random.u32(0..60));
            assert_eq!(amount.to_string().parse(), Ok(amount));
        }
    }

    #[test]
    fn amounts_are_exact_however_they_are_typed() {
        for json in [r#""0.5""#, r#"" $0.50 ""#, r#"".5""#, r#""0.5000000000""#, "0.5", "5e-1"] {
            assert_eq!(serde_json::from_str::<Money>(json).unwrap().to_string(), "0.50");
        }
        assert_eq!(serde_json::from_str::<Money>("0.000000001").unwrap(), Money(1));
    }

    #[test]
    fn what_is_not_an_exact_amount_is_refused() {
        let huge = "9".repeat(30);
        for text in ["", ".", "-1", "+1", "1,50", "1e3", "1.2.3", "0.0000000001", &huge] {
            assert!(text.parse::<Money>().is_err(), "{text}");
        }
    }
}
