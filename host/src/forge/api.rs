//! JSON requests to a forge, with its token, its pages, its redirects and our retries.

use std::time::SystemTime;

use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, Method, StatusCode};
use jiff::Timestamp;
use serde_json::Value;
use url::Url;

use super::failure::{self, Failure, Result, Setback};
use crate::download::web;
use crate::limits::WIRE_BYTES;
use crate::secret::{Key, scrubbed};

const MOST_PAGES: usize = 200;
const MOST_REDIRECTS: usize = 5;

/// Where a forge is, and how we sign in.
pub struct Access {
    pub root: Url,
    /// `owner/name`, or GitLab's number of the project.
    pub project: String,
    pub token: Option<Key>,
    /// The variable to name when the token is missing or refused.
    pub token_variable: &'static str,
}

/// What differs between the forges' APIs below their routes.
pub struct Dialect {
    /// The header that carries the token.
    pub token_header: &'static str,
    /// What precedes the token in that header.
    pub token_prefix: &'static str,
    /// The query parameter for a page's size.
    pub page_size_name: &'static str,
    pub page_size: usize,
}

pub struct Api {
    access: Access,
    dialect: Dialect,
    /// Paths start here.
    pub project: Url,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// Doing it twice is the same as doing it once.
    Repeatable,
    /// Doing it twice makes two comments.
    AddsComment,
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Api {
    /// `project` is the path from the API's root to the repository.
    pub fn new(access: Access, dialect: Dialect, project: &[&str]) -> Self {
        Self { project: below(&access.root, project), access, dialect }
    }

    pub fn root(&self) -> &Url {
        &self.access.root
    }

    pub fn has_token(&self) -> bool {
        self.access.token.is_some()
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        self.get_at(below(&self.project, path)).await
    }

    /// None if the forge knows no such thing.
    pub async fn get_if_there(&self, path: &[&str]) -> Result<Option<Value>> {
        match self.get(path).await {
            Err(failure) if failure.has_status(&[404, 410]) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn get_at(&self, url: Url) -> Result<Value> {
        self.exchange(Method::GET, url, None, Effect::Repeatable).await?.json()
    }

    /// The token's user.
    pub async fn user(&self) -> Result<Value> {
        self.get_at(below(&self.access.root, &["user"])).await
    }

    /// Sends a change that may be sent again.
    pub async fn set(&self, method: Method, path: &[&str], body: Value) -> Result<()> {
        let url = below(&self.project, path);
        self.exchange(method, url, Some(body), Effect::Repeatable).await.map(drop)
    }

    pub async fn delete(&self, path: &[&str]) -> Result<()> {
        let url = below(&self.project, path);
        self.exchange(Method::DELETE, url, None, Effect::Repeatable).await.map(drop)
    }

    /// Posts a new comment. Only a rate limit's refusal leads to another try.
    pub async fn add(&self, path: &[&str], body: Value) -> Result<()> {
        let url = below(&self.project, path);
        self.exchange(Method::POST, url, Some(body), Effect::AddsComment).await.map(drop)
    }

    /// Posts a query that may be sent again, and returns the answer.
    pub async fn query(&self, url: Url, body: Value) -> Result<Value> {
        self.exchange(Method::POST, url, Some(body), Effect::Repeatable).await?.json()
    }

    /// A list that the forge gives whole.
    pub async fn list_unpaged(&self, path: &[&str]) -> Result<Vec<Value>> {
        items(self.get(path).await?)
    }

    /// Every page. They are asked for by number, since a link could lead the token elsewhere.
    pub async fn list(&self, path: &[&str]) -> Result<Vec<Value>> {
        let Dialect { page_size_name, page_size, .. } = self.dialect;
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let mut url = below(&self.project, path);
            url.set_query(Some(&format!("{page_size_name}={page_size}&page={page}")));
            let answer = self.exchange(Method::GET, url, None, Effect::Repeatable).await?;
            let items = items(answer.json()?)?;
            let size = items.len();
            all.extend(items);
            // A forge may give smaller pages than we ask for.
            let has_next = answer.header("link").contains("rel=\"next\"")
                || !answer.header("x-next-page").is_empty()
                || answer.header("x-total-count").parse().is_ok_and(|it: usize| it > all.len());
            if size == 0 || size < page_size && !has_next {
                return Ok(all);
            }
        }
        Err(Failure::Impossible(format!("it has over {MOST_PAGES} pages of comments")))
    }

    async fn exchange(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
        effect: Effect,
    ) -> Result<Answer> {
        let body = body.map(|body| scrubbed(body.to_string()));
        let mut retries = 0;
        loop {
            let (setback, message) = match self.follow(&method, url.clone(), &body).await {
                Ok(answer) if answer.status.is_success() => return Ok(answer),
                Ok(answer) => self.setback(&answer),
                Err(error) => (Setback::Outage(None), format!("{error:#}")),
            };
            let asked_wait = match setback {
                Setback::Outage(asked_wait) if effect == Effect::AddsComment => {
                    return Err(Failure::MayHaveArrived { message, asked_wait });
                }
                Setback::Outage(asked_wait) | Setback::RateLimit(asked_wait) => asked_wait,
                Setback::Refusal(status) => return Err(Failure::Refused { status, message }),
            };
            let wait = failure::wait(asked_wait, retries).ok_or(Failure::Unavailable(message))?;
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    /// Follows redirects, as for a renamed repository, but never to another host.
    async fn follow(
        &self,
        method: &Method,
        mut url: Url,
        body: &Option<String>,
    ) -> anyhow::Result<Answer> {
        let mut answer = self.send(method, &url, body).await?;
        for _ in 0..MOST_REDIRECTS {
            let Some(next) = answer.redirect(&url).filter(|it| it.origin() == url.origin()) else {
                break;
            };
            url = next;
            answer = self.send(method, &url, body).await?;
        }
        Ok(answer)
    }

    async fn send(
        &self,
        method: &Method,
        url: &Url,
        body: &Option<String>,
    ) -> anyhow::Result<Answer> {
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
        Ok(Answer { status, headers, body: web::read(response, WIRE_BYTES).await? })
    }

    /// What a failed answer means, and a message for the user.
    fn setback(&self, answer: &Answer) -> (Setback, String) {
        let said = failure::message_in(answer.status, &answer.body);
        let setback = Setback::of(answer.status, &answer.headers, &said, SystemTime::now());
        let status = answer.status.as_u16();
        let variable = self.access.token_variable;
        let advice = match (&setback, status) {
            (Setback::RateLimit(_), _) => ". That is its rate limit".to_owned(),
            (_, 300..=399) => format!(
                ". It points to {}, where the token is not sent. Correct the API's address",
                answer.header(LOCATION.as_str())
            ),
            (_, 401 | 403 | 404) if !self.has_token() => format!(". Set {variable}"),
            (_, 401 | 403 | 404) => format!(". Check that {variable} has the right to do this"),
            _ => String::new(),
        };
        (setback, format!("the forge answered {status}: {said}{advice}"))
    }
}

impl Answer {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn redirect(&self, from: &Url) -> Option<Url> {
        let is_redirect = [301, 302, 307, 308].contains(&self.status.as_u16());
        from.join(self.header(LOCATION.as_str())).ok().filter(|_| is_redirect)
    }

    fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body).map_err(|_| {
            Failure::Unavailable("the forge sent no JSON. Check the API's address".into())
        })
    }
}

fn items(list: Value) -> Result<Vec<Value>> {
    match list {
        Value::Array(items) => Ok(items),
        // Gitea writes some empty lists so.
        Value::Null => Ok(Vec::new()),
        _ => Err(Failure::Unavailable("the forge sent no list".into())),
    }
}

fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// A string, or a number as one. Anything else is empty.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

/// Gitea writes 0 for no line.
pub fn line_number(value: &Value) -> Option<u32> {
    u32::try_from(value.as_u64()?).ok().filter(|number| *number > 0)
}

pub fn time(value: &Value) -> Timestamp {
    text(value).parse().unwrap_or_default()
}
