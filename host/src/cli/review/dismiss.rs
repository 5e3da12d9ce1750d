//! `brainstorm dismiss`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use brainstorm_core::flow::review::identity::{self, FaultId, IdKind};
use brainstorm_core::flow::review::{Dismissal, ReviewResult};
use brainstorm_core::read::finding::Severity;
use brainstorm_project::admit;
use indexmap::IndexMap;
use serde_json::json;

use super::change::repository;
use super::kept::Which;
use crate::app::App;
use crate::cli::output;
use crate::dismissals::{self, Own, PATH};
use crate::setup::json_file;
use crate::text::shorten;
use crate::wording::finding;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The id of a finding or of an unread file, from a review
    #[arg(required_unless_present_any = ["list", "undo"], value_name = "ID")]
    ids: Vec<String>,
    /// Why it need not block, for the team to read
    #[arg(long, short, allow_hyphen_values = true, required_unless_present_any = ["list", "undo"])]
    reason: Option<String>,
    /// Cover it even if it is critical
    #[arg(long)]
    critical: bool,
    /// Look the ids up in this saved run or file, so that their starts are enough
    #[arg(long, value_name = "RUN_OR_FILE")]
    review: Option<String>,
    /// Take an id that no saved review has, such as one from CI
    #[arg(long, conflicts_with = "review")]
    force: bool,
    /// List this project's dismissals, and your own
    #[arg(long, conflicts_with_all = ["ids", "reason", "undo"])]
    list: bool,
    /// Take a dismissal back
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with_all = ["ids", "reason"])]
    undo: Vec<String>,
}

/// Both places that hold dismissals. A diff can be reviewed outside any repository.
struct Places {
    top: Option<PathBuf>,
    own: Own,
}

