//! Sizes, rates and times, as people write them.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bytes(pub(super) f64);

impl FromStr for Bytes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = quantity(text, &["B"]);
        bytes
            .map(Self)
            .ok_or("give a size above zero in bytes, such as 128MB or 512KiB")
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct BitsPerSecond(pub(super) f64);

impl FromStr for BitsPerSecond {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rate = quantity(text, &["bps", "b/s", "bit/s"]);
        rate.map(Self)
            .ok_or("give a rate above zero in bits a second, such as 25Gbps")
    }
}

/// A number, a prefix and one of `units`. Case matters, since a `b` is an eighth of a `B`.
fn quantity(text: &str, units: &[&str]) -> Option<f64> {
    let text = units.iter().find_map(|unit| text.strip_suffix(unit))?;
    let number = text.trim_end_matches(char::is_alphabetic);
    let scale = match &text[number.len()..] {
        "" => 1.0,
        "k" | "K" => 1e3,
        "M" => 1e6,
        "G" => 1e9,
        "T" => 1e12,
        "Ki" => f64::from(1 << 10),
        "Mi" => f64::from(1 << 20),
        "Gi" => f64::from(1 << 30),
        _ => return None,
    };
    let value = number.trim().parse::<f64>().ok()? * scale;
    (value.is_finite() && value > 0.0).then_some(value)
}

/// Milliseconds, shown to at least three figures.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(super) struct Millis(f64);

impl From<std::time::Duration> for Millis {
    fn from(time: std::time::Duration) -> Self {
        Self(time.as_nanos() as f64 / 1e6)
    }
}

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 < 100.0 {
            let decimals = (2.0 - self.0.log10().floor()).min(6.0) as usize;
            return write!(f, "{:.decimals$} ms", self.0);
        }
        let mut digits = format!("{:.0}", self.0);
        for at in (1..digits.len()).rev().skip(2).step_by(3) {
            digits.insert(at, ',');
        }
        write!(f, "{digits} ms")
    }
}
