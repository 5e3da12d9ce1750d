//! The JSON client that all forges share. It adds the token, reads every page of a list, follows
//! redirects and retries.

use std::time::SystemTime;

use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, Method, StatusCode};
use jiff::Timestamp;
use serde_json::Value;
use url::Url;

use super::failure::{self, ForgeError, ResponseFault, Result};
use crate::download::web;
use crate::limits::WIRE_BYTES;
use crate::secret::{Key, scrubbed};

const MOST_PAGES: usize = 200;
const MOST_REDIRECTS: usize = 5;

/// Where a forge is, and how we sign in to it.
pub struct ForgeAccess {
    /// The root URL of the API.
    pub root: Url,
    /// `owner/name`, or GitLab's number of the project.
    pub project: String,
    pub token: Option<Key>,
    /// The environment variable to name in an error when the token is missing or refused.
    pub token_variable: &'static str,
}

/// The ways in which the forges' APIs differ, apart from their routes and payloads.
pub struct Dialect {
    /// The header that carries the token.
    pub token_header: &'static str,
    /// What precedes the token in that header.
    pub token_prefix: &'static str,
    /// The query parameter for a page's size.
    pub page_size_name: &'static str,
    pub page_size: usize,
}

/// A client for one repository on a forge.
pub struct Api {
    access: ForgeAccess,
    dialect: Dialect,
    /// The repository's URL in the API. The methods' paths are relative to it.
    pub project: Url,
}

/// Says whether a request is safe to retry when it may have arrived.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// Sending the request twice does the same as sending it once.
    Repeatable,
    /// Sending the request twice makes two comments.
    AddsComment,
}

/// An HTTP response whose body has been read.
struct Response {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Api {
    /// Creates the client. `project` holds the path segments from the API's root to the repository.
    pub fn new(access: ForgeAccess, dialect: Dialect, project: &[&str]) -> Self {
        Self { project: below(&access.root, project), access, dialect }
    }

    pub fn root(&self) -> &Url {
        &self.access.root
    }

    pub fn has_token(&self) -> bool {
        self.access.token.is_some()
    }

    /// Fetches the JSON at `path` below the repository.
    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        self.get_at(below(&self.project, path)).await
    }

