//! Serves the dashboard's files from inside the binary. They hold no data and need no token.

use std::sync::LazyLock;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use sha2::{Digest, Sha256};

use super::App;

/// Nothing inline and nothing from elsewhere, and no string may become markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../dashboard/assets/", $path)))),*]
    };
}

const ASSETS: &[(&str, &str)] = assets![
    "api.js",
    "changes.js",
    "charts/contour.js",
    "charts/curves.js",
    "charts/importance.js",
    "charts/parallel.js",
    "charts/pareto.js",
    "charts/progress.js",
    "charts/sampling.js",
    "charts/slices.js",
    "charts/spots.js",
    "charts/validation.js",
    "connection.js",
    "corrections.js",
    "dom.js",
    "drafts.js",
    "feed.js",
    "fields.js",
    "format.js",
    "forms.js",
    "icon.svg",
    "index.html",
    "lists.js",
    "main.js",
    "parts.js",
    "plot/brush.js",
    "plot/colours.js",
    "plot/field.js",
    "plot/pen.js",
    "plot/plot.js",
    "plot/scales.js",
    "sheets.js",
    "standing.js",
    "study.js",
    "styles/base.css",
    "styles/controls.css",
    "styles/parts.css",
    "theme.js",
    "token.js",
    "turns.js",
    "views/ask.js",
    "views/background.js",
    "views/create.js",
    "views/guided.js",
    "views/model.js",
    "views/overview.js",
    "views/result.js",
    "views/rows.js",
    "views/run.js",
    "views/setup.js",
    "views/studies.js",
    "views/study.js",
    "views/trial.js",
    "views/trials.js",
    "views/waiting.js",
    "views/warnings.js",
    "views/worksheet.js",
];

/// One tag for all files, since they change together.
static ETAG: LazyLock<String> = LazyLock::new(|| {
    let digest =
        ASSETS.iter().fold(Sha256::new(), |digest, (_, text)| digest.chain_update(text)).finalize();
    format!("\"{}\"", digest[..8].iter().map(|byte| format!("{byte:02x}")).collect::<String>())
});

pub fn pages() -> Router<App> {
    ASSETS.iter().fold(Router::new(), |router, &(path, text)| {
        let route = if path == "index.html" { "/".to_owned() } else { format!("/assets/{path}") };
        router.route(
            &route,
            get(move |request: HeaderMap| async move { serve(path, text, &request) }),
        )
    })
}

fn serve(path: &str, text: &'static str, request: &HeaderMap) -> Response {
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &ETAG),
    ];
    match request.get(header::IF_NONE_MATCH).is_some_and(|tag| *tag == *ETAG) {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, text).into_response(),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    fn count_files(folder: &Path) -> usize {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| if path.is_dir() { count_files(&path) } else { 1 }).sum()
    }

    #[test]
    fn every_file_is_served() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("dashboard/assets");
        assert_eq!(count_files(&folder), super::ASSETS.len(), "list the new file in ASSETS");
    }
}
