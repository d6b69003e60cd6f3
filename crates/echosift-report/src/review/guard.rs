//! Who may talk to the server: only a page that it served, in a browser that was given its address.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use echosift::{Error, Result};

use crate::page::html::POLICY;

/// 128 random bits, which start every path. Another user of the computer cannot guess them.
pub(super) fn token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::Data(format!("the system gave no random numbers: {cause}").into())
    })?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

fn is_allowed(request: &Request, token: &str) -> bool {
    let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = text(header::HOST).unwrap_or_default();
    // Another site can point its own name at this computer, but cannot take one of these. The port
    // is left free, since a tunnel may change it.
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let is_local = ["127.0.0.1", "localhost", "[::1]"].contains(&name.map_or(host, |it| it.0));
    let is_own =
        text(header::ORIGIN).is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
    // Every byte is compared, so that the time taken says nothing of where a guess went wrong.
    let given = request.uri().path().split('/').nth(1).unwrap_or_default();
    let difference = given.bytes().zip(token.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
    is_local && is_own && given.len() == token.len() && difference == 0
}

pub(super) async fn guard(State(token): State<String>, request: Request, next: Next) -> Response {
    let refusal = (StatusCode::FORBIDDEN, "Open the whole address that `echosift review` printed.");
    let allowed = is_allowed(&request, &token);
    let mut response = if allowed { next.run(request).await } else { refusal.into_response() };
    let policy = format!("{POLICY}; script-src 'self'; connect-src 'self'; frame-ancestors 'none'");
    response.headers_mut().extend([
        (header::CONTENT_SECURITY_POLICY, policy.try_into().expect("it is ASCII")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
        (header::REFERRER_POLICY, HeaderValue::from_static("same-origin")),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ]);
    response
}
