//! Which changed files a rule file governs, by its place and its front matter.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::front_matter;
use super::places::{Kind, Place};
use super::unsent::Why;
use crate::admit::Selection;

type Files<'a> = BTreeSet<&'a str>;

/// The changed files that `text` governs, or why its tool would not apply it unasked.
pub fn governed<'a>(place: &Place<'a>, text: &str) -> Result<Files<'a>, Why> {
    let (front_matter, _) = front_matter::split(text);
    let values = |key| front_matter::values(front_matter, key);
    let required = |key| Some(values(key)).filter(|it| !it.is_empty()).ok_or(Why::OnRequest);
    let is_always = values("alwaysApply").iter().any(|it| it.eq_ignore_ascii_case("true"));
    match place.kind {
        Kind::ClaudeRule if !values("paths").is_empty() => matching(place, &values("paths")),
        Kind::CursorRule if !is_always => matching(place, &required("globs")?),
        Kind::CopilotRule => matching_at_any_depth(place, &required("applyTo")?),
        Kind::CursorStray => Err(Why::NotMdc),
        _ => Ok(place.files.clone()),
    }
}

fn matching_at_any_depth<'a>(place: &Place<'a>, patterns: &[String]) -> Result<Files<'a>, Why> {
    let named = Selection::new(&[], patterns).map_err(|_| Why::BadGlob)?;
    Ok(place.files.iter().copied().filter(|path| named.excludes(path)).collect())
}

/// Patterns are read as in `.gitignore`: the last that matches decides, and `!` turns it round.
fn matching<'a>(place: &Place<'a>, patterns: &[String]) -> Result<Files<'a>, Why> {
    let mut files = Files::new();
    for pattern in patterns {
        let negated = pattern.strip_prefix('!');
        let globs = compiled(negated.unwrap_or(pattern)).map_err(|_| Why::BadGlob)?;
        for &path in &place.files {
            // Teams write a nested rule's patterns from its folder, or from the top.
            let from_folder = path[place.folder.len()..].trim_start_matches('/');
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

/// A pattern without a slash holds at any depth, and one that names a folder holds below it.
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
            match GlobBuilder::new(&glob).literal_separator(true).empty_alternates(true).build() {
                Err(error) if crate::admit::is_bracketed_name(&error) => {}
                glob => _ = set.add(glob?),
            }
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
            let place = Place { path: String::new(), kind: Kind::CursorRule, folder, files };
            let files = governed(&place, &format!("---\nglobs: {patterns}\n---\n")).unwrap();
            assert_eq!(files.contains(path), is_governed, "{patterns} on {path}");
        }
    }
}
