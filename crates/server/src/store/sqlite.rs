//! Opening a SQLite file.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::{AnyConnection, AssertSqlSafe, ConnectOptions, Connection, Executor};

use super::connect::describe;
use super::migrate::migrate;
use super::{Dialect, Failure, LOCK_WAIT, Store};

pub async fn open(path: &str, connections: u32) -> Result<Store, Failure> {
    if path.is_empty() || path == ":memory:" || path.contains('?') {
        return Err("sqlite:// must be followed by the path of a file, and no options".into());
    }
    let path = std::path::absolute(path)?;
    let description = format!("SQLite file {}", path.display());
    let mut url = String::from("sqlite://");
    for byte in path.to_str().ok_or("the path is not UTF-8")?.bytes() {
        write!(url, "%{byte:02X}")?;
    }
    let options = url.parse::<AnyConnectOptions>()?.disable_statement_logging();
    prepare(&path, &options).await.map_err(|error| describe(&description, error))?;
    let pool = |connections| {
        AnyPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(Duration::from_secs(60))
            .test_before_acquire(false)
            .after_connect(|connection, _| Box::pin(configure(connection)))
            .connect_lazy_with(options.clone())
    };
    Ok(Store::new(Dialect::Sqlite, pool(connections), pool(1), None, description))
}

async fn configure(connection: &mut AnyConnection) -> sqlx::Result<()> {
    // On macOS a plain fsync stops at the drive's cache. Other systems ignore `fullfsync`.
    let settings = format!(
        "PRAGMA busy_timeout = {}; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        LOCK_WAIT.as_millis()
    );
    connection.execute(AssertSqlSafe(settings)).await.map(drop)
}

async fn prepare(path: &Path, options: &AnyConnectOptions) -> Result<(), Failure> {
    create_privately(path)?;
    let mut connection = options.connect().await?;
    configure(&mut connection).await?;
    // Of two processes that turn this on at once, SQLite may refuse one without waiting.
    let mut tries = 0;
    while let Err(error) = connection.execute("PRAGMA journal_mode = WAL").await {
        tries += 1;
        if tries == 20 {
            return Err(error.into());
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    #[cfg(unix)]
    keep_private(path)?;
    migrate(&mut connection, Dialect::Sqlite).await?;
    Ok(connection.close().await?)
}

/// SQLite would make it readable by all. It gives the files beside it the same mode as this one.
fn create_privately(path: &Path) -> std::io::Result<()> {
    // Closing a file drops all of this process's locks on it, so one that exists is left alone.
    if !path.exists() {
        let mut file = std::fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
        file.create(true).append(true).open(path)?;
    }
    Ok(())
}

/// For a file from elsewhere, such as a backup. SQLite never lets a group write, so a group that may
/// was chosen by the owner, and keeps its rights.
#[cfg(unix)]
fn keep_private(path: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let path = path.canonicalize()?;
    let allowed = if path.metadata()?.permissions().mode() & 0o020 == 0 { 0o700 } else { 0o770 };
    for suffix in ["", "-wal", "-shm"] {
        let mut file = path.clone().into_os_string();
        file.push(suffix);
        let mode = std::fs::metadata(&file).map_or(0, |file| file.permissions().mode() & 0o777);
        if mode & !allowed != 0
            && let Err(error) =
                std::fs::set_permissions(&file, PermissionsExt::from_mode(mode & allowed))
        {
            tracing::warn!(%error, "cannot keep other users from reading {}", file.display());
        }
    }
    Ok(())
}
