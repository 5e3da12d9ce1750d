//! The test double's versions of the host's imports.
//!
//! Each function has the signature of the generated binding that it replaces. It answers from the
//! script that the test gave to `Host`, and records what the adapter did.

use super::STATE;
use crate::{Failure, FailureKind};

fn denied<T>(why: String) -> Result<T, Failure> {
    Err(Failure::new(FailureKind::Denied, why))
}

pub mod call {
    use super::STATE;
    use crate::Usage;

    /// The most bytes of notes that the real host keeps, counting keys and values.
    const NOTES_BYTES: usize = 1024;

    pub fn spent(usage: Usage) {
        STATE.with_borrow_mut(|state| state.spent.push(usage));
    }

    /// Records a piece of live text. It returns true, as the real host does when somebody is
    /// watching.
    pub fn text(piece: &str, replaces: bool) -> bool {
        STATE.with_borrow_mut(|state| state.texts.push((piece.into(), replaces)));
        true
    }

    pub fn progress(answer_bytes: u64, reasoning_bytes: u64) {
        STATE.with_borrow_mut(|state| state.progress = (answer_bytes, reasoning_bytes));
    }

    pub fn recall(key: &str) -> Option<String> {
        STATE.with_borrow(|state| state.notes.get(key).cloned())
    }

    /// Replaces the note under `key`. If the new note doesn't fit, the old one is still removed.
    pub fn remember(key: &str, value: &str) {
        STATE.with_borrow_mut(|state| {
            state.notes.remove(key);
            let used: usize = state.notes.iter().map(|(key, value)| key.len() + value.len()).sum();
            if used + key.len() + value.len() <= NOTES_BYTES {
                state.notes.insert(key.to_owned(), value.to_owned());
            }
        });
    }
}

pub mod http {
    use std::cell::RefCell;

    use super::{STATE, denied};
    use crate::http::{Event, MAX_REQUESTS, REQUESTS_MADE};
    use crate::manifest::{Auth, Manifest};
    use crate::testing::script::find_header;
    use crate::testing::{Reply, Sent};
    use crate::{Failure, FailureKind, rules};

    /// The size of each chunk of a body. It is small and odd, so that chunks split lines and
    /// characters.
    const CHUNK_BYTES: usize = 7;

    pub struct Response(RefCell<Reply>);

    pub struct Upload(RefCell<Vec<u8>>);

    impl Upload {
        pub fn new() -> Self {
            Self(RefCell::default())
        }

        pub fn write(&self, piece: &[u8]) {
            self.0.borrow_mut().extend_from_slice(piece);
        }
    }

    pub fn send_upload(
        method: &str,
        path: &str,
        headers: &[(String, String)],
        body: Upload,
    ) -> Result<Response, Failure> {
        send(method, path, headers, &body.0.into_inner())
    }

    /// Records the request and returns the next scripted reply. Like the real host, it denies a
    /// request over the limit, one that breaks the rules for paths and headers, and a redirect.
    ///
    /// # Panics
    /// If the script has no reply left.
    pub fn send(
        method: &str,
        path: &str,
        headers: &[(String, String)],
        body: &[u8],
    ) -> Result<Response, Failure> {
        STATE.with_borrow_mut(|state| {
            if REQUESTS_MADE.get() > MAX_REQUESTS {
                return denied(format!("one call may send {MAX_REQUESTS} requests"));
            }
            check_request(state.call.manifest.as_ref(), method, path, headers).or_else(denied)?;

            let Some(reply) = state.replies.pop_front() else {
                panic!("no reply is scripted for {method} {path}")
            };
            state.sent.push(Sent {
                method: method.to_owned(),
                path: path.to_owned(),
                headers: headers.to_vec(),
                body: body.to_vec(),
            });

            let reply = reply?;
            if (300..400).contains(&reply.status) {
                let refusal = Failure::new(FailureKind::Denied, "Redirects are not followed.");
                return Err(Failure { status: Some(reply.status), ..refusal });
            }
            Ok(Response(reply.into()))
        })
    }

