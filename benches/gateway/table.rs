//! The output: figures with their spread, and whether they meet their targets.

use std::fmt::Display;
use std::time::Duration;

/// In seconds, bytes or calls a second. With no samples it is not a number.
#[derive(Clone, Copy)]
pub(crate) struct Figure {
    pub(crate) median: f64,
    /// The 10th and the 90th percentile.
    pub(crate) spread: [f64; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Microseconds,
    Milliseconds,
    Megabytes,
    PerSecond,
    Times,
}

impl FromIterator<f64> for Figure {
    fn from_iter<I: IntoIterator<Item = f64>>(samples: I) -> Self {
        let mut samples = Vec::from_iter(samples);
        samples.sort_by(f64::total_cmp);
        let at = |percent| samples.get(samples.len() * percent / 100).copied().unwrap_or(f64::NAN);
        Self { median: at(50), spread: [at(10), at(90)] }
    }
}

impl FromIterator<Duration> for Figure {
    fn from_iter<I: IntoIterator<Item = Duration>>(samples: I) -> Self {
        samples.into_iter().map(|time| time.as_secs_f64()).collect()
    }
}

impl Figure {
    pub(crate) fn less(self, base: Self) -> Self {
        Self { median: self.median - base.median, spread: self.spread.map(|end| end - base.median) }
    }
}

impl Unit {
    fn number(self, value: f64) -> String {
        match self {
            _ if value.is_nan() => "unknown".to_owned(),
            Self::Microseconds => format!("{:.0}", value * 1e6),
            Self::Milliseconds => format!("{:.1}", value * 1e3),
            Self::Megabytes => format!("{:.1}", value / 1e6),
            Self::PerSecond => format!("{value:.0}"),
            Self::Times => format!("{value:.2}"),
        }
    }

    fn show(self, value: f64) -> String {
        self.number(value) + [" µs", " ms", " MB", "/s", " times"][self as usize]
    }
}

pub(crate) fn heading(title: &str, columns: &[&str]) {
    let columns: String = columns.iter().map(|name| format!("{name:>30}")).collect();
    println!("\n{title:44}{columns}");
}

/// Each figure's median, and then its spread.
pub(crate) fn row(title: impl Display, figures: &[(Figure, Unit)]) {
    let cell = |(figure, unit): &(Figure, Unit)| {
        let [low, high] = figure.spread.map(|end| unit.number(end));
        format!("{:>30}", format!("{} ({low} to {high})", unit.show(figure.median)))
    };
    println!("  {title:42}{}", String::from_iter(figures.iter().map(cell)));
}

/// Prints whether one of our figures is within a bound that another figure of the same run sets.
pub(crate) fn at_most(title: &str, ours: f64, bound: f64, unit: Unit) {
    let verdict = if ours <= bound { "met   " } else { "MISSED" };
    println!("  {verdict}  {title}: {}, at most {}", unit.show(ours), unit.show(bound));
}
