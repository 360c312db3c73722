//! A service with no token, on a machine that has other users.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::harness::*;

on_both_databases!(only_the_user_who_started_it_is_served);

/// Runs as `nobody`, which takes root or sudo.
fn as_another_user(program: &str) -> Command {
    let is_root = rustix::process::geteuid().is_root();
    let mut command = Command::new(if is_root { program } else { "sudo" });
    if is_root {
        command.uid(65_534).gid(65_534);
    } else {
        command.args(["-u", "nobody", program]);
    }
    command.current_dir("/");
    command
}

/// The reply's body and status.
fn fetch(mut curl: Command, arguments: &[&str]) -> String {
    succeeds(curl.args(["-qsSg", "--noproxy", "*", "-w", "%{http_code}"]).args(arguments))
}

fn only_the_user_who_started_it_is_served(database: &Database) {
    let mapped = "[::ffff:127.0.0.1]";
    let ways = [
        ["127.0.0.1", "localhost"],
        ["127.0.0.1", mapped],
        [mapped, "127.0.0.1"],
        ["[::1]", "[::1]"],
    ];
    for [listen, host] in ways {
        let server = database.serve_with(&[("ASKTELL_LISTEN", &format!("{listen}:0"))]);
        server.create(json!({"name": "secret-alloy"}));
        let url = server.url.replace(listen, host);
        let study = format!("{url}/v1/studies/secret-alloy");
        let (list, metrics) = (format!("{url}/v1/studies"), format!("{url}/metrics"));
        for request in [&[&*list][..], &[&metrics], &[&study], &["-X", "DELETE", &study]] {
            let reply = fetch(as_another_user("curl"), request);
            assert!(reply.ends_with("403") && reply.contains("who started it"), "{reply}");
        }
        assert!(fetch(as_another_user("curl"), &[&format!("{url}/readyz")]).ends_with("200"));
        assert!(fetch(Command::new("curl"), &["-X", "DELETE", &study]).ends_with("204"));
    }

    let server = database.serve();
    let header = format!("Authorization: Bearer {}", database.token(&["--role", "reader"]));
    let reply =
        fetch(as_another_user("curl"), &["-H", &header, &format!("{}/metrics", server.url)]);
    assert!(reply.ends_with("200"), "{reply}");
}
