use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fmt, io, thread};

use foldmark_model::ModelError;
use foldmark_transcript::{is_context_overflow, secrets, text};
use serde_json::Value;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy, ProxyProtocol, Timeout};

use crate::SetupError;
use crate::address::Address;
use crate::retry::Retry;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Far longer, and adding it to the clock would overflow.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
const LARGEST_BODY: u64 = 64 << 20;
const LONGEST_MESSAGE: usize = 500;

/// Where a model is served, and how to reach it. Clones share their connections.
///
/// Connection failures, cut bodies and the statuses 408, 409, 429 and 5xx are retried, after the wait that the server
/// asks for or else a growing pause. Redirects are not followed, so the key goes nowhere else. The key appears in no
/// error and no `Debug` output. Certificates are checked against the platform's trust store.
#[derive(Clone)]
pub struct Server {
    pub(crate) address: Address,
    pub(crate) timeout: Duration,
    key: Option<String>,
    retries: u32,
    agent: Agent,
}

/// How a protocol wants its key.
#[derive(Clone, Copy)]
pub(crate) enum Auth {
    Bearer,
    Anthropic,
}

type Attempt = Result<Value, (ModelError, Retry)>;

impl Server {
    /// A server at a base URL such as `https://api.openai.com/v1`. A URL without a path gets `/v1`, and the URL of one
    /// route, such as `…/v1/messages`, stands for its base. As in Anthropic's SDKs, its API adds `/v1` to a base that
    /// does not end in a version. Nothing is contacted yet.
    pub fn new(url: &str) -> Result<Self, SetupError> {
        Ok(Self {
            address: Address::parse(url)?,
            timeout: Duration::from_secs(600),
            key: None,
            retries: 2,
            agent: agent(None),
        })
    }

