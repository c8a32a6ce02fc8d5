//! What tokens cost.

use std::fmt;
use std::str::FromStr;

use shared::Money;
use shared::builds::Usage;

pub const FORM: &str = "input,output[,cached[,cache_write]] in dollars per million tokens";
const TOKENS_PER_UNIT: i128 = 1_000_000;

/// List prices in January 2027, in dollars per million tokens: input, output, cached input, and input
/// that is written to the cache.
const KNOWN: [(&str, &str); 14] = [
    ("gpt-4.1", "2,8,0.5"),
    ("gpt-4.1-mini", "0.4,1.6,0.1"),
    ("gpt-4o", "2.5,10,1.25"),
    ("gpt-4o-mini", "0.15,0.6,0.075"),
    ("gpt-5.4", "2.5,15,0.25"),
    ("gpt-5.4-mini", "0.75,4.5,0.075"),
    ("gpt-6-luna", "0.1,0.5,0.01,0.125"),
    ("gpt-6.1-sol", "2,10,0.1,2.5"),
    ("gpt-6.1-terra", "1,5,0.05,1.25"),
    ("gpt-6.2-sol", "2,10,0.1,2.5"),
    ("gpt-6.3-astra", "8,40,0.4,10"),
    ("claude-haiku-5-5", "0.1,0.5,0.01,0.125"),
    ("claude-opus-5-5", "4,20,0.2,5"),
    ("claude-sonnet-5-5", "2,10,0.1,2.5"),
];

/// Per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Price {
    input: Money,
    output: Money,
    cached: Money,
    cache_write: Money,
}

impl FromStr for Price {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amounts = text.split(',').map(str::parse).collect::<Result<Vec<Money>, _>>()?;
        match amounts[..] {
            [input, output] => Ok(Self { input, output, cached: input, cache_write: input }),
            [input, output, cached] => Ok(Self { input, output, cached, cache_write: input }),
            [input, output, cached, cache_write] => Ok(Self { input, output, cached, cache_write }),
            _ => Err(format!("give {FORM}, such as 3,15")),
        }
    }
}

impl fmt::Display for Price {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { input, output, cached, .. } = self;
        write!(formatter, "${input} in, ${output} out and ${cached} cached, per million tokens")
    }
}

impl Price {
    pub fn of(model: &str) -> Option<Self> {
        KNOWN.iter().find(|(name, _)| *name == model).and_then(|(_, price)| price.parse().ok())
    }

    pub fn charges_for_caching(&self) -> bool {
        self.cache_write > self.input
    }

    /// Rounded up to a nano-dollar, once.
    pub fn cost(&self, usage: &Usage) -> Money {
        let part = |tokens: i64, price: Money| i128::from(tokens) * i128::from(price.nanos());
        let plain_tokens = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens;
        let total = part(plain_tokens, self.input)
            + part(usage.cache_write_tokens, self.cache_write)
            + part(usage.cached_tokens, self.cached)
            + part(usage.output_tokens, self.output);
        let nanos = (total + TOKENS_PER_UNIT - 1) / TOKENS_PER_UNIT;
        Money::from_nanos(nanos.min(Money::MAX.nanos().into()) as i64)
    }

    /// The most output that `budget` covers after the input, up to `wanted`.
    pub fn affordable_output(&self, budget: Money, input_tokens: i64, wanted: i64) -> i64 {
        let dearest_input = self.input.max(self.cached).max(self.cache_write);
        let left = i128::from(budget.nanos()) * TOKENS_PER_UNIT
            - i128::from(input_tokens) * i128::from(dearest_input.nanos());
        match left.checked_div(self.output.nanos().into()) {
            _ if left < 0 => 0,
            Some(tokens) => tokens.min(wanted.into()) as i64,
            None => wanted,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_known_price_reads() {
        assert!(KNOWN.iter().all(|(model, _)| Price::of(model).is_some()));
    }

    #[test]
    fn a_call_within_its_cap_never_costs_more_than_its_budget() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut calls = 0;
        for _ in 0..20_000 {
            let mut amount = |most| Money::from_nanos(random.i64(0..most));
            let price = Price {
                input: amount(20_000_000_000),
                output: amount(80_000_000_000),
                cached: amount(20_000_000_000),
                cache_write: amount(25_000_000_000),
            };
            let budget = amount(600_000_000);
            let input_tokens = random.i64(0..30_000);
            let output_tokens = price.affordable_output(budget, input_tokens, 8192);
            let cached_tokens = random.i64(0..=input_tokens);
            let cache_write_tokens = random.i64(0..=input_tokens - cached_tokens);
            if output_tokens > 0 {
                let usage = Usage {
                    input_tokens,
                    cached_tokens,
                    cache_write_tokens,
                    output_tokens,
                    estimated: false,
                };
                assert!(price.cost(&usage) <= budget, "{price:?} {usage:?} {budget}");
                calls += 1;
            }
        }
        assert!(calls > 5000);
    }
}
