//! A backup and its restore, by the means that the manual gives.

use super::*;

pub struct Backup<'a> {
    database: &'a Database,
    file: PathBuf,
}

impl<'a> Backup<'a> {
    pub fn take(database: &'a Database) -> Self {
        let backup = Self { database, file: database.folder.join("backup") };
        match database.url.starts_with("sqlite") {
            true => database.execute(&format!("VACUUM INTO '{}'", backup.file.display())),
            false => {
                let schema = database.url.rsplit("%3D").next().unwrap();
                let tables = format!("--table={schema}.asktell_*");
                backup.tool("pg_dump", &["--format=custom", &tables, "--file"]);
            }
        }
        backup
    }

    /// No server may be running.
    pub fn restore(self) {
        match self.database.url.strip_prefix("sqlite://") {
            Some(path) => {
                ["-wal", "-shm"]
                    .iter()
                    .for_each(|end| drop(std::fs::remove_file(format!("{path}{end}"))));
                std::fs::rename(&self.file, path).unwrap();
            }
            None => self.tool("pg_restore", &["--clean", "--if-exists", "--single-transaction"]),
        }
    }

    fn tool(&self, name: &str, options: &[&str]) {
        let mut command = Command::new(name);
        command.arg(format!("--dbname={}", self.database.url)).args(options).arg(&self.file);
        assert!(command.status().unwrap().success(), "{name} failed");
    }
}
