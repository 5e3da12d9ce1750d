//! Extracts the lines of a lock file's diff that name a new host. A review skips lock files, but
//! these lines decide where code is fetched from, so they are sent.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::sync::LazyLock;

use brainstorm_core::change::hunks::{self, Line, Sign};
use regex::Regex;

use super::diffing::range;

/// How many lines are kept for each new host. A new lock file names its registry for every package,
/// and a few such lines say as much as all.
const LINES_FOR_A_HOST: usize = 20;
/// How many lines are kept above each one, since a package's name is a few lines above its URL.
const LINES_ABOVE: usize = 4;

/// Matches a URL, an scp-style git address or a Go module path, and captures the scheme and host.
static HOST: LazyLock<Regex> = LazyLock::new(|| {
    // Clients disagree on where a user's name ends, so all that stands before an `@` counts as
    // host.
    let url = r#"([a-z][a-z0-9+.-]*:)(?:\\?/){2}((?:[^/"'\n]*@)?[^/\\\s"',;#?)]+)"#;
    let scp = r"\b(git@)([a-z0-9.-]+):";
    let module = r"^()([a-z0-9-]+(?:\.[a-z0-9-]+)+)/\S+ v[0-9]";
    Regex::new(&format!("(?im){url}|{scp}|{module}")).expect("the pattern is a constant")
});

/// Returns each host in `text` in lower case, after its scheme, since a switch to plain HTTP is a
/// change of source too.
fn hosts(text: &str) -> impl Iterator<Item = String> {
    HOST.captures_iter(text).map(|found| {
        let (_, [scheme, host]) = found.extract();
        format!("{scheme}{host}").to_lowercase()
    })
}

/// Returns one file's `diff` cut down to the added lines that name a new host, with a few lines
/// around each. `old_text` is the file before the change. Returns None if no host is new.
pub fn excerpt(diff: &str, old_text: &str) -> Option<String> {
    let lines: Vec<_> = hunks::lines(diff).collect();
    let mut is_kept = vec![false; lines.len()];
    for index in with_new_host(&lines, old_text) {
        let end = (index + 2).min(lines.len());
        is_kept[index.saturating_sub(LINES_ABOVE)..end].fill(true);
    }
    let mut kept = Vec::new();
    for (line, is_kept) in lines.iter().zip(is_kept) {
        if is_kept {
            kept.push(line);
        }
    }
    if kept.is_empty() {
        return None;
    }

    // The file's header stays, and each run of adjacent lines becomes a hunk.
    let mut excerpt = diff[..diff.find("\n@@")? + 1].to_owned();
    for hunk in kept.chunk_by(|line, next| line.offset + line.raw.len() == next.offset) {
        let side = |without: Sign, number: fn(&Line) -> Option<u32>| {
            let on_side = hunk.iter().filter(|line| line.sign != without);
            let start =
                on_side.clone().next().and_then(|line| number(line)).unwrap_or(1).saturating_sub(1);
            range(&(start..start.saturating_add(on_side.count() as u32)))
        };
        let old = side(Sign::Added, |line| line.old);
        let new = side(Sign::Removed, |line| line.new);
        _ = writeln!(excerpt, "@@ -{old} +{new} @@");
        excerpt.extend(hunk.iter().flat_map(|line| [line.raw.trim_end_matches('\n'), "\n"]));
    }
    Some(excerpt)
}

/// Returns the indexes of the added lines that name a new host, up to [`LINES_FOR_A_HOST`] for each
/// host. If the lines that an added line replaces name hosts, any other host is new. Otherwise a
/// host is new if the old file never names it.
fn with_new_host(lines: &[Line], old_text: &str) -> Vec<usize> {
    let unchanged = lines.iter().filter(|line| line.sign != Sign::Added);
    let known: HashSet<_> =
        hosts(old_text).chain(unchanged.flat_map(|line| hosts(line.code))).collect();
    let mut replaced = HashSet::new();
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut indexes = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        match line.sign {
            Sign::Context => replaced.clear(),
            Sign::Removed => replaced.extend(hosts(line.code)),
            Sign::Added => {
                let before = if replaced.is_empty() { &known } else { &replaced };
                for host in hosts(line.code).filter(|host| !before.contains(host)) {
                    let count = counts.entry(host).or_default();
                    *count += 1;
                    if *count <= LINES_FOR_A_HOST {
                        indexes.push(index);
                    }
                }
            }
        }
    }
    indexes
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
            Vec::from_iter(named.filter_map(|line| line.new)),
            Vec::from_iter((1..=20).map(|n| n * 11))
        );
    }
}
