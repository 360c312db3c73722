//! Opening a PostgreSQL database.

mod dial;
pub(super) mod fitness;
mod pooler;
mod settings;
mod tls;
mod trust;
mod tunnel;

use std::time::Duration;

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::postgres::PgConnectOptions;
use sqlx::{AnyConnection, AnyPool, ConnectOptions, Connection};
use tokio::time::timeout;

pub(super) use tunnel::Tunnel;

use super::connect::describe;
use super::migrate::migrate;
use super::{Dialect, Failure, Store};
use dial::Destination;
use settings::Settings;

/// How long the server, or a pooler that waits for it, may take to let a connection in.
const SILENCE: Duration = Duration::from_secs(30);

pub async fn open(url: &str, connections: u32) -> Result<Store, Failure> {
    let settings = Settings::read(url)?;
    let login = PgConnectOptions::try_from(&settings.for_the_driver("disable"))?;
    let destination = Destination::new(&settings, &login)?;
    let database = login.get_database().unwrap_or(login.get_username());
    let description = format!("PostgreSQL at {}:{}/{database}", destination.host, destination.port);
    let reach = async {
        let (mut first, options, tunnel) = connect(destination, &settings, &login).await?;
        let pool = pool(options, connections);
        pooler::check(&mut first, &pool, settings.caches_statements()).await?;
        Ok::<_, Failure>((first, pool, tunnel))
    };
    let prepare = async {
        let (mut first, pool, tunnel) = timeout(SILENCE, reach).await.or(Err("no answer"))??;
        fitness::check_server(&mut first).await?;
        migrate(&mut first, Dialect::Postgres).await?;
        fitness::check_grants(&mut first).await?;
        first.close().await?;
        Ok((pool, tunnel))
    };
    let (pool, tunnel) = prepare.await.map_err(|error| describe(&description, error))?;
    Ok(Store::new(Dialect::Postgres, pool.clone(), pool, tunnel, description))
}

/// Finds the way in, with a lone connection: that fails at once and says why, where a pool would
/// only time out.
async fn connect(
    destination: Destination,
    settings: &Settings,
    login: &PgConnectOptions,
) -> Result<(AnyConnection, AnyConnectOptions, Option<Tunnel>), Failure> {
    if let Some(mode) = destination.tls.driver_mode() {
        let options = settings.for_the_driver(mode);
        match options.connect().await {
            Err(sqlx::Error::Database(error))
                if error.message().contains(tunnel::NEEDLESS_PARAMETER) => {}
            Err(sqlx::Error::Tls(error)) => return Err(format!("sslmode={mode}: {error}").into()),
            first => return Ok((first?, options, None)),
        }
    }
    let (tunnel, options) = Tunnel::open(destination, settings, login).await?;
    Ok((options.connect().await?, options, Some(tunnel)))
}

fn pool(options: AnyConnectOptions, connections: u32) -> AnyPool {
    AnyPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(Duration::from_secs(5))
        // A test costs a round trip, so only a connection that has been idle gets one.
        .test_before_acquire(false)
        .before_acquire(|connection, state| {
            Box::pin(async move {
                Ok(state.idle_for < Duration::from_millis(250) || connection.ping().await.is_ok())
            })
        })
        .connect_lazy_with(options)
}
