//! Telling settings that fail from a command or a machine that is broken.
//!
//! A failure cannot be taken back once it is told: it has spent the budget and taught the model. So
//! it is held, with its trial pending, until a program that started after it has worked.

use std::collections::HashSet;
use std::sync::Arc;

use asktell_server::api::Trial;

/// Interruptions in a row, beyond one for each job, that are put down to chance.
const INTERRUPTIONS: usize = 5;

/// Counts the programs that a run has started.
pub type Turn = usize;

pub struct Suspect {
    pub trial: Arc<Trial>,
    pub turn: Turn,
    pub reason: String,
    /// Parameters that the trial lacks, which the command may be unable to do without.
    pub gaps: Vec<String>,
}

struct Held {
    suspect: Suspect,
    /// The first turn whose success shows that the machine still works. `None` once one has.
    witness: Option<Turn>,
}

#[derive(Default)]
pub struct Suspects {
    /// How many failures call for a check. With 0, none is held.
    limit: usize,
    jobs: usize,
    /// In order of turn.
    held: Vec<Held>,
    turns: Turn,
    /// Since the latest success.
    interruptions: usize,
    /// The parameters that the command has done without. `None` until it has worked at all.
    spared: Option<HashSet<String>>,
}

impl Suspects {
    pub fn new(limit: usize, jobs: usize) -> Self {
        Self { limit, jobs, ..Self::default() }
    }

    pub fn next_turn(&mut self) -> Turn {
        self.turns += 1;
        self.turns
    }

    /// Gives the failure back if it is to be told at once.
    pub fn hold(&mut self, suspect: Suspect) -> Option<Suspect> {
        if self.limit == 0 {
            return Some(suspect);
        }
        let place = self.held.partition_point(|held| held.suspect.turn < suspect.turn);
        self.held.insert(place, Held { suspect, witness: Some(self.turns + 1) });
        None
    }

    /// Whether one more interruption may be chance. If not, it is judged as a failure is.
    pub fn excuses_interruption(&mut self) -> bool {
        self.interruptions += 1;
        !self.is_always_interrupted()
    }

    fn is_always_interrupted(&self) -> bool {
        self.interruptions > self.jobs + INTERRUPTIONS
    }

    /// Notes a program that has worked, and gives the failures that it shows to be true.
    pub fn worked(&mut self, turn: Turn, left_out: Vec<String>) -> Vec<Suspect> {
        self.interruptions = 0;
        let spared = self.spared.get_or_insert_default();
        spared.extend(left_out);
        let is_true = |held: &mut Held| {
            held.witness = held.witness.filter(|&witness| turn < witness);
            held.witness.is_none() && held.suspect.gaps.iter().all(|name| spared.contains(name))
        };
        self.held.extract_if(.., is_true).map(|held| held.suspect).collect()
    }

    /// Whether no more trials should start until the matter is settled. Among many jobs some always
    /// fail, so only failures that were started in a row count.
    pub fn are_alarming(&self) -> bool {
        let open = self.held.iter().filter(|held| held.witness.is_some());
        let turns: Vec<Turn> = open.map(|held| held.suspect.turn).collect();
        let is_row = |row: &[Turn]| row[row.len() - 1] - row[0] < row.len();
        self.limit > 0
            && (turns.windows(self.limit).any(is_row) || self.gaps().count() >= self.limit)
    }

    /// A check costs a trial, which one failure of a command that has worked is not worth.
    pub fn are_worth_a_check(&self) -> bool {
        self.held.len() > 1 || !self.has_command_worked() || self.is_always_interrupted()
    }

    /// Whether it has worked in this run, also in the forms in which it has failed.
    pub fn has_command_worked(&self) -> bool {
        self.spared.is_some() && self.gap().is_none()
    }

    /// A parameter without which the command has so far only failed.
    pub fn gap(&self) -> Option<&String> {
        self.gaps().next()
    }

    fn gaps(&self) -> impl Iterator<Item = &String> {
        let is_new = |name: &&String| self.spared.as_ref().is_none_or(|all| !all.contains(*name));
        self.held.iter().filter_map(move |held| held.suspect.gaps.iter().find(is_new))
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn release(&mut self) -> Vec<Suspect> {
        self.held.drain(..).map(|held| held.suspect).collect()
    }
}
