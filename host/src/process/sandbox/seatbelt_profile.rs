//! Writes the Seatbelt profile for a child's limits. This file calls nothing of macOS, so it is
//! tested on every Unix.

use std::path::PathBuf;

use super::Limits;

/// The start of every profile, which allows everything but writing. The two regexes let a CLI save
/// a refreshed token in the login keychain.
const START: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write*
  (literal "/dev/null" "/dev/zero" "/dev/dtracehelper" "/dev/stdout" "/dev/stderr")
  (subpath "/dev/fd")
  (regex #"^/Users/[^/]+/Library/Keychains/")
  (regex #"^/private/var/folders/[^/]+/[^/]+/C/mds(/|$)"))
"#;

/// Seatbelt's operation for reading a file or listing a folder. Metadata stays readable, since Node
/// looks at each folder on the way to a script.
const READ: &str = "file-read-data";

/// The paths in the home that every program may read: the keychain, its search list, and a file
/// that Core Foundation reads.
const NEEDED_IN_HOME: [&str; 3] =
    ["Library/Keychains", "Library/Preferences/com.apple.security.plist", ".CFUserTextEncoding"];

/// A Seatbelt profile, with the parameters to pass to `sandbox-exec` beside it.
pub struct Profile {
    pub text: String,
    /// Paths go in as parameters, so that none is read as part of the profile.
    pub parameters: Vec<(String, PathBuf)>,
}

impl Profile {
    /// Builds a profile that allows writes only to the writable folders, and reads in the home only
    /// of the granted paths. A later rule beats an earlier one, so the home is denied before its
    /// exceptions are allowed.
    pub fn new(limits: &Limits) -> Self {
        let mut profile = Self { text: START.to_owned(), parameters: Vec::new() };
        for folder in &limits.writable {
            profile.add_rule("allow", "file-write*", folder.clone());
        }
        // A daemon's home may be `/`, and no program could start with that denied.
        if limits.home.parent().is_none() {
            return profile;
        }
        profile.add_rule("deny", READ, limits.home.clone());
        let needed = NEEDED_IN_HOME.map(|name| limits.home.join(name));
        for path in needed.iter().chain(&limits.readable).chain(&limits.writable) {
            profile.add_rule("allow", READ, path.clone());
        }
        profile
    }

    /// Appends a rule that allows or denies `operation` on `path` and all below it. `action` is
    /// "allow" or "deny".
    fn add_rule(&mut self, action: &str, operation: &str, path: PathBuf) {
        let name = format!("P{}", self.parameters.len());
        self.text += &format!("({action} {operation} (subpath (param \"{name}\")))\n");
        self.parameters.push((name, path));
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Returns the rules after the fixed start, with each parameter's path in its place.
    fn rules(profile: &Profile) -> String {
        let mut text = profile.text.strip_prefix(START).unwrap().to_owned();
        for (name, path) in &profile.parameters {
            text = text.replace(&format!("(param \"{name}\")"), path.to_str().unwrap());
        }
        text
    }

    #[test]
    fn the_home_is_denied_apart_from_the_keychain_and_the_programs_own_folders() {
        let limits = Limits {
            home: "/Users/ann".into(),
            readable: ["/Users/ann/.nvm/v22/lib".into()].into(),
            writable: ["/Users/ann/.claude".into()].into(),
            ..Limits::default()
        };
        let expected = "\
            (allow file-write* (subpath /Users/ann/.claude))\n\
            (deny file-read-data (subpath /Users/ann))\n\
            (allow file-read-data (subpath /Users/ann/Library/Keychains))\n\
            (allow file-read-data (subpath /Users/ann/Library/Preferences/com.apple.security.plist))\n\
            (allow file-read-data (subpath /Users/ann/.CFUserTextEncoding))\n\
            (allow file-read-data (subpath /Users/ann/.nvm/v22/lib))\n\
            (allow file-read-data (subpath /Users/ann/.claude))\n";
        assert_eq!(rules(&Profile::new(&limits)), expected);
    }

    #[test]
    fn a_path_is_never_part_of_the_text() {
        let limits = Limits { home: "/Users/a\")(allow default)".into(), ..Limits::default() };
        assert!(!Profile::new(&limits).text.contains("/Users/a"));
    }

    #[test]
    fn a_home_at_the_root_is_not_denied() {
        let limits = Limits { home: "/".into(), ..Limits::default() };
        assert_eq!(rules(&Profile::new(&limits)), "");
    }
}
