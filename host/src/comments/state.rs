//! Stores what the next job needs to know of this one, in a signed hidden line of the summary
//! comment. The signature stops anyone who can edit that comment from forging an earlier review.
//! This is a stored format.

use std::collections::BTreeSet;

use anyhow::ensure;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use brainstorm_core::flow::review::{EarlierReview, ReviewFinding};
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::answer::CommandAnswer;
use super::marker;
use crate::config::Env;
use crate::secret::{scrub, scrubbed};

/// The environment variable with the secret that signs the state. Only the job knows that secret.
pub const SECRET_VARIABLE: &str = "BRAINSTORM_STATE_SECRET";
const SHORTEST_SECRET: usize = 16;

/// The last review of a pull request, and what else has happened there.
#[derive(Clone, Serialize)]
pub struct PullRequestState {
    #[serde(flatten)]
    pub earlier: EarlierReview,
    #[serde(flatten)]
    pub record: ActivityRecord,
}

/// What has happened on the pull request, beyond its last review.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ActivityRecord {
    /// The ids of the findings that had a thread when the last review began.
    pub threads: BTreeSet<String>,
    /// The findings that have been fixed, the latest last.
    pub fixed: Vec<FixedFinding>,
    /// The answers that have not been posted yet. An answer is stored first, so that a failed post
    /// doesn't mean asking the panel again.
    pub unsent: Vec<CommandAnswer>,
    /// Sentences on how the last run that asked any model was made.
    pub method: Vec<String>,
    /// What weakens that run's verdict, such as a reviewer that failed.
    pub caveats: Vec<String>,
}

/// A finding that a later commit has fixed.
#[derive(Clone, Serialize, Deserialize)]
pub struct FixedFinding {
    pub id: String,
    pub title: String,
    /// The first commit that was found not to have the fault.
    pub commit: String,
}

/// Signs and checks the state of one pull request.
pub struct Signer {
    key: hmac::Key,
    /// Names the pull request. It is signed along with the state, so that a state can't be copied
    /// to another pull request.
    scope: String,
}

impl Signer {
    /// Creates a signer for the pull request that `scope` names. Returns None if the job has no
    /// secret, and fails if the secret is too short.
    pub fn new(env: &Env, scope: String) -> anyhow::Result<Option<Self>> {
        let Ok(secret) = env.key(SECRET_VARIABLE) else { return Ok(None) };
        ensure!(
            secret.expose().len() >= SHORTEST_SECRET,
            "{SECRET_VARIABLE} must be at least {SHORTEST_SECRET} characters. Make one with `openssl rand -hex 32`."
        );
        Ok(Some(Self { key: hmac::Key::new(hmac::HMAC_SHA256, secret.expose().as_bytes()), scope }))
    }

    /// Returns the signed hidden line for `state`. If the line would be over `room` bytes, the
    /// findings are shortened. None if it still doesn't fit.
    pub fn seal(&self, mut state: PullRequestState, room: usize) -> Option<String> {
        state.earlier.request = None;
        // The next run compares commits, and a comment has little room.
        state.earlier.basis.lines.clear();
        for finding in &mut state.earlier.findings {
            finding.members.clear();
        }

        let whole = self.signed_line(&state);
        if whole.len() <= room {
            return Some(whole);
        }
        state.earlier.findings = state.earlier.findings.into_iter().map(in_brief).collect();
        Some(self.signed_line(&state)).filter(|line| line.len() <= room)
    }

    /// Encodes `state` as JSON in base64, with the API keys that we hold masked, and adds its HMAC
    /// signature.
    fn signed_line(&self, state: &PullRequestState) -> String {
        let encoded = BASE64_STANDARD.encode(scrubbed(json!(state).to_string()));
        let signature = hmac::sign(&self.key, [&*self.scope, &encoded].join("\n").as_bytes());
        marker::line("state", &format!("{encoded} {}", BASE64_STANDARD.encode(signature)))
    }

    /// Verifies and decodes the state in `summary`. None if there is none, or this signer did not
    /// sign it.
    pub fn open(&self, summary: &str) -> Option<PullRequestState> {
        let (encoded, signature) = marker::values(summary, "state").last()?.split_once(' ')?;
        let signature = BASE64_STANDARD.decode(signature).ok()?;
        hmac::verify(&self.key, [&*self.scope, encoded].join("\n").as_bytes(), &signature).ok()?;
        let json: Value = serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        let record = ActivityRecord::deserialize(&json).ok()?;
        Some(PullRequestState { earlier: EarlierReview::from_json(json).ok()?, record })
    }
}

/// Returns the hidden line with a summary's state, without checking who signed it.
pub fn line_in(summary: &str) -> Option<String> {
    marker::values(summary, "state").last().map(|value| marker::line("state", value))
}

/// Shortens a finding's texts. The API keys that we hold are masked first, since one that is cut in
/// two would no longer be recognised.
fn in_brief(mut finding: ReviewFinding) -> ReviewFinding {
    for text in [&mut finding.description, &mut finding.suggestion] {
        *text = scrub(text).into_owned();
    }
    finding.abridged()
}