    /// Sets the API key. White space around it is ignored.
    pub fn with_key(mut self, key: &str) -> Result<Self, SetupError> {
        let key = key.trim_start_matches('\u{feff}').trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(SetupError::Key);
        }
        self.key = Some(key.to_owned());
        Ok(self)
    }

    /// Sets how long one call may take, retries and waits included. The default is ten minutes.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// Sets how often a failed attempt is repeated. The default is twice.
    #[must_use]
    pub fn with_retries(mut self, retries: u32) -> Self {
        self.retries = retries;
        self
    }

    /// Goes through the HTTP proxy that the environment names, subject to `NO_PROXY`: `HTTPS_PROXY` or `HTTP_PROXY` as
    /// the URL's scheme is, or else `ALL_PROXY`, or else the other. A SOCKS proxy is passed over. Without this, those
    /// variables are ignored. A loopback server is always reached directly.
    #[must_use]
    pub fn with_proxy_from_env(mut self) -> Self {
        if !self.address.is_loopback {
            self.agent = agent(proxy_for(&self.address));
        }
        self
    }

    /// Posts JSON and returns the JSON of a successful response.
    pub(crate) fn post(&self, url: &str, auth: Auth, body: &Value) -> Result<Value, ModelError> {
        let (body, started) = (body.to_string(), Instant::now());
        let time_left = || self.timeout.saturating_sub(started.elapsed());
        let mut retried = 0;
        loop {
            let (error, retry) = match self.attempt(url, auth, &body, time_left()) {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            match retry.wait(retried) {
                Some(wait) if retried < self.retries && wait < time_left() => thread::sleep(wait),
                _ => return Err(error),
            }
            retried += 1;
        }
    }

    fn attempt(&self, url: &str, auth: Auth, body: &str, time_left: Duration) -> Attempt {
        let mut request = self.agent.post(url).config().timeout_global(Some(time_left)).build();
        request = match (auth, &self.key) {
            (Auth::Bearer, Some(key)) => request.header("authorization", format!("Bearer {key}")),
            (Auth::Anthropic, Some(key)) => request.header("x-api-key", key),
            (_, None) => request,
        };
        if matches!(auth, Auth::Anthropic) {
            request = request.header("anthropic-version", "2023-06-01");
        }
        let mut response = request.content_type("application/json").send(body).map_err(|error| self.broken(&error))?;
        let bytes =
            response.body_mut().with_config().limit(LARGEST_BODY).read_to_vec().map_err(|error| self.broken(&error))?;
        let (status, text) = (response.status().as_u16(), text::decode(&bytes));

        let parsed = serde_json::from_str::<Value>(&text);
        match parsed {
            Ok(reply) if response.status().is_success() && reply["error"].is_null() => Ok(reply),
            // A body that ends with the connection can be cut without any error from the transport.
            Err(error) if response.status().is_success() => {
                let (fault, retry) =
                    if error.is_eof() { ("was cut short", Retry::AfterBackoff) } else { ("is not JSON", Retry::Never) };
                Err((
                    ModelError::Other(format!("the answer from {} {fault}: {}", self.address, self.fit_to_show(&text))),
                    retry,
                ))
            }
            _ => {
                let inner = parsed.as_ref().ok().and_then(upstream_status);
                let status = inner.filter(|_| response.status().is_success()).unwrap_or(status);
                let message = self.fit_to_show(parsed.as_ref().ok().and_then(complaint).unwrap_or(&text));
                if status == 413 || is_context_overflow(&text) {
                    return Err((ModelError::Overflow(message), Retry::Never));
                }
                Err((ModelError::status(status, &message), Retry::of(status, response.headers(), &text)))
            }
        }
    }

    fn broken(&self, error: &ureq::Error) -> (ModelError, Retry) {
        let retry = match error {
            ureq::Error::Timeout(Timeout::Connect) => Retry::AfterBackoff,
            ureq::Error::Timeout(_) => return (ModelError::Timeout(self.timeout), Retry::Never),
            // This is how a bad certificate arrives.
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::InvalidData => Retry::Never,
            ureq::Error::Io(_) | ureq::Error::ConnectionFailed | ureq::Error::Protocol(_) => Retry::AfterBackoff,
            _ => Retry::Never,
        };
        (
            ModelError::Other(format!(
                "the request to {} failed: {}",
                self.address,
                self.fit_to_show(&error.to_string())
            )),
            retry,
        )
    }

    /// Servers echo keys and whole prompts in their errors.
    fn fit_to_show(&self, said: &str) -> String {
        let said = self.key.as_ref().map_or_else(|| said.to_owned(), |key| said.replace(key, secrets::MASK));
        let masked = secrets::mask(&said);
        let words: Vec<_> = text::clip(&masked, LONGEST_MESSAGE)
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            .collect();
        if words.is_empty() { "(no message)".to_owned() } else { words.join(" ") }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("url", &self.address.to_string())
            .field("has_key", &self.key.is_some())
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .finish_non_exhaustive()
    }
}

/// A gateway that has sent its 200 early gives the model's status in the body.
fn upstream_status(body: &Value) -> Option<u16> {
    let code = &body["error"]["code"];
    let code = code.as_u64().or_else(|| code.as_str()?.parse().ok())?;
    code.try_into().ok().filter(|status| (400..600).contains(status))
}

/// The sentence inside an error body.
fn complaint(body: &Value) -> Option<&str> {
    ["/error/message", "/error", "/message", "/detail"].iter().find_map(|place| body.pointer(place)?.as_str())
}

/// The library's own choice puts `ALL_PROXY` first, even where it cannot speak that proxy's protocol.
fn proxy_for(address: &Address) -> Option<Proxy> {
    let uri: Uri = address.to_string().parse().ok()?;
    if Proxy::try_from_env()?.is_no_proxy(&uri) {
        return None;
    }
    [uri.scheme_str()?, "all", "https", "http"]
        .into_iter()
        .flat_map(|scheme| [format!("{}_PROXY", scheme.to_uppercase()), format!("{scheme}_proxy")])
        .filter_map(|name| Proxy::new(&env::var(name).ok()?).ok())
        .find(|proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https))
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds where aws-lc takes minutes")]
fn agent(proxy: Option<Proxy>) -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder()
        .proxy(proxy)
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .user_agent(concat!("foldmark/", env!("CARGO_PKG_VERSION")))
        .build()
        .new_agent()
}
