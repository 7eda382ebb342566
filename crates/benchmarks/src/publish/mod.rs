//! From `results.json` to the documentation.

mod chart;
mod table;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use crate::{Result, record::Record};

const START: &str = "<!-- results -->";
const END: &str = "<!-- end of results -->";

/// The rows that were measured on one GPU or processor.
#[derive(Deserialize)]
struct Results {
    #[serde(alias = "gpu", alias = "cpu")]
    machine: String,
    rows: Vec<Record>,
}

/// Replaces the marked section of `page` by a chart and a table for each machine. The chart is
/// written beside the page, with the extension `svg`.
///
/// # Errors
/// If a file cannot be read or written, or the page lacks the two marks.
pub fn publish(results: &[PathBuf], page: &Path) -> Result {
    let mut machines = merge(results)?;
    for machine in &mut machines {
        // Whole programs lead, with their mean first.
        (machine.rows).sort_by_key(|row| (!row.id.starts_with("programs"), row.id != "programs"));
    }
    let text = read(page)?;
    let parts = text
        .split_once(START)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) =
        parts.ok_or_else(|| format!("{} needs the lines {START} and {END}", page.display()))?;

    let picture = page.with_extension("svg");
    let name = picture.file_name().unwrap_or_default().display();
    let tables: String = machines.iter().map(table::markdown).collect();
    let section = format!("![Our speed as a multiple of each peer's]({name})\n{tables}");
    crate::output::replace(&picture, &chart::svg(&machines))?;
    crate::output::replace(page, &format!("{before}{START}\n{section}{END}{after}"))
}

fn read(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// Whole rows are replaced, so that each ratio still comes from one run.
fn merge(files: &[PathBuf]) -> Result<Vec<Results>> {
    let mut machines: Vec<Results> = Vec::new();
    for file in files {
        let new: Results = serde_json::from_str(&read(file)?)
            .map_err(|error| format!("{} holds no results: {error}", file.display()))?;
        let Some(old) = machines.iter_mut().find(|old| old.machine == new.machine) else {
            machines.push(new);
            continue;
        };
        for row in new.rows {
            match old.rows.iter_mut().find(|old| old.id == row.id) {
                Some(old) => *old = row,
                None => old.rows.push(row),
            }
        }
    }
    Ok(machines)
}

/// Three significant digits.
fn ratio(value: f64) -> String {
    let decimals = match value {
        100.0.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}×")
}
