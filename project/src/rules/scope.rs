//! Decides which changed files a rule file governs, by its location and its front matter.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::front_matter;
use super::places::{RuleKind, RuleLocation};
use super::unsent::UnsentReason;
use crate::admit::Selection;

type Files<'a> = BTreeSet<&'a str>;

/// Returns the changed files that the rule file with this `text` governs, which may be none. Fails
/// if its own tool would not apply it automatically, or it has an invalid glob.
pub fn governed<'a>(location: &RuleLocation<'a>, text: &str) -> Result<Files<'a>, UnsentReason> {
    let (front_matter, _) = front_matter::split(text);
    let values = |key| front_matter::values(front_matter, key);
    let required =
        |key| Some(values(key)).filter(|values| !values.is_empty()).ok_or(UnsentReason::OnRequest);
    let is_always = values("alwaysApply").iter().any(|value| value.eq_ignore_ascii_case("true"));
    match location.kind {
        RuleKind::ClaudeRule if !values("paths").is_empty() => matching(location, &values("paths")),
        RuleKind::CursorRule if !is_always => matching(location, &required("globs")?),
        RuleKind::CopilotRule => matching_at_any_depth(location, &required("applyTo")?),
        RuleKind::CursorStray => Err(UnsentReason::NotMdc),
        _ => Ok(location.files.clone()),
    }
}

/// Returns the location's changed files that match one of Copilot's `patterns`. Those match at any
/// depth, as exclusions do, so the same matcher is used.
fn matching_at_any_depth<'a>(
    location: &RuleLocation<'a>,
    patterns: &[String],
) -> Result<Files<'a>, UnsentReason> {
    let named = Selection::new(&[], patterns).map_err(|_| UnsentReason::BadGlob)?;
    Ok(location.files.iter().copied().filter(|path| named.excludes(path)).collect())
}

/// Returns the location's changed files that `patterns` select. As in `.gitignore`, the last
/// pattern that matches decides, and `!` negates it.
fn matching<'a>(
    location: &RuleLocation<'a>,
    patterns: &[String],
) -> Result<Files<'a>, UnsentReason> {
    let mut files = Files::new();
    for pattern in patterns {
        let negated = pattern.strip_prefix('!');
        let globs = compiled(negated.unwrap_or(pattern)).map_err(|_| UnsentReason::BadGlob)?;
        for &path in &location.files {
            // Teams write a nested rule's patterns from its folder, or from the top.
            let from_folder = path[location.folder.len()..].trim_start_matches('/');
            if !globs.is_match(from_folder) && !globs.is_match(path) {
                continue;
            }
            if negated.is_some() {
                files.remove(path);
            } else {
                files.insert(path);
            }
        }
    }
    Ok(files)
}

/// Compiles one pattern. Without a slash it matches at any depth, and if it names a folder it
/// matches everything below.
fn compiled(pattern: &str) -> Result<GlobSet, globset::Error> {
    let pattern = pattern.trim_end_matches('/').replace(", ", ",");
    let lead = if pattern.contains('/') { "" } else { "**/" };
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    // Real names hold brackets too, as in `app/[id]/**`.
    let literal_brackets = pattern.replace('[', "[[]");
    let mut set = GlobSetBuilder::new();
    for spelling in [pattern, &literal_brackets] {
        for end in ["", "/**"] {
            let glob = format!("{lead}{spelling}{end}");
            let glob =
                GlobBuilder::new(&glob).literal_separator(true).empty_alternates(true).build();
            if glob.as_ref().is_err_and(crate::admit::is_bracketed_name) {
                continue;
            }
            set.add(glob?);
        }
    }
    set.build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_read_as_in_gitignore_with_braces() {
        for (folder, patterns, path, is_governed) in [
            ("", "*.ts", "web/src/a.ts", true),
            ("", "*.{ts, tsx}", "a.tsx", true),
            ("", "app/[user-id]/**", "app/[user-id]/page.tsx", true),
            ("", "src/*.ts", "src/deep/a.ts", false),
            ("", "src/**/*.ts", "src/a.ts", true),
            ("", "src/**", "web/src/a.ts", false),
            ("", "./src/", "src/deep/a.ts", true),
            ("", "/a.ts", "src/a.ts", false),
            ("", "{src,lib}/**/*.{ts,js}", "lib/a.js", true),
            ("", "app/[id]/**", "app/[id]/page.tsx", true),
            ("", "**/*.ts, !**/*.test.ts", "a.test.ts", false),
            ("web", "src/**", "web/src/a.ts", true),
            ("web", "web/src/**", "web/src/a.ts", true),
        ] {
            let files = Files::from([path]);
            let location =
                RuleLocation { path: String::new(), kind: RuleKind::CursorRule, folder, files };
            let files = governed(&location, &format!("---\nglobs: {patterns}\n---\n")).unwrap();
            assert_eq!(files.contains(path), is_governed, "{patterns} on {path}");
        }
    }
}
