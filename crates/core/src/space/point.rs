//! A point of a search space.

use std::hash::{Hash, Hasher};

/// Settings as users write them: a JSON value by parameter name.
pub type Settings = serde_json::Map<String, serde_json::Value>;

/// One number a parameter: the user's value exactly as printed, a code for a category, NaN where inactive.
#[derive(Clone, Debug)]
pub struct Point(pub(super) Vec<f64>);

impl Point {
    pub fn values(&self) -> &[f64] {
        &self.0
    }

    pub(crate) fn bits(&self) -> impl Iterator<Item = u64> {
        // Adding zero turns -0 into 0.
        self.0.iter().map(|value| if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() })
    }
}

/// Equality under which two inactive values agree.
pub(super) fn same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

impl PartialEq for Point {
    fn eq(&self, other: &Point) -> bool {
        self.bits().eq(other.bits())
    }
}

impl Eq for Point {}

impl Hash for Point {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().for_each(|bits| state.write_u64(bits));
    }
}
