//! Which writes a study's row descends from.
//!
//! After a failover or a restore, a study may have lost writes and gone on with others. A higher
//! revision then does not show that it still holds what a replica read earlier, and behind a pooler
//! no connection even breaks. So the row lists the latest write of each recent author.

use serde::{Deserialize, Serialize};

/// With more writers than this, some load the study again where they could have caught up.
const AUTHORS: usize = 32;
/// In revisions, which count microseconds. No replica keeps an idle study for longer.
const LIFETIME: i64 = 3_600_000_000;

/// Someone each of whose writes descends from the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author(u32);

impl Author {
    pub fn draw() -> Self {
        Self(rand::random())
    }
}

/// An author and a revision.
type Write = (Author, i64);

/// The latest first.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Write>", into = "Vec<Write>")]
pub struct Lineage([Option<Write>; AUTHORS]);

impl Lineage {
    fn writes(&self) -> impl Iterator<Item = Write> {
        self.0.iter().map_while(|write| *write)
    }

    pub fn with(&self, author: Author, revision: i64) -> Self {
        let others = self.writes().filter(|old| old.0 != author && revision - old.1 < LIFETIME);
        std::iter::once((author, revision)).chain(others).collect::<Vec<_>>().into()
    }

    /// Whether it surely holds the latest write of `earlier`, and so all that came before.
    pub fn extends(&self, earlier: &Self) -> bool {
        earlier.writes().next().is_some_and(|(author, revision)| {
            self.writes().any(|write| write.0 == author && write.1 >= revision)
        })
    }
}

impl From<Vec<Write>> for Lineage {
    fn from(writes: Vec<Write>) -> Self {
        Self(std::array::from_fn(|index| writes.get(index).copied()))
    }
}

impl From<Lineage> for Vec<Write> {
    fn from(lineage: Lineage) -> Self {
        lineage.writes().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_does_not_extend_its_sibling() {
        let trunk = Lineage::default().with(Author(1), 10).with(Author(2), 20);
        let lost = trunk.with(Author(1), 30);
        let kept = trunk.with(Author(2), 40).with(Author(3), 50);
        assert!(lost.extends(&trunk) && kept.extends(&trunk));
        assert!(!kept.extends(&lost) && !lost.extends(&kept) && !trunk.extends(&lost));
    }

    #[test]
    fn a_forgotten_author_proves_nothing() {
        let first = Lineage::default().with(Author(0), 0);
        let crowded = (1..=AUTHORS as u32).fold(first, |old, n| old.with(Author(n), n.into()));
        assert!(!crowded.extends(&first) && !first.with(Author(1), LIFETIME).extends(&first));
    }
}