    /// Fetches the JSON at `path` below the repository. None if the forge answers 404 or 410.
    pub async fn get_if_there(&self, path: &[&str]) -> Result<Option<Value>> {
        match self.get(path).await {
            Err(failure) if failure.has_status(&[404, 410]) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn get_at(&self, url: Url) -> Result<Value> {
        self.send_with_retries(Method::GET, url, None, Effect::Repeatable).await?.json()
    }

    /// Fetches the profile of the token's user.
    pub async fn user(&self) -> Result<Value> {
        self.get_at(below(&self.access.root, &["user"])).await
    }

    /// Sends an idempotent change, which is retried after an outage.
    pub async fn set(&self, method: Method, path: &[&str], body: Value) -> Result<()> {
        let url = below(&self.project, path);
        self.send_with_retries(method, url, Some(body), Effect::Repeatable).await.map(drop)
    }

    pub async fn delete(&self, path: &[&str]) -> Result<()> {
        let url = below(&self.project, path);
        self.send_with_retries(Method::DELETE, url, None, Effect::Repeatable).await.map(drop)
    }

    /// Posts a new comment. It is retried only after a rate limit. After an outage it may have
    /// arrived, so it fails with [`ForgeError::MayHaveArrived`].
    pub async fn add(&self, path: &[&str], body: Value) -> Result<()> {
        let url = below(&self.project, path);
        self.send_with_retries(Method::POST, url, Some(body), Effect::AddsComment).await.map(drop)
    }

    /// Posts a request that is safe to retry, such as a GraphQL query, and returns the response's
    /// JSON.
    pub async fn query(&self, url: Url, body: Value) -> Result<Value> {
        self.send_with_retries(Method::POST, url, Some(body), Effect::Repeatable).await?.json()
    }

    /// Fetches a list that the forge gives in one response.
    pub async fn list_unpaged(&self, path: &[&str]) -> Result<Vec<Value>> {
        items(self.get(path).await?)
    }

    /// Fetches every page of a list. Pages are asked for by number, since following a link could
    /// send the token elsewhere.
    pub async fn list(&self, path: &[&str]) -> Result<Vec<Value>> {
        let Dialect { page_size_name, page_size, .. } = self.dialect;
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let mut url = below(&self.project, path);
            url.set_query(Some(&format!("{page_size_name}={page_size}&page={page}")));
            let response =
                self.send_with_retries(Method::GET, url, None, Effect::Repeatable).await?;
            let items = items(response.json()?)?;
            let size = items.len();
            all.extend(items);

            // A short page may not be the last, since a forge can give smaller pages than we ask
            // for.
            let has_next = response.header("link").contains("rel=\"next\"")
                || !response.header("x-next-page").is_empty()
                || response
                    .header("x-total-count")
                    .parse()
                    .is_ok_and(|total: usize| total > all.len());
            if size == 0 || (size < page_size && !has_next) {
                return Ok(all);
            }
        }
        Err(ForgeError::Impossible(format!("it has over {MOST_PAGES} pages of comments")))
    }

    /// Sends a request until it succeeds, and waits between tries after a rate limit or an outage.
    /// A refusal is not retried, nor is an outage while adding a comment. The API keys that we hold
    /// are masked in the body.
    async fn send_with_retries(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
        effect: Effect,
    ) -> Result<Response> {
        let body = body.map(|body| scrubbed(body.to_string()));
        let mut retries = 0;
        loop {
            let (setback, message) =
                match self.send_following_redirects(&method, url.clone(), &body).await {
                    Ok(response) if response.status.is_success() => return Ok(response),
                    Ok(response) => self.setback(&response),
                    Err(error) => (ResponseFault::Outage(None), format!("{error:#}")),
                };
            let asked_wait = match setback {
                ResponseFault::Outage(asked_wait) if effect == Effect::AddsComment => {
                    return Err(ForgeError::MayHaveArrived { message, asked_wait });
                }
                ResponseFault::Outage(asked_wait) | ResponseFault::RateLimit(asked_wait) => {
                    asked_wait
                }
                ResponseFault::Refusal(status) => {
                    return Err(ForgeError::Refused { status, message });
                }
            };
            let wait =
                failure::wait(asked_wait, retries).ok_or(ForgeError::Unavailable(message))?;
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    /// Sends a request and follows its redirects, as for a renamed repository. A redirect to
    /// another origin is returned and not followed, so the token never goes there.
    async fn send_following_redirects(
        &self,
        method: &Method,
        mut url: Url,
        body: &Option<String>,
    ) -> anyhow::Result<Response> {
        let mut response = self.send(method, &url, body).await?;
        for _ in 0..MOST_REDIRECTS {
            let Some(next) = response.redirect(&url).filter(|next| next.origin() == url.origin())
            else {
                break;
            };
            url = next;
            response = self.send(method, &url, body).await?;
        }
        Ok(response)
    }

    /// Sends one request with the token, and reads the response's body up to a limit.
    async fn send(
        &self,
        method: &Method,
        url: &Url,
        body: &Option<String>,
    ) -> anyhow::Result<Response> {
        let Dialect { token_header, token_prefix, .. } = self.dialect;
        let response = web::send(url, |client| {
            let mut request =
                client.request(method.clone(), url.clone()).header(ACCEPT, "application/json");
            if let Some(token) = &self.access.token {
                request = request.header(token_header, [token_prefix, token.expose()].concat());
            }
            if let Some(body) = body {
                request = request.header(CONTENT_TYPE, "application/json").body(body.clone());
            }
            request
        })
        .await?;
        let status = response.status();
        let headers = response.headers().clone();
        Ok(Response { status, headers, body: web::read(response, WIRE_BYTES).await? })
    }

    /// Classifies a failed response for the retry loop, and returns a message for the user with
    /// advice on what to fix.
    fn setback(&self, response: &Response) -> (ResponseFault, String) {
        let reason = failure::message_in(response.status, &response.body);
        let setback =
            ResponseFault::classify(response.status, &response.headers, &reason, SystemTime::now());
        let status = response.status.as_u16();
        let variable = self.access.token_variable;
        let advice = match (&setback, status) {
            (ResponseFault::RateLimit(_), _) => ". That is its rate limit".to_owned(),
            (_, 300..=399) => format!(
                ". It points to {}, where the token is not sent. Correct the API's address",
                response.header(LOCATION.as_str())
            ),
            (_, 401 | 403 | 404) if !self.has_token() => format!(". Set {variable}"),
            (_, 401 | 403 | 404) => format!(". Check that {variable} has permission to do this"),
            _ => String::new(),
        };
        (setback, format!("the forge answered {status}: {reason}{advice}"))
    }
}

impl Response {
    /// Returns a header's value, which is empty if the header is missing or not text.
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Returns the URL that this response redirects to, resolved against `from`. None if it is no
    /// redirect.
    fn redirect(&self, from: &Url) -> Option<Url> {
        let is_redirect = [301, 302, 307, 308].contains(&self.status.as_u16());
        from.join(self.header(LOCATION.as_str())).ok().filter(|_| is_redirect)
    }

    fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body).map_err(|_| {
            ForgeError::Unavailable("the forge sent no JSON. Check the API's address".into())
        })
    }
}

/// Returns the items of a JSON list, and fails for any other value except null.
fn items(list: Value) -> Result<Vec<Value>> {
    match list {
        Value::Array(items) => Ok(items),
        // Gitea writes some empty lists as null.
        Value::Null => Ok(Vec::new()),
        _ => Err(ForgeError::Unavailable("the forge sent no list".into())),
    }
}

/// Returns `base` with `segments` added to its path. Each is percent-encoded, slashes included.
fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// Returns a JSON string or number as text. Any other value gives an empty string.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

/// Returns a JSON line number. None if it is missing or 0, which Gitea writes for no line.
pub fn line_number(value: &Value) -> Option<u32> {
    u32::try_from(value.as_u64()?).ok().filter(|number| *number > 0)
}

/// Parses a JSON timestamp. One that can't be parsed becomes the start of the epoch.
pub fn time(value: &Value) -> Timestamp {
    text(value).parse().unwrap_or_default()
}
