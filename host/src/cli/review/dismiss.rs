//! `brainstorm dismiss`, which records that a finding need not block, lists such dismissals, or
//! takes one back.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use brainstorm_core::flow::review::identity::{self, FaultId, IdKind};
use brainstorm_core::flow::review::{Dismissal, ReviewResult};
use brainstorm_core::parse::finding::Severity;
use brainstorm_project::admit;
use indexmap::IndexMap;
use serde_json::json;

use super::change::repository;
use super::kept::ReviewChoice;
use crate::app::App;
use crate::cli::output;
use crate::dismissals::{self, PATH, PersonalDismissals};
use crate::setup::json_file;
use crate::text::shorten;
use crate::wording::finding;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The id of a finding or of an unread file, from a review
    #[arg(required_unless_present_any = ["list", "undo"], value_name = "ID")]
    ids: Vec<String>,
    /// Why the finding need not block, for your team to read
    #[arg(long, short, allow_hyphen_values = true, required_unless_present_any = ["list", "undo"])]
    reason: Option<String>,
    /// Allow dismissing a critical finding
    #[arg(long)]
    critical: bool,
    /// Look the ids up in this saved run or file, so that their first characters are enough
    #[arg(long, value_name = "RUN_OR_FILE")]
    review: Option<String>,
    /// Accept an id that no saved review has, such as one from CI
    #[arg(long, conflicts_with = "review")]
    force: bool,
    /// List this project's dismissals, and your own
    #[arg(long, conflicts_with_all = ["ids", "reason", "undo"])]
    list: bool,
    /// Undo a dismissal
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with_all = ["ids", "reason"])]
    undo: Vec<String>,
}

/// The two places that hold dismissals: a file in the repository, which the team shares, and the
/// user's own records on this machine.
struct DismissalStores {
    /// The repository's top folder. It is None outside one, where a diff can still be reviewed.
    top: Option<PathBuf>,
    own: PersonalDismissals,
}

