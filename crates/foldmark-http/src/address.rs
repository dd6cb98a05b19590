use std::fmt;
use std::net::IpAddr;

use ureq::http::Uri;

use crate::SetupError;

/// People paste the URL of one route as often as the base.
const ROUTES: [&str; 5] = ["/chat/completions", "/responses", "/messages", "/embeddings", "/tokenize"];

/// A server's base URL. It is displayed without its query, which may hold a key.
#[derive(Clone)]
pub(crate) struct Address {
    base: String,
    /// The base was given by one of its routes, so nothing is missing from it.
    is_exact: bool,
    query: String,
    pub(crate) is_loopback: bool,
}

impl Address {
    pub(crate) fn parse(url: &str) -> Result<Self, SetupError> {
        let url = url.trim();
        let scheme = url.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        let Some(scheme) = scheme.filter(|scheme| scheme == "http" || scheme == "https") else {
            return Err(SetupError::Url("must start with http:// or https://"));
        };
        let uri: Uri = url.parse().map_err(|_| SetupError::Url("is malformed"))?;
        let authority =
            uri.authority().filter(|authority| !authority.host().is_empty()).ok_or(SetupError::Url("has no host"))?;
        if authority.as_str().contains('@') {
            return Err(SetupError::Url("must not hold credentials; give the key separately"));
        }
        if authority.as_str() != authority.host() && authority.port().is_none() {
            return Err(SetupError::Url("has an invalid port"));
        }

        let path = uri.path().trim_end_matches('/');
        let route = ROUTES.iter().find_map(|route| path.strip_suffix(route));
        let path = route.unwrap_or(if path.is_empty() { "/v1" } else { path });
        Ok(Self {
            base: format!("{scheme}://{authority}{path}"),
            is_exact: route.is_some(),
            query: uri.query().map(|query| format!("?{query}")).unwrap_or_default(),
            is_loopback: is_loopback(authority.host()),
        })
    }

    /// The URL of a route under the base.
    pub(crate) fn route(&self, route: &str) -> String {
        format!("{}{route}{}", self.base, self.query)
    }

    /// The URL of a route of an API whose base URLs are usually given without their version.
    pub(crate) fn versioned_route(&self, route: &str) -> String {
        let version = self.base.rsplit('/').next().and_then(|last| last.strip_prefix('v'));
        let is_versioned = version.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
        self.route(&format!("{}{route}", if self.is_exact || is_versioned { "" } else { "/v1" }))
    }

    /// The URL of a route that is no part of the versioned API.
    pub(crate) fn unversioned_route(&self, route: &str) -> String {
        format!("{}{route}{}", self.base.strip_suffix("/v1").unwrap_or(&self.base), self.query)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base)
    }
}

fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    let is_local = |ip: IpAddr| ip.to_canonical().is_loopback() || ip.is_unspecified();
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_local)
}
