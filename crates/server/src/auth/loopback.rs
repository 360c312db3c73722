//! With no token, the programs of the user who started the service are admins. These checks keep out
//! other users, and what that user's programs pass on from elsewhere: web pages, and proxied requests.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{Version, header};

use super::FromOwner;
use crate::error::{Code, Error, Result};

const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

pub fn check(request: &Request) -> Result<()> {
    let refused = if !is_for_loopback(request) {
        "a Host that is not loopback"
    } else if PROXY_HEADERS.iter().any(|name| request.headers().contains_key(*name)) {
        "proxied requests"
    } else if request.version() == Version::HTTP_10 {
        // A bare `proxy_pass` in nginx adds no header and rewrites `Host`; the version may be its only mark.
        "HTTP/1.0, a sign of proxied requests"
    } else if !request.method().is_safe() && is_cross_origin(request) {
        "cross-origin writes"
    } else {
        return Ok(());
    };
    Err(refuse(refused))
}

pub fn check_user(request: &Request) -> Result<()> {
    let from_owner = request.extensions().get::<FromOwner>();
    from_owner.map(drop).ok_or_else(|| refuse("every user but the one who started it"))
}

fn refuse(refused: &str) -> Error {
    let detail = format!(
        "with no token set up, the service refuses {refused}; set ASKTELL_TOKEN or run \
         `asktell token create`"
    );
    Error::new(Code::Forbidden, detail)
}

/// A page whose own name has been pointed at 127.0.0.1 still sends that name.
fn is_for_loopback(request: &Request) -> bool {
    let is_loopback = |authority: &Authority| {
        let host = authority.host();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.to_canonical().is_loopback())
    };
    let host = request.headers().get(header::HOST).map(|host| Authority::try_from(host.as_bytes()));
    host.is_some_and(|host| host.as_ref().is_ok_and(is_loopback))
        && request.uri().authority().is_none_or(is_loopback)
}

/// Browsers set these headers and pages cannot. Other clients send neither.
fn is_cross_origin(request: &Request) -> bool {
    let value = |name| request.headers().get(name).map(|value| value.as_bytes());
    value("sec-fetch-site").is_some_and(|site| !matches!(site, b"same-origin" | b"none"))
        || value("origin").is_some_and(|origin| origin.strip_prefix(b"http://") != value("host"))
}
