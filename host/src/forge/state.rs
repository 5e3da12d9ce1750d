//! What the next run needs of this one, signed, in a hidden line of the summary.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use brainstorm_core::flow::review::{Earlier, ReviewFinding, ReviewResult};
use ring::hmac;

use crate::secret::{Key, scrubbed};

const START: &str = "<!-- brainstorm:state ";

fn key(secret: &Key) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.expose().as_bytes())
}

/// `scope` names the pull request.
pub fn seal(result: &ReviewResult, secret: &Key, scope: &str) -> String {
    let mut earlier = result.clone().into_earlier();
    earlier.request = None;
    // The next run compares commits, and a comment has little room.
    earlier.basis.lines.clear();
    // A key that is cut in two would no longer be recognised.
    for finding in &mut earlier.findings {
        for text in [&mut finding.description, &mut finding.suggestion] {
            *text = scrubbed(std::mem::take(text));
        }
    }
    earlier.findings = earlier.findings.into_iter().map(ReviewFinding::in_brief).collect();
    let json = serde_json::json!(earlier).to_string();
    let state = BASE64_STANDARD.encode(scrubbed(json));
    let signature = hmac::sign(&key(secret), [scope, &state].join("\n").as_bytes());
    format!("{START}{state} {} -->", BASE64_STANDARD.encode(signature))
}

pub fn open(summary: &str, secret: &Key, scope: &str) -> Option<Earlier> {
    let mut words = summary.rsplit_once(START)?.1.split(' ');
    let (state, signature) = (words.next()?, BASE64_STANDARD.decode(words.next()?).ok()?);
    hmac::verify(&key(secret), [scope, state].join("\n").as_bytes(), &signature).ok()?;
    Earlier::from_json(serde_json::from_slice(&BASE64_STANDARD.decode(state).ok()?).ok()?).ok()
}
