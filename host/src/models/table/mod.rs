//! The table of models: the rows that are built into the binary, and those that `models --update`
//! has stored.
//!
//! Where both have a model, the row that was checked later counts. Opening the table only finds
//! where each seller's rows are. A row is decoded when it is first asked for.
//!
//! This module must not know about providers or the user's settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, ensure};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::ModelRow;
use brainstorm_core::attribution::{ModelName, without_effort};

const BUILT_IN: &str = include_str!("../table.json");
/// The version of the file's format. Version 1 has no dates in its rows, and is read in the same
/// way.
const VERSION: u32 = 2;

/// Decoded rows, by seller and then by the model's id.
pub type Rows = BTreeMap<String, BTreeMap<String, ModelRow>>;

/// The built-in table merged with the stored one.
pub struct Table {
    /// The date of the rows that have none of their own. An update leaves it as it is.
    pub date: Date,
    /// The reason that the stored table is not in use, if it can't be read.
    pub problem: Option<String>,
    sellers: BTreeMap<&'static str, SellerSection>,
}

/// Undecoded JSON from one file, with that file's date. It holds either one row or all of a
/// seller's.
#[derive(Clone, Copy)]
struct RawPiece {
    text: &'static RawValue,
    date: Date,
}

/// One seller's part of the table.
#[derive(Default)]
struct SellerSection {
    /// The seller's rows in each file that has some, the built-in one first.
    pieces: Vec<RawPiece>,
    /// The seller's models, which are split out of `pieces` on first use.
    models: OnceLock<Vec<LazyModel>>,
}

/// One model of a seller, whose row is decoded on first use.
struct LazyModel {
    id: &'static str,
    /// The id without its date and other decorations, by which other spellings find it.
    stem: String,
    /// The model's row in each file that has one, the built-in one first.
    pieces: Vec<RawPiece>,
    decoded: OnceLock<Option<Box<ModelRow>>>,
}

/// A table's file, with each seller's rows left undecoded.
#[derive(Deserialize)]
struct TableFile<'a> {
    version: u32,
    date: &'a str,
    #[serde(borrow)]
    sellers: BTreeMap<&'a str, &'a RawValue>,
}

/// Returns today's date in UTC, by which prices change.
pub fn today() -> Date {
    TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date()
}

impl Table {
    /// Returns the path of the stored table.
    pub fn path(data_dir: &Path) -> PathBuf {
        data_dir.join("models.json")
    }

    /// Returns the table, with the stored rows in `data_dir` merged in. A process reads it only
    /// once, so that one run never mixes two sets of prices. If the stored file can't be read,
    /// `problem` says so and only the built-in rows apply.
    pub fn open(data_dir: &Path) -> &'static Self {
        static TABLE: OnceLock<Table> = OnceLock::new();
        TABLE.get_or_init(|| {
            let mut table = Self::built_in();
            let path = Self::path(data_dir);
            if !path.exists() {
                return table;
            }
            let text = std::fs::read_to_string(&path).map_err(anyhow::Error::from);
            if let Err(error) = text.and_then(|text| table.add(text.leak())) {
                table.problem = Some(format!("{} can't be read: {error:#}.", path.display()));
            }
            table
        })
    }

    /// Returns a table with only the rows that are built into the binary.
    fn built_in() -> Self {
        let mut table = Self { date: Date::MIN, problem: None, sellers: BTreeMap::new() };
        table.add(BUILT_IN).expect("the built-in table is valid");
        table
    }

    /// Adds all the rows of a file. Fails, and adds none, if the file is malformed or has a later
    /// version.
    fn add(&mut self, text: &'static str) -> anyhow::Result<()> {
        let TableFile { version, date, sellers } = serde_json::from_str(text)?;
        ensure!(
            (1..=VERSION).contains(&version),
            "it has version {version}, and this release reads up to {VERSION}"
        );
        let date = date.parse().context("its date is not valid")?;
        self.date = self.date.max(date);
        for (seller, text) in sellers {
            self.sellers.entry(seller).or_default().pieces.push(RawPiece { text, date });
        }
        Ok(())
    }

    /// Returns the ids of all the seller's models.
    pub fn ids(&self, seller: &str) -> impl Iterator<Item = &str> {
        self.models(seller).iter().map(|model| model.id)
    }

    /// Returns the seller's row with exactly this id, in any case.
    pub(super) fn get(&self, seller: &str, id: &str) -> Option<ModelRow> {
        self.models(seller).iter().find(|model| model.id.eq_ignore_ascii_case(id))?.row()
    }

    /// Returns the seller's row for `model`: the one with this id, or else that of the same model
    /// under another spelling, such as without an effort suffix or with `-latest`.
    pub(super) fn find(&self, seller: &str, model: &str) -> Option<ModelRow> {
        let model = priced_id(model);
        let latest = format!("{model}-latest");
        let spellings =
            [Some(model), without_effort(model), model.strip_suffix("-latest"), Some(&latest)];
        spellings.into_iter().flatten().find_map(|model| {
            self.get(seller, model)
                .or_else(|| self.closest_with_stem(seller, &ModelName::new(model)))
        })
    }

    /// Returns the best of the seller's rows that have the same stem as `name`, and so are the same
    /// model. Free variants are skipped.
    ///
    /// The same snapshot comes before the undated name, and that before another snapshot. Among
    /// equals, such as a cloud's regions, the dearest is the safe one for a cost cap.
    fn closest_with_stem(&self, seller: &str, name: &ModelName) -> Option<ModelRow> {
        let candidates = self
            .models(seller)
            .iter()
            .filter(|model| model.stem == name.stem && !model.id.ends_with(":free"));
        let ranked = candidates.filter_map(|model| {
            let snapshot = ModelName::new(model.id).snapshot;
            let row = model.row()?;
            let cents = row.facts.price.map(|price| ((price.input + price.output) * 100.0) as u64);
            let rank = (snapshot == name.snapshot, snapshot.is_none(), cents);
            Some((rank, row))
        });
        ranked.max_by_key(|(rank, _)| *rank).map(|(_, row)| row)
    }

    /// Decodes and returns every row of the table. Rows that can't be decoded are left out.
    pub(super) fn rows(&self) -> Rows {
        let rows_of = |seller: &str| {
            let models = self.models(seller).iter();
            models.filter_map(|model| Some((model.id.to_owned(), model.row()?))).collect()
        };
        self.sellers.keys().map(|seller| (seller.to_string(), rows_of(seller))).collect()
    }

    /// Returns the seller's models, sorted by id, or none for an unknown seller. The first call for
    /// a seller splits its JSON into models, but decodes no row.
    fn models(&self, seller: &str) -> &[LazyModel] {
        let Some(section) = self.sellers.get(seller) else { return &[] };
        section.models.get_or_init(|| {
            let mut by_id: BTreeMap<&str, Vec<RawPiece>> = BTreeMap::new();
            for &RawPiece { text, date } in &section.pieces {
                let rows: BTreeMap<&str, _> = serde_json::from_str(text.get()).unwrap_or_default();
                for (id, text) in rows {
                    by_id.entry(id).or_default().push(RawPiece { text, date });
                }
            }

            let to_model = |(id, pieces)| LazyModel {
                id,
                stem: ModelName::new(id).stem,
                pieces,
                decoded: OnceLock::new(),
            };
            by_id.into_iter().map(to_model).collect()
        })
    }
}

