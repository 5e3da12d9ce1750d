//! The lines of a lock file that name a new host. They decide where code is fetched from, so they
//! are read though the rest of the file is not.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::sync::LazyLock;

use brainstorm_core::change::hunks::{self, Line, Sign};
use regex::Regex;

use super::diffing::range;

/// A new lock file names its registry for every package, and a few such lines say as much as all.
const LINES_FOR_A_HOST: usize = 20;
/// A package's name stands a few lines above its address.
const LINES_ABOVE: usize = 4;

/// An address with a scheme, one in scp's form, or a Go module's path.
static HOST: LazyLock<Regex> = LazyLock::new(|| {
    // Clients disagree on where a user's name ends, so all that stands before an `@` counts as host.
    let url = r#"([a-z][a-z0-9+.-]*:)(?:\\?/){2}((?:[^/"'\n]*@)?[^/\\\s"',;#?)]+)"#;
    let scp = r"\b(git@)([a-z0-9.-]+):";
    let module = r"^()([a-z0-9-]+(?:\.[a-z0-9-]+)+)/\S+ v[0-9]";
    Regex::new(&format!("(?im){url}|{scp}|{module}")).expect("the pattern is a constant")
});

/// Each host with its scheme, since moving to plain HTTP is a move too.
fn hosts(text: &str) -> impl Iterator<Item = String> {
    HOST.captures_iter(text).map(|found| {
        let (_, [scheme, host]) = found.extract();
        format!("{scheme}{host}").to_lowercase()
    })
}

/// `diff` with only the lines that name a new host, and those around them. None if there are none.
pub fn excerpt(diff: &str, old_text: &str) -> Option<String> {
    let lines: Vec<_> = hunks::lines(diff).collect();
    let mut is_kept = vec![false; lines.len()];
    for place in with_new_host(&lines, old_text) {
        let end = (place + 2).min(lines.len());
        is_kept[place.saturating_sub(LINES_ABOVE)..end].fill(true);
    }
    let kept: Vec<_> =
        lines.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept).map(|it| it.0).collect();
    if kept.is_empty() {
        return None;
    }
    let mut excerpt = diff[..diff.find("\n@@")? + 1].to_owned();
    for hunk in kept.chunk_by(|line, next| line.offset + line.raw.len() == next.offset) {
        let side = |without: Sign, number: fn(&Line) -> Option<u32>| {
            let own = hunk.iter().filter(|line| line.sign != without);
            let start =
                own.clone().next().and_then(|line| number(line)).unwrap_or(1).saturating_sub(1);
            range(&(start..start.saturating_add(own.count() as u32)))
        };
        let (old, new) = (side(Sign::Added, |it| it.old), side(Sign::Removed, |it| it.new));
        _ = writeln!(excerpt, "@@ -{old} +{new} @@");
        excerpt.extend(hunk.iter().flat_map(|line| [line.raw.trim_end_matches('\n'), "\n"]));
    }
    Some(excerpt)
}

/// The places of the added lines whose host is new to the file, or to the lines that they replace.
fn with_new_host(lines: &[Line], old_text: &str) -> Vec<usize> {
    let unchanged = lines.iter().filter(|line| line.sign != Sign::Added);
    let known: HashSet<_> =
        hosts(old_text).chain(unchanged.flat_map(|it| hosts(it.code))).collect();
    let mut replaced = HashSet::new();
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut places = Vec::new();
    for (place, line) in lines.iter().enumerate() {
        match line.sign {
            Sign::Context => replaced.clear(),
            Sign::Removed => replaced.extend(hosts(line.code)),
            Sign::Added => {
                let before = if replaced.is_empty() { &known } else { &replaced };
                for host in hosts(line.code).filter(|host| !before.contains(host)) {
                    let count = counts.entry(host).or_default();
                    *count += 1;
                    if *count <= LINES_FOR_A_HOST {
                        places.push(place);
                    }
                }
            }
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_read_if_its_host_is_new_to_the_file_or_to_its_package() {
        let old = "resolved https://packages.example/a.tgz\nfunding https://forge.example/a\n";
        for (lines, is_read) in [
            (
                "-resolved https://packages.example/a-1.tgz\n+resolved https://packages.example/a-2.tgz\n",
                false,
            ),
            ("+resolved https://packages.example/b.tgz\n", false),
            ("+version = \"1.2.3\"\n+name = \"@scope/a@1.0\"\n", false),
            ("-resolved https://gone.example/a.tgz\n", false),
            ("+resolved https://other.example/b.tgz\n", true),
            ("+resolved http://packages.example/b.tgz\n", true),
            ("+resolved https://packages.example@other.example/b.tgz\n", true),
            ("+resolved https://other.example?@packages.example/b.tgz\n", true),
            ("+resolved https://other.example#@packages.example/b.tgz\n", true),
            ("+resolved https://other.example\\@packages.example/b.tgz\n", true),
            ("+resolved https://packages.example\\u003ax@other.example/b.tgz\n", true),
            ("+resolved https://packages.example.other.example/b.tgz\n", true),
            ("+\"url\": \"https:\\/\\/other.example\\/b.zip\"\n", true),
            ("+remote: git@other.example:b.git\n", true),
            ("+other.example/b v1.0.0 h1:abc=\n", true),
            (
                "-resolved https://packages.example/a.tgz\n+resolved https://forge.example/a.tgz\n",
                true,
            ),
        ] {
            let diff = format!("--- a/x.lock\n+++ b/x.lock\n@@ -1 +1 @@\n{lines}");
            assert_eq!(excerpt(&diff, old).is_some(), is_read, "{lines}");
        }
    }

    #[test]
    fn the_excerpt_keeps_the_lines_numbers_and_a_few_lines_for_each_host() {
        let filler = "+filler\n".repeat(10);
        let lines = format!("{filler}+url https://new.example/\n").repeat(100);
        let diff = format!("--- /dev/null\n+++ b/x.lock\n@@ -0,0 +1,1100 @@\n{lines}");
        let excerpt = excerpt(&diff, "").unwrap();
        let named = hunks::lines(&excerpt).filter(|line| line.code.starts_with("url"));
        assert_eq!(
            Vec::from_iter(named.filter_map(|it| it.new)),
            Vec::from_iter((1..=20).map(|n| n * 11))
        );
    }
}
