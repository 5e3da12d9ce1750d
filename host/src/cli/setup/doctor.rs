//! `brainstorm doctor`, which prints the checks of `setup::doctor` as text or JSON.

use std::process::ExitCode;

use serde_json::json;

use crate::cli::output::print;
use crate::cli::toolsets_on_stdio;
use crate::providers::Registry;
use crate::setup::doctor::{self, Check, CheckStatus};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Also ask each provider for its list of models, which tests its key and costs nothing
    #[arg(long)]
    live: bool,
    #[arg(long, value_enum, default_value_t)]
    format: DoctorFormat,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum DoctorFormat {
    #[default]
    #[value(alias = "markdown")]
    Text,
    Json,
}

/// Runs all the checks and prints them. The exit code is 1 if any failed, and 0 for mere warnings.
pub async fn run(args: &Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let checks = doctor::examine(registry, args.live, toolsets_on_stdio).await;
    let worst = checks.iter().map(|check| check.status).max().unwrap_or(CheckStatus::Ok);
    print(&match args.format {
        DoctorFormat::Text => as_text(&checks, args.live),
        DoctorFormat::Json => format!("{:#}", json!({"status": worst, "checks": checks})),
    })?;
    Ok(if worst == CheckStatus::Failure { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Formats each check as a line, with its fix below it, and ends with the numbers of failures and
/// warnings. `was_live` says whether keys were tried.
fn as_text(checks: &[Check], was_live: bool) -> String {
    let mut lines = Vec::new();
    for Check { area, name, status, message, fix } in checks {
        let mark = match status {
            CheckStatus::Ok => "ok",
            CheckStatus::Warning => "warn",
            CheckStatus::Failure => "FAIL",
        };
        lines.push(format!("{mark:<5} {area} {name}: {message}"));
        if let Some(fix) = fix {
            lines.push(format!("      Fix: {fix}"));
        }
    }

    let number_with = |status| checks.iter().filter(|check| check.status == status).count();
    let failures = count(number_with(CheckStatus::Failure), "failure");
    let warnings = count(number_with(CheckStatus::Warning), "warning");
    let more = if was_live { "" } else { " Keys were not tested. Add `--live` to test them." };
    lines.extend([String::new(), format!("{failures}, {warnings}.{more}")]);

    // A provider's words must not draw on the terminal, or pass for a line of ours.
    let plain: Vec<_> = lines.iter().map(|line| line.replace(char::is_control, " ")).collect();
    plain.join("\n")
}
