//! Decides whether a failed request is tried again, and after how long a wait.

use std::time::Duration;

use crate::failure::Failure;
use crate::limits::WORKAROUNDS;

/// The wait before the first retry. It doubles with each retry, and up to half is added at random.
const FIRST_BACKOFF: Duration = Duration::from_millis(400);

/// What one turn has tried so far.
#[derive(Default)]
pub struct Tries {
    /// How often the same request has been repeated.
    retries: u8,
    /// The workarounds that the adapter has asked for. Each later call is given this list.
    pub workarounds: Vec<String>,
}

impl Tries {
    /// Resets the count of retries, for a prompt that has changed. The workarounds hold for the
    /// whole turn.
    pub fn renew_retries(&mut self) {
        self.retries = 0;
    }

    /// Counts another try after `failure`, and returns how long to wait before it. Returns `None`
    /// if the tries are used up. A new workaround changes the request, so it doesn't count as a
    /// retry.
    pub fn next_wait(&mut self, failure: &Failure) -> Option<Duration> {
        let jitter = 1.0 + fastrand::f64() / 2.0;
        let backoff = FIRST_BACKOFF.mul_f64(f64::from(1 << self.retries) * jitter);
        let has_room = self.workarounds.len() < WORKAROUNDS;
        match &failure.workaround {
            Some(name) if has_room && !self.workarounds.contains(name) => {
                self.workarounds.push(name.clone());
            }
            _ if self.retries < failure.retries => self.retries += 1,
            _ => return None,
        }
        Some(failure.retry_after.unwrap_or(backoff))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::FailureKind;

    #[test]
    fn retries_and_workarounds_are_counted_apart() {
        let busy = || Failure::new(FailureKind::Unavailable, "Busy.");
        let with = |name: &str| Failure {
            workaround: Some(name.into()),
            ..Failure::new(FailureKind::TooLong, "Too long.")
        };
        // In each case, only the last failure ends the turn.
        for failures in [
            vec![busy(), busy(), busy()],
            vec![with("a"), with("a")],
            vec![busy(), busy(), with("a"), busy()],
            vec![with("a"), busy(), busy(), busy()],
            vec![with("a"), with("b"), with("c"), with("d")],
        ] {
            let mut tries = Tries::default();
            let last = failures.iter().position(|failure| tries.next_wait(failure).is_none());
            assert_eq!(last, Some(failures.len() - 1), "{failures:?}");
        }
    }
}
