//! The statistics that people put beside a column of numbers.

pub struct Statistic {
    pub name: &'static str,
    /// It is one of the numbers or their count, which an experiment may easily repeat.
    pub is_picked: bool,
    pub of: fn(&Sample) -> f64,
}

const fn computed(name: &'static str, of: fn(&Sample) -> f64) -> Statistic {
    Statistic { name, is_picked: false, of }
}

const fn picked(name: &'static str, of: fn(&Sample) -> f64) -> Statistic {
    Statistic { name, is_picked: true, of }
}

pub const STATISTICS: [Statistic; 18] = [
    picked("minimum", |sample| sample.quantile(0.0)),
    picked("maximum", |sample| sample.quantile(1.0)),
    picked("count", Sample::count),
    computed("mean", |sample| sample.mean),
    picked("median", |sample| sample.quantile(0.5)),
    picked("lower quartile", |sample| sample.quantile(0.25)),
    picked("upper quartile", |sample| sample.quantile(0.75)),
    computed("sum", |sample| sample.mean * sample.count()),
    computed("standard deviation", Sample::deviation),
    computed("standard deviation", |sample| (sample.squares / sample.count()).sqrt()),
    computed("variance", |sample| sample.deviation().powi(2)),
    computed("variance", |sample| sample.squares / sample.count()),
    computed("standard error", |sample| sample.deviation() / sample.count().sqrt()),
    computed("confidence interval", |sample| {
        1.959_964 * sample.deviation() / sample.count().sqrt()
    }),
    computed("relative deviation", |sample| sample.deviation() / sample.mean.abs()),
    computed("relative deviation", |sample| 100.0 * sample.deviation() / sample.mean.abs()),
    computed("range", Sample::range),
    computed("interquartile range", |sample| sample.quantile(0.75) - sample.quantile(0.25)),
];

/// At least two numbers of one column.
pub struct Sample {
    sorted: Vec<f64>,
    pub mean: f64,
    /// The sum of the squared deviations.
    squares: f64,
}

impl Sample {
    pub fn new(mut sorted: Vec<f64>) -> Option<Self> {
        sorted.sort_unstable_by(f64::total_cmp);
        let mean = sorted.iter().sum::<f64>() / sorted.len() as f64;
        let squares = sorted.iter().map(|value| (value - mean).powi(2)).sum();
        (sorted.len() >= 2).then_some(Self { sorted, mean, squares })
    }

    fn count(&self) -> f64 {
        self.sorted.len() as f64
    }

    fn deviation(&self) -> f64 {
        (self.squares / (self.count() - 1.0)).sqrt()
    }

    pub fn range(&self) -> f64 {
        self.quantile(1.0) - self.quantile(0.0)
    }

    /// Interpolated, as spreadsheets and pandas do.
    fn quantile(&self, share: f64) -> f64 {
        let rank = share * (self.count() - 1.0);
        let (low, high) = (self.sorted[rank.floor() as usize], self.sorted[rank.ceil() as usize]);
        low + rank.fract() * (high - low)
    }
}
