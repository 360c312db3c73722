//! Tickets, which tell apart trials that have the same id: in two studies, or before and after a restore.

use sha2::{Digest, Sha256};

use super::Time;

/// No digit and no vowel, so that a spreadsheet sees neither a number, a date nor a word.
const LETTERS: &[u8] = b"bcdfghjkmnpqrstvwxz";
const LENGTH: usize = 10;

pub fn draw() -> String {
    spell(rand::random())
}

/// For a trial that was stored without one.
pub fn derive(id: u64, created_at: Time) -> String {
    let digest = Sha256::digest([id.to_be_bytes(), created_at.0.to_be_bytes()].concat());
    spell(u64::from_be_bytes(*digest.first_chunk().expect("SHA-256 has 32 bytes")))
}

pub fn is_ticket(text: &str) -> bool {
    text.len() == LENGTH && text.bytes().all(|byte| LETTERS.contains(&byte.to_ascii_lowercase()))
}

fn spell(number: u64) -> String {
    let base = LETTERS.len() as u64;
    let digits = std::iter::successors(Some(number), |rest| Some(rest / base));
    digits.take(LENGTH).map(|rest| char::from(LETTERS[(rest % base) as usize])).collect()
}
