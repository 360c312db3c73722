//! The process's Prometheus metrics. No label takes its value from a client, so the number of
//! series is bounded and no study's name is shown.

use std::sync::LazyLock;
use std::time::Duration;

use axum::http::{Method, StatusCode};
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

const SECONDS: [f64; 15] =
    [0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 20.0, 60.0];
const METHODS: [&str; 7] = ["GET", "POST", "PATCH", "DELETE", "HEAD", "PUT", "OPTIONS"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Route {
    method: &'static str,
    route: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answer {
    status: u16,
    #[prometheus(flatten)]
    route: Route,
}

pub struct Metrics {
    registry: Registry,
    requests: Family<Answer, Counter>,
    durations: Family<Route, Histogram, fn() -> Histogram>,
    pub requests_in_flight: Gauge,
    pub connections: Gauge,
    pub refused_connections: Counter,
    pub body_bytes: Gauge,
    pub database_up: Gauge,
    pub database_writable: Gauge,
    pub refused_writes: Counter,
    pub busy_database_connections: Gauge,
    pub model_work: Histogram,
    pub replans: Counter,
    pub fallbacks: Counter,
}

/// Counts one in a gauge for as long as it lives.
pub struct Counted(&'static Gauge);

impl Counted {
    pub fn in_gauge(gauge: &'static Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

fn add<M: Metric + Clone>(registry: &mut Registry, metric: M, name: &str, help: &str) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn plain<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    add(registry, M::default(), name, help)
}

impl Metrics {
    fn new() -> Self {
        let mut registry = Registry::with_prefix("asktell");
        let all = &mut registry;
        let seconds: fn() -> Histogram = || Histogram::new(SECONDS);
        let durations = Family::new_with_constructor(seconds);
        Self {
            requests: plain(all, "http_requests", "Requests answered"),
            durations: add(
                all,
                durations,
                "http_request_duration_seconds",
                "Time until a reply begins",
            ),
            requests_in_flight: plain(all, "http_requests_in_flight", "Requests not yet answered"),
            connections: plain(all, "http_connections", "Open connections from clients"),
            refused_connections: plain(
                all,
                "http_refused_connections",
                "Connections over the limit",
            ),
            body_bytes: plain(all, "http_body_bytes", "Bytes of large request bodies in memory"),
            database_up: plain(all, "database_up", "Whether the database answers"),
            database_writable: plain(all, "database_writable", "Whether the database takes writes"),
            refused_writes: plain(
                all,
                "database_refused_writes",
                "Writes that met a full, failing or read-only database",
            ),
            busy_database_connections: plain(
                all,
                "database_connections_busy",
                "Pooled connections in use",
            ),
            model_work: add(all, seconds(), "model_work_seconds", "Time of each run of model work"),
            replans: plain(
                all,
                "replans",
                "Asks planned again because the study changed meanwhile",
            ),
            fallbacks: plain(all, "fallback_points", "Points proposed without the model's help"),
            registry,
        }
    }

    /// `route` is the pattern that matched, never the path.
    pub fn record(&self, method: &Method, route: &str, status: StatusCode, took: Duration) {
        let method = METHODS.into_iter().find(|known| *known == method.as_str()).unwrap_or("other");
        let route = Route { method, route: route.to_owned() };
        self.durations.get_or_create(&route).observe(took.as_secs_f64());
        self.requests.get_or_create(&Answer { status: status.as_u16(), route }).inc();
    }

    /// Starts a route's counts of failures at 0. Prometheus sees no increase in a new series, and so
    /// would miss the first.
    pub fn expect_failures(&self, method: &'static str, route: &str) {
        for status in [500, 503] {
            let route = Route { method, route: route.to_owned() };
            drop(self.requests.get_or_create(&Answer { status, route }));
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        text::encode(&mut text, &self.registry).expect("writing to a string cannot fail");
        text
    }
}
