//! What the next run needs of this one, signed, in a hidden line of the summary.

use std::collections::BTreeSet;

use anyhow::ensure;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use brainstorm_core::flow::review::{Earlier, ReviewFinding};
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::answer::Answer;
use super::marker;
use crate::config::Env;
use crate::secret::{scrub, scrubbed};

/// It signs the state. Only the job knows it.
pub const SECRET_VARIABLE: &str = "BRAINSTORM_STATE_SECRET";
const SHORTEST_SECRET: usize = 16;

#[derive(Clone, Serialize)]
pub struct State {
    #[serde(flatten)]
    pub earlier: Earlier,
    #[serde(flatten)]
    pub record: Record,
}

/// What the pull request has seen, beyond its last review.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The ids in the threads that the last review took into account.
    pub threads: BTreeSet<String>,
    pub fixed: Vec<Fixed>,
    /// An answer is stored before it is posted, so that a failed post costs no second question.
    pub unsent: Vec<Answer>,
    /// How the last run that asked any model went about it, as sentences.
    pub method: Vec<String>,
    /// What weakens that run's verdict, such as a reviewer that failed.
    pub caveats: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fixed {
    pub id: String,
    pub title: String,
    /// The first commit that was found not to have it.
    pub commit: String,
}

/// Signs and checks the state of one pull request.
pub struct Signer {
    key: hmac::Key,
    /// It names the pull request, so that a state can't be carried to another.
    scope: String,
}

impl Signer {
    /// None where the job has no secret.
    pub fn new(env: &Env, scope: String) -> anyhow::Result<Option<Self>> {
        let Ok(secret) = env.key(SECRET_VARIABLE) else { return Ok(None) };
        ensure!(
            secret.expose().len() >= SHORTEST_SECRET,
            "{SECRET_VARIABLE} must be at least {SHORTEST_SECRET} characters. Make one with `openssl rand -hex 32`."
        );
        Ok(Some(Self { key: hmac::Key::new(hmac::HMAC_SHA256, secret.expose().as_bytes()), scope }))
    }

    /// The state's hidden line, with as much detail as fits in `room` bytes. None if too little does.
    pub fn seal(&self, mut state: State, room: usize) -> Option<String> {
        state.earlier.request = None;
        // The next run compares commits, and a comment has little room.
        state.earlier.basis.lines.clear();
        for finding in &mut state.earlier.findings {
            finding.members.clear();
        }
        let whole = self.line(&state);
        if whole.len() <= room {
            return Some(whole);
        }
        state.earlier.findings = state.earlier.findings.into_iter().map(in_brief).collect();
        Some(self.line(&state)).filter(|line| line.len() <= room)
    }

    fn line(&self, state: &State) -> String {
        let encoded = BASE64_STANDARD.encode(scrubbed(json!(state).to_string()));
        let signature = hmac::sign(&self.key, [&*self.scope, &encoded].join("\n").as_bytes());
        marker::line("state", &format!("{encoded} {}", BASE64_STANDARD.encode(signature)))
    }

    /// None unless the summary holds a state that this signer signed.
    pub fn open(&self, summary: &str) -> Option<State> {
        let (encoded, signature) = marker::values(summary, "state").last()?.split_once(' ')?;
        let signature = BASE64_STANDARD.decode(signature).ok()?;
        hmac::verify(&self.key, [&*self.scope, encoded].join("\n").as_bytes(), &signature).ok()?;
        let json: Value = serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        let record = Record::deserialize(&json).ok()?;
        Some(State { earlier: Earlier::from_json(json).ok()?, record })
    }
}

/// A summary's state as it is written, whoever signed it.
pub fn line_in(summary: &str) -> Option<String> {
    marker::values(summary, "state").last().map(|value| marker::line("state", value))
}

/// Keys are taken out first, since one that is cut in two would no longer be recognised.
fn in_brief(mut finding: ReviewFinding) -> ReviewFinding {
    for text in [&mut finding.description, &mut finding.suggestion] {
        *text = scrub(text).into_owned();
    }
    finding.in_brief()
}
