//! What is stored of a trial: all that it shows, but for what follows from the rest of its study.

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::api::{LastProgress, Trial, Values};

/// It is read back as a [`Trial`].
pub struct TrialBody<'a>(pub &'a Trial);

impl Serialize for TrialBody<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut body = serializer.serialize_map(None)?;
        // The pattern is exhaustive, so that a new field has to take a side.
        macro_rules! store {
            ($($field:ident),+; not $($derived:ident),+) => {
                let Trial { $($field,)+ $($derived: _,)+ progress: _ } = self.0;
                $(body.serialize_entry(stringify!($field), $field)?;)+
            };
        }
        store!(
            id, ticket, state, parameters, suggested, source, prediction, values, stderr, reason,
            excluded, former_steps, file_rows, worker, key, metadata, lease_seconds, expires_at,
            created_at, started_at, finished_at, updated_at, history;
            not missing, legal, set_aside
        );
        let progress = self.0.progress.clone();
        let progress = progress.map(|last| LastProgress { remaining: Values::new(), ..last });
        body.serialize_entry("progress", &progress)?;
        body.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::{Source, State, Time};
    use crate::json;

    #[test]
    fn what_is_derived_is_not_stored() {
        let progress = LastProgress { step: 3, ..LastProgress::default() };
        let held = Trial {
            legal: false,
            progress: Some(progress.clone()),
            ..Trial::new(1, State::Stopped, Source::Model, Default::default(), Time(5))
        };
        let shown = Trial {
            legal: true,
            missing: vec!["cost".into()],
            set_aside: vec!["loss".into()],
            progress: Some(LastProgress { remaining: [("loss".into(), 1.0)].into(), ..progress }),
            ..held.clone()
        };
        assert_eq!(json::stored::<Trial>(&json::text(&TrialBody(&shown))).unwrap(), held);
    }
}
