//! The values with which a test scripts the double (`Reply`, `Run`), and those in which the double
//! records what the adapter did (`Sent`, `Spawned`).

use std::collections::VecDeque;
use std::fmt::Display;

use crate::http::Event;
use crate::process::Output;
use crate::{Failure, Value};

/// A scripted HTTP reply.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: VecDeque<u8>,
    pub(super) events: VecDeque<Event>,
    /// The failure that occurs where the body would end.
    pub(super) final_failure: Option<Failure>,
}

impl Reply {
    /// Creates a reply with a text body and no content type.
    pub fn text(status: u16, body: &str) -> Self {
        Self::bytes(status, body.as_bytes())
    }

    /// Creates a reply with a binary body and no content type.
    pub fn bytes(status: u16, body: &[u8]) -> Self {
        let body = body.to_vec().into();
        Self { status, headers: Vec::new(), body, events: VecDeque::new(), final_failure: None }
    }

    /// Creates a reply with a JSON body and its content type.
    pub fn json(status: u16, body: &Value) -> Self {
        Self::text(status, &body.to_string()).header("content-type", "application/json")
    }

    /// Creates a 200 reply that streams one unnamed server-sent event for each item of `data`.
    pub fn events(data: impl IntoIterator<Item = impl Display>) -> Self {
        let mut reply = Self::text(200, "").header("content-type", "text/event-stream");
        for item in data {
            reply = reply.event("", item);
        }
        reply
    }

    /// Adds one event to a stream.
    pub fn event(mut self, name: &str, data: impl Display) -> Self {
        self.body.extend(format!("event: {name}\ndata: {data}\n\n").bytes());
        self.events.push_back(Event { name: name.to_owned(), data: data.to_string() });
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Ends the body with a failure, as a cut connection does.
    pub fn then_fail(self, failure: Failure) -> Self {
        Self { final_failure: Some(failure), ..self }
    }
}

/// A scripted command.
#[derive(Clone, Debug)]
#[must_use]
pub struct Run(pub(super) Output);

impl Run {
    /// Creates a command that prints nothing and exits with this code.
    pub fn exit(code: i32) -> Self {
        let mut run = Self::killed();
        run.0.exit_code = Some(code);
        run
    }

    /// Creates a command that prints nothing and is ended by a signal.
    pub fn killed() -> Self {
        Self(Output {
            exit_code: None,
            stdout: String::new(),
            stderr: String::new(),
            outfile: None,
        })
    }

    /// Appends to what the command prints on stdout.
    pub fn stdout(mut self, text: &str) -> Self {
        self.0.stdout.push_str(text);
        self
    }

    /// Appends to what the command prints on stderr.
    pub fn stderr(mut self, text: &str) -> Self {
        self.0.stderr.push_str(text);
        self
    }

    /// Sets what the command writes to `{{outfile}}`.
    pub fn outfile(mut self, text: &str) -> Self {
        self.0.outfile = Some(text.to_owned());
        self
    }
}

/// An HTTP request that the adapter sent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sent {
    /// The HTTP method, such as `POST`.
    pub method: String,
    /// The path, with its query.
    pub path: String,
    /// The headers that the adapter set. They never include the key, which the host adds.
    pub headers: Vec<(String, String)>,
    /// The bytes of the body.
    pub body: Vec<u8>,
}

impl Sent {
    /// Parses the body as JSON.
    ///
    /// # Panics
    /// If the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).expect("the request's body is not JSON")
    }

    /// Returns the value of a header, whatever the case of its name.
    pub fn header(&self, name: &str) -> Option<&str> {
        find_header(&self.headers, name)
    }
}

/// A command that the adapter started.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spawned {
    /// The system text.
    pub system: String,
    /// The prompt.
    pub prompt: String,
    /// Scratch files, as name and text.
    pub files: Vec<(String, String)>,
    /// The switches turned on.
    pub switches: Vec<String>,
}

/// Returns the value of the first header called `name`, ignoring case.
pub(super) fn find_header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
}
