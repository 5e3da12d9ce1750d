//! Fetches the issues that a pull request says it closes, so that the reviewers know what the
//! change is meant to do.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex_lite::Regex;

use crate::forge::{Forge, LinkedIssue, PullRequest};
use crate::limits::{self, KB};
use crate::text::{count, shorten};

const MOST_ISSUES: usize = 3;
const LONGEST_ISSUE: usize = 8 * KB;

/// Returns the text of the first few issues that `request` closes in its own repository, with
/// secrets masked. None if there is none. `notes` gets a sentence for whatever is left out or cut.
pub async fn closed_by(
    request: &PullRequest,
    forge: &dyn Forge,
    notes: &mut Vec<String>,
) -> Option<String> {
    let text = format!("{}\n{}", request.title, request.description);
    let (numbers, elsewhere) = references(&text, &request.url);
    // The token may read more than the request's readers can, and a finding could quote it.
    if elsewhere > 0 {
        notes.push(format!(
            "The reviewers were not given {} of another repository",
            count(elsewhere, "issue")
        ));
    }
    if numbers.len() > MOST_ISSUES {
        notes.push(format!(
            "The reviewers were given only the first {MOST_ISSUES} of the issues that this closes"
        ));
    }

    let mut texts = Vec::new();
    for number in numbers.into_iter().take(MOST_ISSUES) {
        match forge.issue(number).await {
            Ok(Some(LinkedIssue { url, .. })) if is_in_other_repository(&url, request) => {
                notes.push(format!("The reviewers were not given issue {number}, which has moved to another repository"));
            }
            Ok(Some(LinkedIssue { title, text, .. })) => {
                // Mask before cutting, since a key that is cut in two is no longer recognised.
                let whole =
                    brainstorm_project::admit::mask(&format!("Issue {number}: {title}\n\n{text}"));
                if whole.len() > LONGEST_ISSUE {
                    let limit = limits::size(LONGEST_ISSUE);
                    notes.push(format!(
                        "The reviewers were given only the first {limit} of issue {number}"
                    ));
                }
                texts.push(shorten(&whole, LONGEST_ISSUE).into_owned());
            }
            Ok(None) => notes.push(format!(
                "The reviewers were not given issue {number}, which is missing or confidential"
            )),
            Err(failure) => {
                notes.push(format!("The reviewers were not given issue {number}: {failure}"))
            }
        }
    }
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

/// Returns true if the issue at `issue_url` is not in the repository of `request`.
fn is_in_other_repository(issue_url: &str, request: &PullRequest) -> bool {
    let (_, elsewhere) = references(&format!("Closes {issue_url}"), &request.url);
    elsewhere > 0
}

/// Finds phrases such as "Closes #3" in `text`. Returns the numbers of the issues in the repository
/// of the pull request at `url`, and how many issues are in other repositories.
fn references(text: &str, url: &str) -> (IndexSet<u64>, usize) {
    // `#3`, `owner/name#3` or an issue's URL. Group 1 or 2 is the project, and group 3 the number.
    const REFERENCE: &str = r"(?:([\w./-]*)#|(https?://\S+?)(?:/-)?/issues/)(\d+)\b";
    static HTML_COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)<!--.*?-->"));
    static ONE_REFERENCE: LazyLock<Regex> = LazyLock::new(|| regex(REFERENCE));
    static CLOSING_PHRASE: LazyLock<Regex> = LazyLock::new(|| {
        let verb = r"(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)";
        regex(&format!(r"{verb}:? +(?:issues? +)?{REFERENCE}(?:(?:, *| +and +){REFERENCE})*"))
    });

    let mut numbers = IndexSet::new();
    let mut elsewhere = 0;
    // A pull request template's instructions are in HTML comments, and may hold examples.
    let visible = HTML_COMMENT.replace_all(text, "");
    for phrase in CLOSING_PHRASE.find_iter(&visible) {
        for found in ONE_REFERENCE.captures_iter(phrase.as_str()) {
            let project = found.get(1).or(found.get(2)).map_or("", |group| group.as_str());
            if project.is_empty() || is_project_of(project, url) {
                numbers.extend(found[3].parse::<u64>());
            } else {
                elsewhere += 1;
            }
        }
    }
    (numbers, elsewhere)
}

/// Returns true if `project`, which is a path such as `owner/name` or a URL, names the repository
/// of the pull request at `request_url`.
fn is_project_of(project: &str, request_url: &str) -> bool {
    let suffix = format!("/{}", project.to_lowercase());
    ["/pull/", "/pulls/", "/-/merge_requests/"].iter().any(|route| {
        let Some((repository_url, _)) = request_url.rsplit_once(route) else { return false };
        format!("/{}", repository_url.to_lowercase()).ends_with(&suffix)
    })
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_request_closes_in_its_own_repository_is_read() {
        for url in
            ["https://f.test/acme/shop/pull/7", "https://f.test/acme/shop/-/merge_requests/7"]
        {
            for (text, here, elsewhere) in [
                ("Closes #3.", &[3][..], 0),
                ("fixes: #3, #4 and Acme/shop#5", &[3, 4, 5], 0),
                ("Resolved https://f.test/acme/shop/-/issues/3\r\nFix #3", &[3], 0),
                ("Fixes https://f.test/acme/shop/issues/3", &[3], 0),
                ("Fixes acme/vault#3 and https://other.test/acme/shop/issues/4", &[], 2),
                ("See #3. Prefixes #4. Fixes #5a9fff", &[], 0),
                ("<!-- Write: Fixes #123\n-->", &[], 0),
            ] {
                let (numbers, others) = references(text, url);
                assert_eq!((&Vec::from_iter(numbers)[..], others), (here, elsewhere), "{text}");
            }
        }
    }
}
