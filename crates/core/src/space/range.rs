//! The values of a `float` or `int` parameter: bounds, scale, steps, `allow_zero` and `periodic`.

/// Whole numbers up to this size are exact in an `f64`.
pub(super) const EXACT: f64 = 9_007_199_254_740_992.0;
/// The model's distance from 0 to `min` on a log scale, where the true one is infinite.
const LOG_ZERO_GAP: f64 = 0.2;
/// How often a random draw of an `allow_zero` parameter is 0.
const ZERO_SHARE: f64 = 0.25;

/// Evenly spaced values, computed as whole numbers over a power of ten so that each is the float of its decimal.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    pub step: f64,
    /// The number of steps from the first value to the last.
    pub last: f64,
    first: f64,
    stride: f64,
    /// None when the decimals are too long for exact arithmetic, as with a step of a third.
    divisor: Option<f64>,
}

impl Grid {
    pub fn new(min: f64, max: f64, step: f64) -> Grid {
        let mut divisor = 1.0;
        while divisor <= 1e22 && min.abs().max(max.abs()) * divisor <= EXACT {
            let (first, stride) = ((min * divisor).round(), (step * divisor).round());
            // Fifteen digits or more are a rounded fraction, not a decimal that someone meant.
            if first / divisor == min
                && stride / divisor == step
                && (divisor == 1.0 || stride < 1e13)
            {
                let near = ((max - min) / step).round();
                let last = if (first + near * stride) / divisor > max { near - 1.0 } else { near };
                return Grid { step, last, first, stride, divisor: Some(divisor) };
            }
            divisor *= 10.0;
        }
        Grid {
            step,
            last: ((max - min) / step + 1e-9).floor(),
            first: min,
            stride: step,
            divisor: None,
        }
    }

