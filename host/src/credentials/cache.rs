//! Caches each source's credential in memory, and makes concurrent callers share one attempt to
//! issue it.
//!
//! It also registers each issued secret for masking, and unregisters those that expired long ago.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;

use super::{CredentialSource, IssuedCredential, Issuer, auth_failure};
use crate::failure::Failure;
use crate::secret;

/// A credential is renewed this long before it expires, or halfway through a shorter life.
pub(super) const RENEWAL_MARGIN: Duration = Duration::from_secs(300);
/// An expired token stays masked this long, since clocks differ.
const MASKED_AFTER_EXPIRY: Duration = Duration::from_secs(3600);

/// The latest attempt for each source.
static LATEST: LazyLock<Mutex<HashMap<CredentialSource, IssueAttempt>>> =
    LazyLock::new(Mutex::default);

/// A shared handle to one attempt at issuing a credential, which may be running or finished.
///
/// While a handle to a failed attempt is held outside the cache, other callers get that failure
/// instead of starting a new attempt.
#[derive(Clone)]
pub struct IssueAttempt(Arc<Shared<BoxFuture<'static, Result<Lease, Failure>>>>);

/// An issued credential, and when to replace it.
#[derive(Clone)]
struct Lease {
    issued: Arc<IssuedCredential>,
    /// `None` if the credential has no known expiry. This is wall-clock time, which also runs while
    /// the
    /// machine sleeps.
    renew_at: Option<SystemTime>,
}

/// What a caller requires of a cached attempt, beyond its credential not being due for renewal.
pub(super) enum Freshness<'a> {
    /// Nothing more.
    Any,
    /// The credential must not be this one, which a provider has rejected.
    OtherThan(&'a Arc<IssuedCredential>),
    /// The attempt must not have failed, even if someone still holds that failure.
    NoOldFailure,
}

/// Returns the cached attempt for the issuer's source if it can be reused, or else starts and
/// caches a new one.
pub(super) fn get_or_start(issuer: &Issuer, freshness: Freshness) -> IssueAttempt {
    let mut latest = LATEST.lock();
    if let Some(attempt) = latest.get(&issuer.source)
        && attempt.can_reuse(&freshness)
    {
        return attempt.clone();
    }
    let attempt = IssueAttempt::start(issuer.clone());
    latest.insert(issuer.source.clone(), attempt.clone());
    attempt
}

impl IssueAttempt {
    /// Starts issuing a credential in a task of its own, which goes on even if every caller is
    /// cancelled.
    fn start(issuer: Issuer) -> Self {
        let issuing = tokio::spawn(async { issuer.issue().await.map(Lease::new) });
        let panic_as_failure = |joined: Result<_, tokio::task::JoinError>| {
            joined.unwrap_or_else(|error| Err(auth_failure(error.to_string())))
        };
        let shared = issuing.map(panic_as_failure).boxed().shared();
        // Poll the shared future too, so that its result is recorded even if no caller is waiting.
        tokio::spawn(shared.clone());
        Self(Arc::new(shared))
    }

    /// Waits for the attempt to finish, and returns its credential.
    pub(super) async fn outcome(&self) -> Result<Arc<IssuedCredential>, Failure> {
        Ok(Shared::clone(&self.0).await?.issued)
    }

    /// Returns true if a caller should share this attempt instead of starting a new one.
    fn can_reuse(&self, freshness: &Freshness) -> bool {
        match self.0.peek() {
            // The attempt is still running.
            None => true,
            Some(Err(_)) => {
                let is_held_outside_cache = Arc::strong_count(&self.0) > 1;
                is_held_outside_cache && !matches!(freshness, Freshness::NoOldFailure)
            }
            Some(Ok(lease)) => {
                if let Freshness::OtherThan(rejected) = freshness
                    && Arc::ptr_eq(rejected, &lease.issued)
                {
                    return false;
                }
                lease.renew_at.is_none_or(|time| SystemTime::now() < time)
            }
        }
    }
}

impl Lease {
    /// Works out when to renew a newly issued credential, and registers its secrets for masking.
    fn new(issued: IssuedCredential) -> Self {
        let now = SystemTime::now();
        let renew_at = issued.expires.map(|expires| {
            let lifetime = expires.duration_since(now).unwrap_or_default();
            now + (lifetime - RENEWAL_MARGIN.min(lifetime / 2))
        });
        let issued = Arc::new(issued);
        update_masked_secrets(&issued, now);
        Self { issued, renew_at }
    }
}

/// Registers the secrets of `issued` for masking, and unregisters those of credentials that expired
/// long ago. Every reply is searched for every masked secret, so their number must not grow for
/// ever.
fn update_masked_secrets(issued: &Arc<IssuedCredential>, now: SystemTime) {
    /// The credentials that are masked and have an expiry.
    static EXPIRING: Mutex<Vec<Arc<IssuedCredential>>> = Mutex::new(Vec::new());

    let mut expiring = EXPIRING.lock();
    let is_long_expired = |credential: &mut Arc<IssuedCredential>| {
        let age = credential.expires.and_then(|expires| now.duration_since(expires).ok());
        age.is_some_and(|age| age > MASKED_AFTER_EXPIRY)
    };
    let long_expired: Vec<_> = expiring.extract_if(.., is_long_expired).collect();
    if issued.expires.is_some() {
        expiring.push(issued.clone());
    }

    for old_secret in long_expired.iter().flat_map(|credential| credential.secrets()) {
        // A source may issue the same secret again, with a later expiry.
        let mut live = expiring.iter().chain([issued]);
        if !live.any(|credential| credential.secrets().contains(&old_secret)) {
            secret::forget(old_secret);
        }
    }
    for new_secret in issued.secrets() {
        secret::register(new_secret);
    }
}
