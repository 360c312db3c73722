//! The search space: the one place that knows the kinds of parameters and which points are legal.
//!
//! A *value* is a parameter's number in a [`Point`]. A *level* is the position of a value among those of a discrete
//! parameter. A *feature* is what the model sees: see [`Space::encode`].

mod ascend;
mod block;
mod choices;
mod circle;
mod clause;
mod compile;
mod conditions;
mod design;
mod enumerate;
mod features;
mod length;
mod neighbours;
mod parameter;
mod point;
mod range;
mod region;
mod settings;
mod slide;
mod spec;
mod tolerance;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

pub use ascend::{Ascent, Surface};
use block::Block;
use clause::Clause;
pub use design::Design;
pub(crate) use features::{SAME_SPOT, features_of, is_within, squared_distance};
pub use length::LengthUnit;
use parameter::{MIDDLE, Parameter};
pub use point::{Point, Settings};
pub use region::{Region, Restriction};
pub use spec::{ParameterSpec, ParameterType, Scale};

use crate::{Invalid, did_you_mean};

const MAX_PARAMETERS: usize = 2_000;
/// A wild reported value, such as 1e300, must not overflow the model's distances.
const FARTHEST_FEATURE: f64 = 100.0;

/// One input of the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column {
    pub parameter: usize,
    /// It holds a code, which is only compared for equality.
    pub categorical: bool,
    /// It is one of the two that hold a place on a circle.
    pub periodic: bool,
    /// None if continuous.
    pub levels: Option<usize>,
}

/// An end of a parameter's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Lower,
    Upper,
}

#[derive(Clone, Debug, Default)]
struct Rules {
    clauses: Vec<Arc<Clause>>,
    blocks: Vec<Arc<Block>>,
}

#[derive(Clone, Debug)]
pub struct Space {
    parameters: Vec<Parameter>,
    by_name: HashMap<String, usize>,
    /// The parameters that have a `when`, each after its parents.
    conditional: Vec<usize>,
    columns: Vec<Column>,
    rules: Arc<Rules>,
}

impl Space {
    /// Checks the definition, and that some point meets its rules.
    pub fn new(parameters: &[ParameterSpec], constraints: &[String]) -> Result<Space, Invalid> {
        if parameters.is_empty() {
            return Err(Invalid::new("parameters", "a study needs at least one parameter"));
        }
        if parameters.len() > MAX_PARAMETERS {
            return Err(Invalid::new("parameters", "a study is limited to 2,000 parameters"));
        }
        let mut space = Space {
            parameters: Vec::new(),
            by_name: HashMap::new(),
            conditional: Vec::new(),
            columns: Vec::new(),
            rules: Arc::default(),
        };
        let under =
            |index: usize| move |fault: Invalid| fault.under(&format!("parameters[{index}]"));
        for (index, spec) in parameters.iter().enumerate() {
            space.add(spec).map_err(under(index))?;
        }
        for (index, spec) in parameters.iter().enumerate() {
            if let Some(when) = &spec.when {
                space.parameters[index].when = space.read_conditions(when).map_err(under(index))?;
            }
        }
        space.conditional = conditions::order(&space.parameters)?;
        let clauses = space.read_rules(constraints)?;
        let rules = space.arrange(clauses, &vec![None; space.len()], &space.rules, None);
        space.rules = rules.map_err(|conflict| space.explain(&conflict, None))?;
        Ok(space)
    }