pub async fn run(args: Args, app: &App) -> anyhow::Result<ExitCode> {
    let paths = &app.config.paths;
    let places = Places { top: repository(&app.config).ok(), own: Own::new(paths, &paths.cwd) };
    if args.list {
        output::print(&places.list()?)?;
    } else if args.undo.is_empty() {
        let dismissals = wanted(&args, app).await?;
        let _lock = places.own.lock()?;
        for dismissal in dismissals {
            output::print(&places.add(&dismissal)?)?;
        }
    } else {
        let _lock = places.own.lock()?;
        let ids = args.undo.iter().map(|typed| places.find(typed));
        for id in ids.collect::<anyhow::Result<Vec<_>>>()? {
            output::print(&places.remove(&id)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// All of them are checked before any is recorded.
async fn wanted(args: &Args, app: &App) -> anyhow::Result<Vec<Dismissal>> {
    let reason = args.reason.as_deref().unwrap_or_default().trim();
    ensure!(!reason.is_empty(), "--reason is empty. Say why it need not block.");
    let mut named = None;
    if args.review.is_some() {
        named = Some(Which { review: args.review.clone() }.open(app).await?.result);
    }
    let checks_history = !args.force && app.keeps_reviews(&app.config.paths.cwd);
    let mut dismissals = Vec::new();
    for typed in &args.ids {
        let typed = typed.trim().to_lowercase();
        let (id, about) = match &named {
            Some(result) => look_up(&typed, result)?,
            None if checks_history => look_up(&typed, &in_history(&typed, app).await?)?,
            None => (typed, None),
        };
        identity::kind_of(&id)
            .context("That is no finding's id. Give it whole, as the review shows it.")?;
        let is_critical = FaultId::parse(&id).is_some_and(|id| id.grade() == Severity::Critical);
        ensure!(
            args.critical || !is_critical,
            "Finding {id} is critical. To dismiss it, add --critical."
        );
        let reason = admit::words(reason).to_string();
        dismissals.push(Dismissal {
            id,
            reason,
            critical: args.critical,
            about,
            ..Dismissal::default()
        });
    }
    Ok(dismissals)
}

async fn in_history(typed: &str, app: &App) -> anyhow::Result<ReviewResult> {
    let found = app.review_with_id(typed).await?;
    found.with_context(|| {
        format!(
            "No saved review of this project has a finding `{}`, so nothing was dismissed. For an \
             id from a review elsewhere, add --force.",
            shorten(typed, 80)
        )
    })
}

/// The whole id, and what it names.
fn look_up(typed: &str, result: &ReviewResult) -> anyhow::Result<(String, Option<String>)> {
    let files = result.coverage.omissions.iter().filter_map(|it| Some((it.id.as_ref()?, &it.path)));
    let files = files.filter(|(id, _)| !typed.is_empty() && id.starts_with(typed));
    if let [(id, path)] = Vec::from_iter(files)[..] {
        return Ok((id.clone(), Some(path.clone())));
    }
    let found = result.finding(typed)?;
    let about = format!("{} {}", finding::place(found), shorten(&found.title, 200));
    Ok((found.id.clone(), Some(about.trim().to_owned())))
}

impl Places {
    fn of_project(&self) -> anyhow::Result<Vec<Dismissal>> {
        let read = |top: &Path| dismissals::on_disk(top, &mut Vec::new());
        self.top.as_deref().map_or(Ok(Vec::new()), read)
    }

    /// Returns what to tell the user.
    fn add(&self, new: &Dismissal) -> anyhow::Result<String> {
        let old = self.of_project().context("Nothing was dismissed")?;
        let mut for_others = String::new();
        if let Some(top) = &self.top {
            if !old.iter().any(|it| it.id == new.id && (it.critical || !new.critical)) {
                json_file::append(&top.join(PATH), "dismissed", &json!(new))?;
            }
            for_others = format!(" For others, it counts once {PATH} is on the base branch.");
        }
        self.own.add(new)?;
        let id = &new.id;
        let done = match identity::kind_of(id) {
            Some(IdKind::Secret) => {
                format!("Accepted {id}. Your reviews pass over those values in that file.")
            }
            Some(IdKind::UnreadFile) => {
                format!("Accepted {id}. Your reviews pass over that file until it changes.")
            }
            Some(IdKind::Finding) | None => {
                format!("Dismissed {id}. It no longer blocks your own reviews.")
            }
        };
        Ok(format!("{done}{for_others} To take it back: brainstorm dismiss --undo {id}"))
    }

    /// Each id once. The project's version of a dismissal comes before the user's own.
    fn all(&self) -> anyhow::Result<IndexMap<String, Dismissal>> {
        let mut all = IndexMap::new();
        let mut warnings = Vec::new();
        for dismissal in self.of_project()?.into_iter().chain(self.own.all(&mut warnings)) {
            all.entry(dismissal.id.clone()).or_insert(dismissal);
        }
        for warning in warnings {
            output::tell(&format!("warning: {warning}"));
        }
        Ok(all)
    }

    fn list(&self) -> anyhow::Result<String> {
        let entry = |Dismissal { id, reason, critical, about, local, .. }: Dismissal| {
            let place =
                if local { "only on this machine".to_owned() } else { format!("in {PATH}") };
            let critical = if critical { ", even if critical" } else { "" };
            let lines = [Some(format!("{id} ({place}{critical})")), about, Some(reason)];
            Vec::from_iter(lines.into_iter().flatten()).join("\n  ")
        };
        let entries = Vec::from_iter(self.all()?.into_values().map(entry));
        Ok(if entries.is_empty() {
            "Nothing is dismissed in this project.".into()
        } else {
            entries.join("\n")
        })
    }

    /// The id of the one dismissal that is `typed`, or starts with it.
    fn find(&self, typed: &str) -> anyhow::Result<String> {
        let typed = typed.trim().to_lowercase();
        let all = self.all()?;
        match Vec::from_iter(all.keys().filter(|id| !typed.is_empty() && id.starts_with(&typed)))[..]
        {
            _ if all.contains_key(&typed) => Ok(typed),
            [id] => Ok(id.clone()),
            [] => bail!(
                "`{}` is not dismissed. `brainstorm dismiss --list` shows what is.",
                shorten(&typed, 80)
            ),
            _ => bail!("Several dismissals start with `{typed}`. Give more of the id."),
        }
    }

    /// Returns what to tell the user.
    fn remove(&self, id: &str) -> anyhow::Result<String> {
        let mut for_others = String::new();
        if let Some(top) = &self.top
            && self.of_project()?.iter().any(|it| it.id == id)
        {
            json_file::remove_by_id(&top.join(PATH), "dismissed", id)?;
            for_others = format!(
                " If the base branch has it, it counts until your edit of {PATH} is there."
            );
        }
        if self.own.all(&mut Vec::new()).iter().any(|it| it.id == id) {
            self.own.remove(id)?;
        }
        Ok(format!("{id} is no longer dismissed.{for_others}"))
    }
}