/// Returns the part of a model's name that decides its price. For most names that is all of it.
fn priced_id(model: &str) -> &str {
    // A fine-tuned model, `ft:BASE:OWNER::ID`, is priced as `ft:BASE`.
    if model.starts_with("ft:")
        && let Some((second_colon, _)) = model.match_indices(':').nth(1)
    {
        return &model[..second_colon];
    }
    // An ARN ends in the id, whose region has a price of its own.
    if model.starts_with("arn:")
        && let Some((_, id)) = model.rsplit_once('/')
    {
        return id;
    }
    model
}

impl LazyModel {
    /// Returns this model's row, which is decoded on the first call. Returns None if no file's JSON
    /// for it is valid.
    fn row(&self) -> Option<ModelRow> {
        self.decoded.get_or_init(|| self.decode().map(Box::new)).as_deref().cloned()
    }

    /// Decodes this model's row from each file that has one. If both do, the one that was checked
    /// later replaces the other, and the stored one wins a tie.
    fn decode(&self) -> Option<ModelRow> {
        self.pieces.iter().filter_map(RawPiece::row).reduce(|built_in, stored| {
            if stored.checked >= built_in.checked {
                stored.replacing(built_in)
            } else {
                built_in.replacing(stored)
            }
        })
    }
}

impl RawPiece {
    /// Decodes this JSON as one row, or returns None if it is invalid. A row without a date of its
    /// own gets the file's.
    fn row(&self) -> Option<ModelRow> {
        let mut row: ModelRow = serde_json::from_str(self.text.get()).ok()?;
        row.checked.get_or_insert_with(|| self.date.to_string());
        Some(row)
    }
}

/// Serializes `rows` as a table's file with this `date`. Each model is on a line of its own, so
/// that a change reads well as a diff.
pub fn text(rows: &Rows, date: Date) -> String {
    fn json(value: &impl Serialize) -> String {
        serde_json::to_string(value).expect("names and rows are JSON")
    }
    let section = |(seller, rows): (&String, &BTreeMap<String, ModelRow>)| {
        let lines: Vec<_> = rows.iter().map(|(id, row)| [json(id), json(row)].join(":")).collect();
        format!("{}:{{\n{}\n}}", json(seller), lines.join(",\n"))
    };
    let sellers = rows.iter().map(section).collect::<Vec<_>>().join(",\n");
    format!("{{\"version\":{VERSION},\"date\":\"{date}\",\"sellers\":{{\n{sellers}\n}}}}\n")
}

#[cfg(test)]
mod tests;