    fn value(&self, index: f64) -> f64 {
        let raw = self.first + index * self.stride;
        match self.divisor {
            Some(divisor) => raw / divisor,
            None if index == 0.0 => raw,
            None if raw.abs() < 1e-9 * self.step => 0.0,
            None => format!("{raw:.14e}").parse().unwrap_or(raw),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Range {
    pub min: f64,
    /// The largest legal value: with a step, it may be below the declared `max`.
    pub max: f64,
    pub declared_max: f64,
    pub log: bool,
    pub integer: bool,
    pub grid: Option<Grid>,
    /// 0 is legal although it is below `min`.
    pub zero: bool,
    /// `declared_max` is `min` again.
    pub periodic: bool,
    /// feature = (scaled value - origin) / width
    origin: f64,
    width: f64,
}

impl Range {
    pub fn new(
        min: f64,
        max: f64,
        log: bool,
        integer: bool,
        grid: Option<Grid>,
        zero: bool,
    ) -> Range {
        let declared_max = max;
        let max = grid.as_ref().map_or(max, |grid| grid.value(grid.last).min(max));
        let (low, high) = if log { (min.ln(), max.ln()) } else { (min, max) };
        let origin = match (zero, log) {
            (false, _) => low,
            (true, false) => 0.0,
            (true, true) => low - (high - low) * LOG_ZERO_GAP / (1.0 - LOG_ZERO_GAP),
        };
        Range {
            min,
            max,
            declared_max,
            log,
            integer,
            grid,
            zero,
            periodic: false,
            origin,
            width: (high - origin).max(f64::MIN_POSITIVE),
        }
    }

    /// A step on `declared_max` would be a second name for the first, and is dropped.
    pub fn into_periodic(mut self) -> Range {
        if let Some(grid) = &mut self.grid
            && self.declared_max - self.max < 1e-9 * grid.step
        {
            grid.last -= 1.0;
            self.max = grid.value(grid.last).max(self.min);
        }
        Range { periodic: true, width: self.declared_max - self.min, ..self }
    }

    /// The same setting within the bounds, if it is periodic. Rules may tell the two ends of a
    /// continuous range apart, so both stay.
    pub fn wrapped(&self, value: f64) -> f64 {
        if !self.periodic || (self.min..=self.max).contains(&value) {
            return value;
        }
        self.min + (value - self.min).rem_euclid(self.width)
    }

    /// Of a periodic range: the legal value that is nearest to a feature, either way round.
    pub fn nearest_around(&self, feature: f64) -> f64 {
        let value = self.min + feature.rem_euclid(1.0) * self.width;
        let is_past_last = value > self.max.midpoint(self.declared_max);
        if is_past_last { self.min } else { self.nearest_within(value) }
    }

    pub fn levels(&self) -> Option<usize> {
        self.grid
            .as_ref()
            .map(|grid| (grid.last as usize).saturating_add(1 + usize::from(self.zero)))
    }

    pub fn value_at(&self, level: usize) -> f64 {
        match &self.grid {
            _ if self.zero && level == 0 => 0.0,
            Some(grid) => {
                grid.value((level - usize::from(self.zero)) as f64).clamp(self.min, self.max)
            }
            None => self.min,
        }
    }

    pub fn level_near(&self, value: f64) -> usize {
        match &self.grid {
            Some(grid) if !self.rounds_to_zero(value) => {
                self.index_near(grid, value) as usize + usize::from(self.zero)
            }
            _ => 0,
        }
    }

    fn index_near(&self, grid: &Grid, value: f64) -> f64 {
        // The cast rounds down, and is much faster than `round` on processors without an instruction for it.
        (((value - self.min) / grid.step + 0.5) as u64 as f64).min(grid.last)
    }

    fn rounds_to_zero(&self, value: f64) -> bool {
        self.zero && value < 0.5 * self.min
    }

    /// The nearest legal value within the bounds, leaving aside the 0 of `allow_zero`.
    pub fn nearest_within(&self, value: f64) -> f64 {
        let value =
            self.grid.as_ref().map_or(value, |grid| grid.value(self.index_near(grid, value)));
        // Unlike `clamp`, this also turns NaN into a bound.
        value.max(self.min).min(self.max)
    }

    pub fn nearest(&self, value: f64) -> f64 {
        if self.rounds_to_zero(value) { 0.0 } else { self.nearest_within(value) }
    }

    pub fn feature(&self, value: f64) -> f64 {
        if !self.log {
            return (value - self.origin) / self.width;
        }
        let feature = if value > 0.0 { (value.ln() - self.origin) / self.width } else { -1.0 };
        if self.zero { feature.max(0.0) } else { feature }
    }

    /// The inverse of `feature`, on or off the grid. The ends of 0..1 give the bounds exactly.
    pub fn unscale(&self, feature: f64) -> f64 {
        let scaled = self.origin + feature * self.width;
        match self.log {
            _ if feature >= 1.0 => self.max,
            _ if feature <= 0.0 && !self.zero => self.min,
            true if self.zero && feature < 0.5 * LOG_ZERO_GAP => 0.0,
            true => scaled.exp().max(self.min),
            false => scaled,
        }
    }

    /// The change of the value for a unit change of the feature.
    pub fn slope(&self, value: f64) -> f64 {
        if self.log { value.max(self.min) * self.width } else { self.width }
    }

    /// The value at quantile `unit` of the natural distribution: uniform on the scale, with a share of zeros.
    pub fn quantile(&self, mut unit: f64) -> f64 {
        if self.zero {
            let share =
                self.levels().map_or(ZERO_SHARE, |levels| ZERO_SHARE.max(1.0 / levels as f64));
            if unit < share {
                return 0.0;
            }
            unit = (unit - share) / (1.0 - share);
        }
        self.spread(self.min, self.max, unit)
    }

    /// As `quantile`, between two numbers and without the share of zeros.
    pub fn quantile_between(&self, low: f64, high: f64, unit: f64) -> f64 {
        let (low, high) = match &self.grid {
            Some(grid) => (
                self.nearest_within(low + 0.4999 * grid.step),
                self.nearest_within(high - 0.4999 * grid.step),
            ),
            None => (low.max(self.min), high),
        };
        self.spread(low, high, unit)
    }

    fn spread(&self, low: f64, high: f64, unit: f64) -> f64 {
        // Half a step more on each side gives the end values their full share.
        let half = self.grid.as_ref().map_or(0.0, |grid| 0.5 * grid.step);
        let value = if self.log {
            let (from, to) = ((low - half).max(0.5 * low).ln(), (high + half).ln());
            (from + unit * (to - from)).exp()
        } else {
            low - half + unit * (high - low + 2.0 * half)
        };
        self.nearest_within(value.max(low).min(high))
    }
}
