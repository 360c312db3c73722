//! Pairing the rows of a file with the trials that they may have become.
//!
//! The trials that one request added share their `created_at`. If a file holds all of them, and as many
//! known rows as that request's file had in all, it is that file, whole or grown.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::has_other_notes;
use super::index::{Index, Twin};
use crate::api::{Observation, Source, Time, Trial};

/// A row, by its position among the observations, and the trial that it equals.
pub type Pair = (usize, Trial);

#[derive(Default)]
pub struct Found {
    pub sure: Vec<Pair>,
    /// Sent before, or replicates.
    pub doubtful: Vec<Pair>,
    /// A row that stands where an earlier form of the file had this trial, with another result.
    pub altered: Option<(usize, u64)>,
}

/// The trials that one request added.
#[derive(Default)]
struct Upload {
    size: u64,
    twins: Vec<Twin>,
    /// The ids of those whose parameters some row has, and that recipe.
    recipes: Vec<(u64, usize)>,
}

/// The study's trials, as far as they bear on a file.
#[derive(Default)]
pub struct Survey {
    /// Those whose keys a spreadsheet has changed.
    pub rekeyed: Vec<Pair>,
    /// By the trials' `file_rows`, the largest first, and their time.
    uploads: BTreeMap<(Reverse<Option<u64>>, Time), Upload>,
    suggested: Vec<Twin>,
}

impl Survey {
    pub fn add(&mut self, trial: Trial, index: &mut Index) {
        if let Some(row) = index.claim_by_key(&trial) {
            return self.rekeyed.push((row, trial));
        }
        let recipe = index.recipe(&trial.parameters);
        if trial.source != Source::Observed {
            return self.suggested.extend(index.twin(trial, recipe));
        }
        let upload = self.uploads.entry((Reverse(trial.file_rows), trial.created_at)).or_default();
        upload.size += 1;
        upload.recipes.extend(recipe.map(|recipe| (trial.id, recipe)));
        upload.twins.extend(index.twin(trial, recipe));
    }

    pub fn pair(self, index: &mut Index, rows: &[usize]) -> Found {
        let mut found = Found { sure: self.rekeyed, ..Found::default() };
        // A row may equal trials of several files, and belongs to the largest that is there whole.
        let (mut whole, mut loose, mut additions) = (Vec::new(), Vec::new(), Vec::new());
        for ((Reverse(file_rows), _), Upload { size, mut twins, recipes }) in self.uploads {
            twins.sort_by_key(|twin| Reverse(twin.trial.values.len()));
            let fits = file_rows.is_none_or(|had| had <= rows.len() as u64);
            match (fits && twins.len() as u64 == size).then(|| index.claim_all(&twins)).flatten() {
                Some(claimed) => {
                    let trials = twins.into_iter().map(|twin| twin.trial);
                    whole.push((file_rows, claimed.into_iter().zip(trials).collect::<Vec<_>>()));
                }
                None => {
                    let known = file_rows.filter(|had| fits && *had > size).map(|had| had - size);
                    additions.extend(known.map(|known| (known, recipes)));
                    loose.extend(twins);
                }
            }
        }
        let recognised =
            found.sure.len() + whole.iter().map(|(_, pairs)| pairs.len()).sum::<usize>();
        for (file_rows, pairs) in whole {
            // One result that came as JSON was no file.
            let is_covered = recognised as u64 >= file_rows.unwrap_or(2);
            let stands_alone = |(row, trial): &Pair| {
                is_exact(index.told(*row), trial) && (*row == 0 || index.has_named_rows(rows))
            };
            let is_relabelled = |(row, trial): &Pair| has_other_notes(index.told(*row), trial);
            let is_sure = is_covered
                && (recognised > 1 || pairs.iter().all(stands_alone))
                && !pairs.iter().all(is_relabelled);
            if is_sure { &mut found.sure } else { &mut found.doubtful }.extend(pairs);
        }

        let claim = |twin: Twin| Some((index.claim_stray(&twin)?, twin.trial));
        let mut strays: Vec<_> =
            loose.into_iter().chain(self.suggested).filter_map(claim).collect();
        let paired: HashSet<_> = strays.iter().map(|(_, trial)| trial.id).collect();
        // Other notes mark another experiment, unless so many rows match that the notes were renumbered.
        if strays.len() < 2 || 2 * strays.len() <= rows.len() {
            strays.retain(|(row, trial)| !has_other_notes(index.told(*row), trial));
        }
        found.doubtful.extend(strays);
        found.doubtful.sort_by_key(|(row, _)| *row);

        // What a file gained last time is gone, though all that it had before is here.
        let additions =
            additions.into_iter().filter(|(known, _)| *known <= found.sure.len() as u64);
        let gone =
            additions.flat_map(|(_, recipes)| recipes).filter(|(id, _)| !paired.contains(id));
        let gone: BTreeMap<_, _> = gone.map(|(id, recipe)| (recipe, id)).collect();
        let altered = |&row: &usize| Some((row, *gone.get(&index.recipe_of_new(row)?)?));
        found.altered = rows.iter().take_while(|_| !gone.is_empty()).find_map(altered);
        found
    }
}

/// One number that matches only when rounded may well be another.
fn is_exact(told: &Observation, trial: &Trial) -> bool {
    told.values.iter().all(|(name, told)| {
        trial.values.get(name).is_none_or(|held| (held - told.0).abs() <= 1e-6 * held.abs())
    })
}