/// Runs `brainstorm dismiss`: lists the dismissals, takes some back, or by default adds some. Ids
/// are all checked before anything is changed, and a lock keeps out other commands meanwhile.
pub async fn run(args: Args, app: &App) -> anyhow::Result<ExitCode> {
    let paths = &app.config.paths;
    let stores = DismissalStores {
        top: repository(&app.config).ok(),
        own: PersonalDismissals::new(paths, &paths.cwd),
    };
    if args.list {
        output::print(&stores.list()?)?;
    } else if args.undo.is_empty() {
        let dismissals = requested_dismissals(&args, app).await?;
        let _lock = stores.own.lock()?;
        for dismissal in dismissals {
            output::print(&stores.add(&dismissal)?)?;
        }
    } else {
        let _lock = stores.own.lock()?;
        let ids = args.undo.iter().map(|typed| stores.find(typed));
        for id in ids.collect::<anyhow::Result<Vec<_>>>()? {
            output::print(&stores.remove(&id)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Makes a dismissal for each id in `args`, without recording any.
///
/// An id is looked up in the review of `--review`, or else in the saved reviews, where its start is
/// enough. With `--force`, or if reviews aren't saved, it is taken as typed. Fails if an id is
/// unknown, or is critical without `--critical`.
async fn requested_dismissals(args: &Args, app: &App) -> anyhow::Result<Vec<Dismissal>> {
    let reason = args.reason.as_deref().unwrap_or_default().trim();
    ensure!(!reason.is_empty(), "--reason is empty. Say why the finding need not block.");
    let mut named_review = None;
    if args.review.is_some() {
        named_review = Some(ReviewChoice { review: args.review.clone() }.open(app).await?.result);
    }
    let checks_history = !args.force && app.keeps_reviews(&app.config.paths.cwd);

    let mut dismissals = Vec::new();
    for typed in &args.ids {
        let typed = typed.trim().to_lowercase();
        let (id, about) = match &named_review {
            Some(result) => look_up(&typed, result)?,
            None if checks_history => look_up(&typed, &saved_review_with(&typed, app).await?)?,
            None => (typed, None),
        };
        identity::kind_of(&id)
            .context("That is not the whole id of a finding. Copy all of it from the report.")?;
        let is_critical = FaultId::parse(&id).is_some_and(|id| id.grade() == Severity::Critical);
        ensure!(
            args.critical || !is_critical,
            "Finding {id} is critical. To dismiss it, add --critical."
        );

        let reason = admit::masked_text(reason).to_string();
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

/// Returns a saved review of this project that has the id `typed`, or fails if none has.
async fn saved_review_with(typed: &str, app: &App) -> anyhow::Result<ReviewResult> {
    let found = app.review_with_id(typed).await?;
    found.with_context(|| {
        format!(
            "No saved review of this project has a finding `{}`, so nothing was dismissed. For an \
             id from a review elsewhere, add --force.",
            shorten(typed, 80)
        )
    })
}

/// Finds the unread file or the finding in `result` whose id starts with `typed`. Returns its whole
/// id and a description, which is the file's path, or the finding's place and title.
fn look_up(typed: &str, result: &ReviewResult) -> anyhow::Result<(String, Option<String>)> {
    let omissions = result.coverage.omissions.iter();
    let files = omissions.filter_map(|omission| Some((omission.id.as_ref()?, &omission.path)));
    let files = files.filter(|(id, _)| !typed.is_empty() && id.starts_with(typed));
    if let [(id, path)] = Vec::from_iter(files)[..] {
        return Ok((id.clone(), Some(path.clone())));
    }

    let found = result.finding(typed)?;
    let about = format!("{} {}", finding::place(found), shorten(&found.title, 200));
    Ok((found.id.clone(), Some(about.trim().to_owned())))
}

impl DismissalStores {
    /// Reads the dismissals in the repository's file. Outside a repository there are none.
    fn in_repository(&self) -> anyhow::Result<Vec<Dismissal>> {
        match &self.top {
            Some(top) => dismissals::on_disk(top, &mut Vec::new()),
            None => Ok(Vec::new()),
        }
    }

    /// Records `new` in the user's own store, and in the repository's file unless a dismissal there
    /// covers it already. Returns the message to print.
    fn add(&self, new: &Dismissal) -> anyhow::Result<String> {
        let existing = self.in_repository().context("Nothing was dismissed")?;
        let mut for_others = String::new();
        if let Some(top) = &self.top {
            let covers_new = |old: &Dismissal| old.id == new.id && (old.critical || !new.critical);
            if !existing.iter().any(covers_new) {
                json_file::append(&top.join(PATH), "dismissed", &json!(new))?;
            }
            for_others = format!(" For others, it counts once {PATH} is on the base branch.");
        }
        self.own.add(new)?;

        let id = &new.id;
        let done = match identity::kind_of(id) {
            Some(IdKind::Secret) => {
                format!("Accepted {id}. Your reviews ignore those values in that file.")
            }
            Some(IdKind::UnreadFile) => {
                format!("Accepted {id}. Your reviews ignore that file until it changes.")
            }
            Some(IdKind::Finding) | None => {
                format!("Dismissed {id}. It no longer blocks your own reviews.")
            }
        };
        Ok(format!("{done}{for_others} To undo this: brainstorm dismiss --undo {id}"))
    }

    /// Returns the dismissals of both stores by id, and prints any warnings from reading the user's
    /// own. Where both have an id, the repository's version is taken.
    fn all(&self) -> anyhow::Result<IndexMap<String, Dismissal>> {
        let mut all = IndexMap::new();
        let mut warnings = Vec::new();
        for dismissal in self.in_repository()?.into_iter().chain(self.own.all(&mut warnings)) {
            all.entry(dismissal.id.clone()).or_insert(dismissal);
        }
        for warning in warnings {
            output::eprint(&format!("warning: {warning}"));
        }
        Ok(all)
    }

    /// Returns the text for `--list`: each dismissal's id, where it is stored, its subject and
    /// reason.
    fn list(&self) -> anyhow::Result<String> {
        let mut lines = Vec::new();
        for Dismissal { id, reason, critical, about, local, .. } in self.all()?.into_values() {
            let place =
                if local { "only on this machine".to_owned() } else { format!("in {PATH}") };
            let critical = if critical { ", even if critical" } else { "" };
            lines.push(format!("{id} ({place}{critical})"));
            if let Some(about) = about {
                lines.push(format!("  {about}"));
            }
            lines.push(format!("  {reason}"));
        }

        if lines.is_empty() {
            return Ok("Nothing is dismissed in this project.".into());
        }
        Ok(lines.join("\n"))
    }

    /// Returns the id of the dismissal whose id is `typed`, or starts with it. Fails if there is
    /// none, or if several start with it.
    fn find(&self, typed: &str) -> anyhow::Result<String> {
        let typed = typed.trim().to_lowercase();
        let all = self.all()?;
        if all.contains_key(&typed) {
            return Ok(typed);
        }

        let matching: Vec<_> =
            all.keys().filter(|id| !typed.is_empty() && id.starts_with(&typed)).collect();
        match matching[..] {
            [id] => Ok(id.clone()),
            [] => bail!(
                "`{}` is not dismissed. `brainstorm dismiss --list` shows what is.",
                shorten(&typed, 80)
            ),
            _ => bail!("Several dismissals start with `{typed}`. Give more of the id."),
        }
    }

    /// Removes the dismissal `id` from each store that has it. Returns the message to print.
    fn remove(&self, id: &str) -> anyhow::Result<String> {
        let mut for_others = String::new();
        if let Some(top) = &self.top
            && self.in_repository()?.iter().any(|dismissal| dismissal.id == id)
        {
            json_file::remove_by_id(&top.join(PATH), "dismissed", id)?;
            for_others = format!(
                " If the base branch has it, it counts until your edit of {PATH} is there."
            );
        }
        if self.own.all(&mut Vec::new()).iter().any(|dismissal| dismissal.id == id) {
            self.own.remove(id)?;
        }
        Ok(format!("{id} is no longer dismissed.{for_others}"))
    }
}