    /// Applies the host's rules for paths and headers. Without a manifest, any plain path is
    /// allowed.
    fn check_request(
        manifest: Option<&Manifest>,
        method: &str,
        path: &str,
        headers: &[(String, String)],
    ) -> Result<(), String> {
        rules::plain_path(method, path)?;
        let auth = manifest.map(|manifest| manifest.auth_for(method, path)).transpose()?;
        let reserved = match auth {
            Some(Auth::Header { name }) => Some(name.as_str()),
            Some(Auth::AwsSigv4 { .. }) => Some(rules::AWS_HEADERS),
            Some(Auth::Google) => Some(rules::GOOGLE_HEADER),
            _ => None,
        };
        rules::check_headers(headers, reserved)
    }

    impl Response {
        pub fn status(&self) -> u16 {
            self.0.borrow().status
        }

        pub fn header(&self, name: &str) -> Option<String> {
            find_header(&self.0.borrow().headers, name).map(str::to_owned)
        }

        pub fn retry_after_ms(&self) -> Option<u64> {
            let number = |name| self.header(name)?.parse::<u64>().ok();
            number("retry-after-ms").or_else(|| number("retry-after")?.checked_mul(1000))
        }

        pub fn text(&self) -> Result<String, Failure> {
            // Reading the whole body reaches its end, where a scripted failure occurs.
            self.or_scripted_failure(Vec::<u8>::new())?;
            Ok(String::from_utf8_lossy(self.0.borrow_mut().body.make_contiguous()).into_owned())
        }

        /// Takes one scripted event. After the last, it returns no event, or the scripted failure.
        pub fn next_events(&self) -> Result<Vec<Event>, Failure> {
            let event = self.0.borrow_mut().events.pop_front();
            self.or_scripted_failure(event.into_iter().collect())
        }

        /// Takes the next few bytes of the body. At its end, it returns none, or the scripted
        /// failure.
        pub fn next_chunk(&self) -> Result<Vec<u8>, Failure> {
            let length = self.0.borrow().body.len().min(CHUNK_BYTES);
            let chunk = self.0.borrow_mut().body.drain(..length).collect();
            self.or_scripted_failure(chunk)
        }

        /// Returns `batch`, unless it is the empty batch that ends the body and the script ends the
        /// body with a failure.
        fn or_scripted_failure<T>(&self, batch: Vec<T>) -> Result<Vec<T>, Failure> {
            match &self.0.borrow().final_failure {
                Some(failure) if batch.is_empty() => Err(failure.clone()),
                _ => Ok(batch),
            }
        }
    }
}

pub mod process {
    use std::cell::RefCell;

    use super::{STATE, denied};
    use crate::Failure;
    use crate::process::Output;
    use crate::testing::Spawned;

    pub struct Child(RefCell<Output>);

    /// Returns the scripted output of the probe `name`, and denies any other probe.
    pub fn probe(name: &str) -> Result<Output, Failure> {
        STATE.with_borrow(|state| match state.probes.get(name) {
            Some(run) => Ok(run.0.clone()),
            None => denied(format!("no probe is named {name}")),
        })
    }

    /// Records the command and starts the next scripted run. Like the real host, it denies a second
    /// spawn in one call.
    pub fn spawn(
        system: &str,
        prompt: &str,
        files: &[(String, String)],
        switches: &[String],
    ) -> Result<Child, Failure> {
        STATE.with_borrow_mut(|state| {
            state.call.spawns += 1;
            if state.call.spawns > 1 {
                return denied("one call may spawn once".to_owned());
            }
            state.spawned.push(Spawned {
                system: system.to_owned(),
                prompt: prompt.to_owned(),
                files: files.to_vec(),
                switches: switches.to_vec(),
            });
            state.runs.pop_front().expect("no run is scripted").map(|run| Child(run.0.into()))
        })
    }

    impl Child {
        /// Takes one line from the scripted stdout. Returns no line once all are taken.
        pub fn next_lines(&self) -> Result<Vec<String>, Failure> {
            let stdout = &mut self.0.borrow_mut().stdout;
            let end = stdout.find('\n').map_or(stdout.len(), |newline| newline + 1);
            Ok(stdout.drain(..end).as_str().lines().map(str::to_owned).collect())
        }

        pub fn wait(&self) -> Result<Output, Failure> {
            Ok(self.0.borrow().clone())
        }
    }
}