    fn add(&mut self, spec: &ParameterSpec) -> Result<(), Invalid> {
        let index = self.parameters.len();
        let parameter = Parameter {
            name: spec.name.clone(),
            domain: spec.domain()?,
            when: Vec::new(),
            column: self.columns.len(),
        };
        if self.by_name.insert(spec.name.clone(), index).is_some() {
            return Err(Invalid::new("name", format!("two parameters are named `{}`", spec.name)));
        }
        let column = Column {
            parameter: index,
            categorical: parameter.is_categorical(),
            periodic: parameter.period().is_some(),
            levels: parameter.levels(),
        };
        let descriptors = parameter.choices().map_or(0, |choices| choices.descriptors.len());
        self.columns.extend(std::iter::repeat_n(column, 1 + usize::from(column.periodic)));
        self.columns
            .extend(std::iter::repeat_n(Column { categorical: false, ..column }, descriptors));
        self.parameters.push(parameter);
        Ok(())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str())
    }

    #[expect(clippy::len_without_is_empty, reason = "a space always has a parameter")]
    pub fn len(&self) -> usize {
        self.parameters.len()
    }

    /// The position of a parameter, or a message that suggests the nearest name.
    pub fn find(&self, name: &str) -> Result<usize, String> {
        self.by_name.get(name).copied().ok_or_else(|| {
            let name = &name[..name.floor_char_boundary(255)];
            match did_you_mean(name, self.names()) {
                Some(near) => format!("`{name}` is not a parameter; did you mean `{near}`?"),
                None => format!("`{name}` is not a parameter"),
            }
        })
    }

    /// Whether the parameter is a float, an int or an ordinal of numbers.
    pub fn is_numeric(&self, parameter: usize) -> bool {
        self.parameters[parameter].is_numeric()
    }

    /// The bound of a numeric parameter that the point sits at, within a thousandth of the range. The 0 of
    /// `allow_zero` and a value beyond a bound sit at neither, and a periodic parameter has none.
    pub fn edge(&self, point: &Point, parameter: usize) -> Option<Edge> {
        let (value, parameter) = (point.0[parameter], &self.parameters[parameter]);
        let (min, max) = parameter.bounds();
        let at = |bound: f64| (parameter.feature(value) - parameter.feature(bound)).abs() <= 1e-3;
        let inside = parameter.is_numeric() && min < max && (min..=max).contains(&value);
        let inside = inside && parameter.period().is_none();
        [(min, Edge::Lower), (max, Edge::Upper)]
            .into_iter()
            .find(|&(bound, _)| inside && at(bound))
            .map(|end| end.1)
    }

    pub fn is_legal(&self, point: &Point) -> bool {
        self.admits(point, &self.rules, |_| None)
    }

    fn admits(&self, point: &Point, rules: &Rules, held: impl Fn(usize) -> Option<f64>) -> bool {
        let fits = |(index, (parameter, &value)): (usize, (&Parameter, &f64))| match held(index) {
            _ if !parameter.is_active(&point.0) => value.is_nan(),
            Some(held) => value == held,
            None => parameter.allows(value),
        };
        self.parameters.iter().zip(&point.0).enumerate().all(fits)
            && rules.clauses.iter().all(|clause| clause.logic.holds(&point.0))
    }

    /// The model's inputs: a column for each parameter, or two if it is periodic, and one for each descriptor.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Numeric features are 0..1 across the bounds, on the log scale or by rank where that applies, and 0.5 where
    /// inactive. A categorical feature is a code, with one of its own for inactive.
    pub fn encode(&self, point: &Point, features: &mut [f64]) {
        for (parameter, &value) in
            self.parameters.iter().zip(self.without_inactive(&point.0).iter())
        {
            if let Some(range) = parameter.period() {
                let place = if value.is_nan() {
                    [MIDDLE; 2]
                } else {
                    circle::place(range.feature(range.wrapped(value)))
                };
                features[parameter.column..][..2].copy_from_slice(&place);
                continue;
            }
            let limit = if parameter.is_categorical() { f64::INFINITY } else { FARTHEST_FEATURE };
            features[parameter.column] = parameter.feature(value).clamp(-limit, limit);
            if let Some(choices) = parameter.choices() {
                for (feature, descriptor) in
                    features[parameter.column + 1..].iter_mut().zip(&choices.descriptors)
                {
                    *feature = descriptor
                        .get(value as usize)
                        .filter(|_| !value.is_nan())
                        .copied()
                        .unwrap_or(MIDDLE);
                }
            }
        }
    }

    /// Reported points may hold values for parameters whose `when` fails.
    fn without_inactive<'a>(&self, values: &'a [f64]) -> Cow<'a, [f64]> {
        let mut values = Cow::Borrowed(values);
        for &index in &self.conditional {
            if !values[index].is_nan() && !self.parameters[index].is_active(&values) {
                values.to_mut()[index] = f64::NAN;
            }
        }
        values
    }
}
