//! The README's curl session, run as typed but for the port.

use crate::harness::*;

on_both_databases!(the_curl_session_runs);

fn the_curl_session_runs(database: &Database) {
    let mut blocks =
        include_str!("../../README.md").split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let session =
        blocks.find(|block| block.contains("curl")).expect("the README has a curl session");
    let server = database.serve();
    let session = session.replace("localhost:8080", server.url.trim_start_matches("http://"));
    let output = std::process::Command::new("sh")
        .args(["-ec", &session])
        .env("no_proxy", "*")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let replies = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let replies: Vec<_> = replies.map(Result::unwrap).collect();
    assert_eq!(replies.len(), session.matches("curl ").count());
    assert!(replies.iter().all(|reply| reply["code"].is_null()), "{replies:?}");
    assert_eq!(replies.last().unwrap()["trials"][0]["state"], "completed");
}
