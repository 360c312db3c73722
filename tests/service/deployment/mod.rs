//! The service on shared machines, and PostgreSQL as people deploy it.

mod certificates;
mod databases;
mod files;
mod pooling;
mod storage;
mod tls;
mod users;

#[track_caller]
fn assert_refused(refusal: Option<String>, phrase: &str) {
    assert!(
        refusal.as_ref().is_some_and(|said| said.contains(phrase)),
        "no {phrase:?} in {refusal:?}"
    );
}
