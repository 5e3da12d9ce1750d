//! Uses the fixes that a review's findings suggest. `brainstorm fix` applies them to the working
//! tree, and `--format patch` prints them as a diff. No model is called.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::bail;
use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};
use brainstorm_core::parse::finding::Edit;
use brainstorm_project::{FixRefusal, Fixes};
use indexmap::IndexMap;

use super::change::repository;
use super::kept::ReviewChoice;
use crate::app::App;
use crate::cli::output;
use crate::config::Config;
use crate::results::{NextSteps, ReviewOrigin};
use crate::text::count;
use crate::wording::finding;

#[derive(clap::Args)]
pub struct Args {
    /// The findings' ids, or their first characters [default: ask about each fix]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Apply the fix of every finding that is still open
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    #[command(flatten)]
    which: ReviewChoice,
}

/// Starts an empty set of fixes to the working tree. Their paths start at the repository's top, or
/// at the current folder outside a repository, where a piped diff may have been reviewed.
fn new_fixes(config: &Config) -> anyhow::Result<Fixes> {
    Fixes::new(&repository(config).unwrap_or_else(|_| config.paths.cwd.clone()))
}

/// Returns the findings that still stand and have a fix.
fn fixable(result: &ReviewResult) -> Vec<&ReviewFinding> {
    result.findings.iter().filter(|finding| finding.stands() && !finding.fix.is_empty()).collect()
}

/// Runs `brainstorm fix`: applies the fixes of the findings in `ids`, or all with `--all`, or else
/// asks about each. The exit code is 1 if any fix was refused.
pub async fn run(Args { ids, all, which }: Args, app: &App) -> anyhow::Result<ExitCode> {
    let result = which.open(app).await?.result;
    // Keyed by the whole id, so that a finding that is named twice is fixed once.
    let mut named = IndexMap::new();
    for id in &ids {
        let finding = result.finding(id)?;
        named.insert(&finding.id, finding);
    }
    let asks_each = named.is_empty() && !all;
    let findings = if named.is_empty() { fixable(&result) } else { named.into_values().collect() };

    if findings.is_empty() {
        output::print("No finding in that review has a fix that can be applied.")?;
        return Ok(ExitCode::SUCCESS);
    }
    if asks_each && !(std::io::stdin().is_terminal() && output::stderr_is_terminal()) {
        for finding in findings {
            output::print(&describe_fix(finding, &finding.fix))?;
        }
        bail!("Nothing was applied, since there is no terminal to ask on. Give ids, or --all.");
    }

    let mut fixes = new_fixes(&app.config)?;
    let mut applied = 0;
    let mut refusals = Vec::new();
    for finding in findings {
        let id = &finding.id;
        if finding.fix.is_empty() {
            refusals.push(format!("{id} has no fix that can be applied. {}", finding.suggestion));
            continue;
        }
        match fixes.check(&finding.fix) {
            Err(FixRefusal::AlreadyApplied) => {
                output::print(&format!("The fix for {id} is already applied.\n"))?
            }
            Err(refusal) => refusals.push(format!("The fix for {id} was refused: {refusal}.")),
            Ok(placed) => {
                output::print(&describe_fix(finding, &placed))?;
                let is_wanted = !asks_each || output::confirm("Apply it?")?;
                if is_wanted && fixes.add(id, &finding.fix).is_ok() {
                    applied += 1;
                }
            }
        }
    }
    fixes.write()?;

    for refusal in &refusals {
        output::eprint(&format!("error: {}", refusal.trim_end()));
    }
    let origin = ReviewOrigin::Terminal { output: which.file().map(String::from), since: None };
    let next = NextSteps { result: &result, origin: &origin }.review_again();
    let number = if applied == 1 { count(1, "fix") } else { format!("{applied} fixes") };
    output::print(&format!("Applied {number}. {next}"))?;
    Ok(if refusals.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns a line with the finding's id, severity and title, followed by the `edits` of its fix.
fn describe_fix(finding: &ReviewFinding, edits: &[Edit]) -> String {
    let title = finding.title.replace('\n', " ");
    format!("{} ({}) {title}\n{}\n", finding.id, finding.severity, finding::edits(edits))
}

/// Prints all the fixes that fit the working tree as one diff, and names the others on stderr.
pub fn print_patch(result: &ReviewResult, config: &Config) -> anyhow::Result<()> {
    let mut fixes = new_fixes(config)?;
    for finding in fixable(result) {
        if let Err(refusal) = fixes.add(&finding.id, &finding.fix) {
            output::eprint(&format!(
                "warning: The patch lacks the fix for {}: {refusal}.",
                finding.id
            ));
        }
    }
    let patch = fixes.patch();
    if patch.is_empty() {
        output::eprint("There is no fix to put in a patch.");
    }
    Ok(output::print_patch(&patch, config)?)
}
