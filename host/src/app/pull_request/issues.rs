//! The issues that a pull request says it closes, as material for the reviewers.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex_lite::Regex;

use crate::forge::{Forge, Issue, PullRequest};
use crate::limits::{self, KB};
use crate::text::{count, shorten};

const MOST_ISSUES: usize = 3;
const LONGEST_ISSUE: usize = 8 * KB;

/// `notes` gets whatever is left out.
pub async fn closed_by(
    request: &PullRequest,
    forge: &dyn Forge,
    notes: &mut Vec<String>,
) -> Option<String> {
    let (numbers, elsewhere) =
        references(&format!("{}\n{}", request.title, request.description), &request.url);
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
            Ok(Some(Issue { url, .. }))
                if references(&format!("Closes {url}"), &request.url).1 > 0 =>
            {
                notes.push(format!("The reviewers were not given issue {number}, which has moved to another repository"));
            }
            Ok(Some(Issue { title, text, .. })) => {
                // A key that is cut in two would no longer be masked.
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

/// The numbers of the issues that `text` closes in the repository of the request at `url`, and how
/// many it closes elsewhere.
fn references(text: &str, url: &str) -> (IndexSet<u64>, usize) {
    const REFERENCE: &str = r"(?:([\w./-]*)#|(https?://\S+?)(?:/-)?/issues/)(\d+)\b";
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let verb = r"(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)";
        let closing =
            format!(r"{verb}:? +(?:issues? +)?{REFERENCE}(?:(?:, *| +and +){REFERENCE})*");
        [r"(?s)<!--.*?-->", &closing, REFERENCE]
            .map(|it| Regex::new(it).expect("the pattern is a constant"))
    });
    let [hidden, closing, reference] = &*PATTERNS;
    let mut numbers = IndexSet::new();
    let mut elsewhere = 0;
    // A template's instructions stand in hidden comments.
    let visible = hidden.replace_all(text, "");
    for found in closing.find_iter(&visible).flat_map(|it| reference.captures_iter(it.as_str())) {
        let project = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
        let is_here = ["/pull/", "/pulls/", "/-/merge_requests/"].iter().any(|route| {
            let own = url.rsplit_once(route).map(|(own, _)| own.to_lowercase());
            own.is_some_and(|own| {
                format!("/{own}").ends_with(&format!("/{}", project.to_lowercase()))
            })
        });
        if project.is_empty() || is_here {
            numbers.extend(found[3].parse::<u64>());
        } else {
            elsewhere += 1;
        }
    }
    (numbers, elsewhere)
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
