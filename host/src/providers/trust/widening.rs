//! Decides whether a new grant allows anything that the approved one does not, as when a plugin is
//! upgraded.

use super::terms::{RouteTerm, Term};
use crate::config::Auth;

/// Returns true if any of the `new` terms allows something that the `approved` terms don't.
pub(super) fn is_wider(new: &[Term], approved: &[Term]) -> bool {
    !new.iter().all(|term| is_covered(term, approved))
}

/// Returns true if `term` allows nothing beyond the `approved` terms. The match has no wildcard, so
/// that a new kind of term has to be classified here.
fn is_covered(term: &Term, approved: &[Term]) -> bool {
    match term {
        // These allow nothing. Any caller may name another model than the default.
        Term::NoKey | Term::NoAccess | Term::DefaultModel(_) | Term::Auth(Auth::None) => true,
        Term::Route(route) => {
            approved.iter().any(|other| matches!(other, Term::Route(old) if covers(old, route)))
        }
        Term::Endpoint { .. }
        | Term::KeyVariable(_)
        | Term::KeyCommand(_)
        | Term::KeyCommandIsUnconfined
        | Term::Login(_)
        | Term::FallbackLogin(_)
        | Term::Command(_)
        | Term::CommandHasUsersRights
        | Term::Auth(_)
        | Term::Setting { .. } => approved.contains(term),
    }
}

/// Returns true if the `new` route allows nothing that the `approved` one doesn't. Their paths must
/// be equal: a different pattern counts as wider, even if it matches fewer paths.
fn covers(approved: &RouteTerm, new: &RouteTerm) -> bool {
    approved.method.eq_ignore_ascii_case(&new.method)
        && approved.path == new.path
        && (approved.encoded_slashes || !new.encoded_slashes)
        && (approved.auth == new.auth || new.auth == Auth::None)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::config::Config;
    use crate::plugin::Adapters;
    use crate::providers::Factory;
    use crate::providers::trust::Proposal;

    const WIDER: bool = true;
    const NO_WIDER: bool = false;

    /// Returns the terms of the config entry `base`, with the settings in `changes`.
    fn terms(base: &Value, changes: &Value) -> Vec<Term> {
        let folder = tempfile::tempdir().unwrap();
        let config = Arc::new(Config::bare(folder.path()));
        let factory = Factory { adapters: Adapters::new(config.paths.cache_dir.clone()), config };
        let mut entry = base.clone();
        entry.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let entry = serde_json::from_value(entry).unwrap();
        Proposal::new(&factory, "acme", &entry, None).unwrap().terms()
    }

    /// Checks each case, which has the approved changes to `base`, the new changes, and whether the
    /// new grant is wider.
    fn check(base: &Value, cases: &[(Value, Value, bool)]) {
        for (approved, new, expected) in cases {
            let found = is_wider(&terms(base, new), &terms(base, approved));
            assert_eq!(found, *expected, "{approved} -> {new}");
        }
    }

    #[test]
    fn an_api_is_wider_with_another_url_credential_or_setting() {
        let key = |variable| json!({"apiKeyEnv": variable});
        let key_command = |name| json!({"apiKeyCommand": ["pass", name]});
        let entra = |scope| json!({"auth": {"scheme": "entra", "scope": scope}});
        let in_header = json!({"apiKeyEnv": "A", "auth": {"scheme": "header", "name": "x-key"}});
        let cases = [
            (json!({}), json!({}), NO_WIDER),
            (json!({}), json!({"model": "other"}), NO_WIDER),
            (json!({}), json!({"auth": {"scheme": "none"}}), NO_WIDER),
            (json!({}), json!({"baseURL": "https://other.test/v1"}), WIDER),
            (json!({}), json!({"baseURL": "http://acme.test/v1"}), WIDER),
            (json!({}), json!({"baseURL": "https://acme.test/v1?tenant=b"}), WIDER),
            (json!({}), key("A"), WIDER),
            (key("A"), key("B"), WIDER),
            (key("A"), json!({}), NO_WIDER),
            (key("A"), in_header, WIDER),
            (key("A"), key_command("a"), WIDER),
            (key_command("a"), key_command("b"), WIDER),
            (json!({}), entra("a"), WIDER),
            (entra("a"), entra("b"), WIDER),
            (entra("a"), json!({}), NO_WIDER),
            (json!({}), json!({"maxTokens": 100}), WIDER),
            (json!({"maxTokens": 100}), json!({}), NO_WIDER),
        ];
        check(&json!({"baseURL": "https://acme.test/v1", "model": "m"}), &cases);
    }

    #[test]
    fn a_command_is_wider_with_any_new_part() {
        let cases = [
            (json!({}), json!({}), NO_WIDER),
            (json!({}), json!({"command": "other"}), WIDER),
            (json!({}), json!({"args": ["-q", "--yolo"]}), WIDER),
            (json!({"args": ["-q", "--safe"]}), json!({}), WIDER),
            (json!({}), json!({"env": {"TOKEN": "$TOKEN"}}), WIDER),
            (json!({}), json!({"writable": ["~/notes"]}), WIDER),
            (json!({"writable": ["~/notes"]}), json!({}), NO_WIDER),
            (json!({}), json!({"readable": ["~/notes"]}), WIDER),
            (json!({"readable": ["~/notes"]}), json!({"readable": ["~"]}), WIDER),
            (json!({"readable": ["~/notes"]}), json!({}), NO_WIDER),
        ];
        let base = json!({"type": "cli", "command": "acme", "args": ["-q"], "promptVia": "stdin"});
        check(&base, &cases);
    }

    #[test]
    fn a_route_is_wider_unless_an_approved_one_covers_it() {
        let route = |method: &str, path: &str, encoded_slashes, auth| {
            Term::Route(RouteTerm {
                method: method.into(),
                path: path.into(),
                encoded_slashes,
                auth,
            })
        };
        let approved =
            [route("POST", "/chat/*", true, Auth::Bearer), route("GET", "/*", false, Auth::None)];
        for (new, expected) in [
            (route("post", "/chat/*", true, Auth::Bearer), NO_WIDER),
            (route("POST", "/chat/*", false, Auth::Bearer), NO_WIDER),
            (route("POST", "/chat/*", true, Auth::None), NO_WIDER),
            (route("POST", "/chat/*", true, Auth::Google), WIDER),
            (route("DELETE", "/chat/*", true, Auth::Bearer), WIDER),
            (route("POST", "/*/*", true, Auth::Bearer), WIDER),
            (route("GET", "/*", true, Auth::None), WIDER),
            (route("GET", "/*", false, Auth::Bearer), WIDER),
        ] {
            assert_eq!(is_wider(std::slice::from_ref(&new), &approved), expected, "{new}");
        }
    }

    #[test]
    fn a_terms_wording_does_not_make_it_harmless() {
        assert!(is_wider(&[Term::Command(Term::NoKey.to_string())], &[Term::NoKey]));
    }
}
