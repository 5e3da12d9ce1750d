//! `brainstorm fix`, and `--format patch`.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::bail;
use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};
use brainstorm_core::read::finding::Edit;
use brainstorm_project::{Fixes, Refusal};
use indexmap::IndexMap;

use super::change::repository;
use super::kept::Which;
use crate::app::App;
use crate::cli::output;
use crate::config::Config;
use crate::results::{NextSteps, ReviewOrigin};
use crate::text::count;
use crate::wording::finding;

#[derive(clap::Args)]
pub struct Args {
    /// Findings' ids, or their starts [default: ask about each fix]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Apply the fix of every finding that stands
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    #[command(flatten)]
    which: Which,
}

/// A fix's paths start at the top of the repository. A piped diff needs none.
fn fixes_here(config: &Config) -> anyhow::Result<Fixes> {
    Fixes::new(&repository(config).unwrap_or_else(|_| config.paths.cwd.clone()))
}

fn fixable(result: &ReviewResult) -> Vec<&ReviewFinding> {
    result.findings.iter().filter(|it| it.stands() && !it.fix.is_empty()).collect()
}

pub async fn run(Args { ids, all, which }: Args, app: &App) -> anyhow::Result<ExitCode> {
    let result = which.open(app).await?.result;
    let named = ids.iter().map(|id| result.finding(id).map(|finding| (&finding.id, finding)));
    let named: IndexMap<_, _> = named.collect::<anyhow::Result<_>>()?;
    let picks = named.is_empty() && !all;
    let findings = if named.is_empty() { fixable(&result) } else { named.into_values().collect() };
    if findings.is_empty() {
        output::print("No finding in that review has a fix that can be applied.")?;
        return Ok(ExitCode::SUCCESS);
    }
    if picks && !(std::io::stdin().is_terminal() && output::is_watched()) {
        for finding in findings {
            output::print(&shown(finding, &finding.fix))?;
        }
        bail!("Nothing was applied, since there is no terminal to ask on. Give ids, or --all.");
    }

    let mut fixes = fixes_here(&app.config)?;
    let mut applied = 0;
    let mut refusals = Vec::new();
    for finding in findings {
        let id = &finding.id;
        if finding.fix.is_empty() {
            refusals.push(format!("{id} has no fix that can be applied. {}", finding.suggestion));
            continue;
        }
        match fixes.check(&finding.fix) {
            Err(Refusal::AlreadyApplied) => {
                output::print(&format!("The fix for {id} is applied already.\n"))?
            }
            Err(refusal) => refusals.push(format!("The fix for {id} was refused: {refusal}.")),
            Ok(placed) => {
                output::print(&shown(finding, &placed))?;
                if !picks || output::confirm("Apply it?")? {
                    applied += usize::from(fixes.add(id, &finding.fix).is_ok());
                }
            }
        }
    }
    fixes.write()?;
    for refusal in &refusals {
        output::tell(&format!("error: {}", refusal.trim_end()));
    }
    let origin = ReviewOrigin::Terminal { output: which.file().map(String::from), since: None };
    let next = NextSteps { result: &result, origin: &origin }.review_again();
    let number = if applied == 1 { count(1, "fix") } else { format!("{applied} fixes") };
    output::print(&format!("Applied {number}. {next}"))?;
    Ok(if refusals.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn shown(it: &ReviewFinding, edits: &[Edit]) -> String {
    let title = it.title.replace('\n', " ");
    format!("{} ({}) {title}\n{}\n", it.id, it.severity, finding::edits(edits))
}

/// Prints all the fixes that fit the working tree as one diff, and names the others on stderr.
pub fn print_patch(result: &ReviewResult, config: &Config) -> anyhow::Result<()> {
    let mut fixes = fixes_here(config)?;
    for finding in fixable(result) {
        if let Err(refusal) = fixes.add(&finding.id, &finding.fix) {
            output::tell(&format!(
                "warning: The patch lacks the fix for {}: {refusal}.",
                finding.id
            ));
        }
    }
    let patch = fixes.patch();
    if patch.is_empty() {
        output::tell("There is no fix to put in a patch.");
    }
    Ok(output::print_patch(&patch, config)?)
}
