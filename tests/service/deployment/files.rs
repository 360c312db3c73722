//! Who may read a SQLite database and its backups.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::harness::*;

const FILES: [&str; 3] = ["asktell.db", "asktell.db-wal", "asktell.db-shm"];

fn mode(file: impl AsRef<Path>) -> u32 {
    file.as_ref().metadata().unwrap().permissions().mode() & 0o777
}

/// Runs a script in the database's folder, with no help from the umask.
fn shell(database: &Database, script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("umask 0\n{script}"), env!("CARGO_BIN_EXE_asktell")]);
    shell.current_dir(&database.folder).env("ASKTELL_DATABASE_URL", &database.url);
    shell
}

fn serve(database: &Database, file: &str) -> Server {
    let serve = format!("exec \"$0\" serve --listen 127.0.0.1:0 --database sqlite://{file}");
    Server::start(shell(database, &serve), &database.folder)
}

#[test]
fn only_its_owner_may_read_a_database() {
    let database = Database::sqlite();
    let modes = || FILES.map(|file| mode(database.folder.join(file)));
    serve(&database, "asktell.db").create(json!({})).ask();
    assert_eq!(modes(), [0o600; 3]);

    // The first two are how earlier versions left them. A group that may write was chosen.
    succeeds(&mut shell(&database, "ln -s asktell.db link.db"));
    for (before, after) in [(0o644, 0o600), (0o640, 0o600), (0o666, 0o660)] {
        succeeds(&mut shell(&database, &format!("chmod {before:o} asktell.db*")));
        assert_eq!(serve(&database, "link.db").study("s").counts()["pending"], 1);
        assert_eq!(modes(), [after; 3]);
    }
}

#[test]
fn the_documented_backup_is_private_and_restores() {
    let manual = include_str!("../../../docs/operating.md");
    let command = |phrase| manual.lines().find(|line| line.contains(phrase)).expect(phrase);
    for dump in manual.lines().filter(|line| line.contains("pg_dump --")) {
        assert!(dump.starts_with("(umask 077;"), "{dump}");
    }

    let database = Database::sqlite();
    let server = serve(&database, "asktell.db");
    let study = server.create(json!({}));
    study.ask();
    succeeds(&mut shell(&database, command("VACUUM INTO")));
    assert_eq!(mode(database.folder.join("backup.db")), 0o600);
    study.ask();
    drop(server);
    succeeds(&mut shell(&database, &format!("rm asktell.db*\n{}", command(".restore"))));
    assert_eq!(mode(database.folder.join("asktell.db")), 0o600);
    assert_eq!(serve(&database, "asktell.db").study("s").counts()["pending"], 1);
}
