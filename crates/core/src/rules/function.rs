//! The functions and operators that a rule may use, with their derivatives.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Abs,
    Sqrt,
    Exp,
    Ln,
    Log2,
    Log10,
    Sin,
    Cos,
    Tan,
    Tanh,
    Floor,
    Ceil,
    Round,
}

pub const FUNCTIONS: [(&str, Function); 14] = [
    ("abs", Function::Abs),
    ("sqrt", Function::Sqrt),
    ("exp", Function::Exp),
    ("log", Function::Ln),
    ("ln", Function::Ln),
    ("log2", Function::Log2),
    ("log10", Function::Log10),
    ("sin", Function::Sin),
    ("cos", Function::Cos),
    ("tan", Function::Tan),
    ("tanh", Function::Tanh),
    ("floor", Function::Floor),
    ("ceil", Function::Ceil),
    ("round", Function::Round),
];

/// The whole number that `x` misses by rounding error alone, as 0.3 / 0.1 misses 3.
fn whole(x: f64) -> Option<f64> {
    Some(x.round()).filter(|near| (x - near).abs() <= 8.0 * f64::EPSILON * x.abs())
}

impl Function {
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Function::Abs => x.abs(),
            Function::Sqrt => x.sqrt(),
            Function::Exp => x.exp(),
            Function::Ln => x.ln(),
            Function::Log2 => x.log2(),
            Function::Log10 => x.log10(),
            Function::Sin => x.sin(),
            Function::Cos => x.cos(),
            Function::Tan => x.tan(),
            Function::Tanh => x.tanh(),
            Function::Floor => whole(x).unwrap_or(x.floor()),
            Function::Ceil => whole(x).unwrap_or(x.ceil()),
            Function::Round => x.round(),
        }
    }

    pub fn slope(self, x: f64) -> f64 {
        match self {
            Function::Abs => x.signum(),
            Function::Sqrt => 0.5 / x.sqrt(),
            Function::Exp => x.exp(),
            Function::Ln => 1.0 / x,
            Function::Log2 => std::f64::consts::LOG2_E / x,
            Function::Log10 => std::f64::consts::LOG10_E / x,
            Function::Sin => x.cos(),
            Function::Cos => -x.sin(),
            Function::Tan => x.cos().powi(-2),
            Function::Tanh => x.cosh().powi(-2),
            // The slope of the staircase as a whole, which is what leads towards a legal point.
            Function::Floor | Function::Ceil | Function::Round => 1.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Times,
    Divide,
    /// Takes the sign of the divisor.
    Remainder,
    Power,
    Min,
    Max,
}

impl Operator {
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Operator::Times => a * b,
            Operator::Divide | Operator::Remainder if b == 0.0 => f64::NAN,
            Operator::Divide => a / b,
            Operator::Remainder if whole(a / b).is_some() => 0.0,
            Operator::Remainder => a - b * (a / b).floor(),
            Operator::Power if b == 2.0 => a * a,
            Operator::Power => a.powf(b),
            Operator::Min => a.min(b),
            Operator::Max => a.max(b),
        }
    }

    /// The derivatives by `a` and by `b`.
    pub fn slopes(self, a: f64, b: f64) -> (f64, f64) {
        match self {
            Operator::Times => (b, a),
            Operator::Divide => (1.0 / b, -a / (b * b)),
            Operator::Remainder => (1.0, -(a / b).floor()),
            Operator::Power if b == 2.0 && a <= 0.0 => (2.0 * a, 0.0),
            Operator::Power => {
                (b * a.powf(b - 1.0), if a > 0.0 { self.apply(a, b) * a.ln() } else { 0.0 })
            }
            Operator::Min => (f64::from(a <= b), f64::from(a > b)),
            Operator::Max => (f64::from(a >= b), f64::from(a < b)),
        }
    }
}
