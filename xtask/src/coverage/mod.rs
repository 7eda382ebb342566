//! `cargo xtask coverage`: which bound functions the safe crates call, and why not the others.

mod calls;
mod reasons;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use reasons::Group;
pub(crate) use reasons::matches;

use crate::bindings::Table;
use crate::libraries::{self, Library};
use crate::{Result, workspace_root};

const PAGE: &str = "docs/coverage.md";
const OTHER_VERSION: &str = "Another version of the same function is wrapped";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write nothing, and fail if the page would change
    #[arg(long)]
    check: bool,
}

/// One library's functions.
#[derive(Debug, Default, PartialEq)]
struct Tally<'a> {
    wrapped: usize,
    /// Reasons and their functions, in the order of the table of reasons.
    raw: Vec<(&'a str, Vec<&'a str>)>,
    unexplained: Vec<&'a str>,
}

pub(crate) fn run(args: &Args) -> Result {
    let mut summary = String::new();
    let mut sections = String::new();
    let mut unexplained = Vec::new();
    let mut npp = String::new();
    for library in libraries::named(&[])? {
        let table = Table::committed(library.name)?;
        let functions: Vec<&str> = table.functions().map(|it| it.name.as_str()).collect();
        // A crate that leaves nothing raw has no such file.
        let reasons = crate_folder(library.wrapper).join("raw.txt");
        let table = fs::read_to_string(reasons).unwrap_or_default();
        let groups = reasons::groups(&table, library.name);
        let called = called_by(library)?;
        let tally = tally(&functions, &called, &groups);
        if library.name == "npp" {
            npp = crate::npp::share(&functions, &called)?;
        }
        summary += &format!(
            "| {} | `{}` | {} | {} | {} |\n",
            library.facts.title,
            wrappers(library).join("`, `"),
            functions.len(),
            tally.wrapped,
            functions.len() - tally.wrapped
        );
        sections += &section(library, &tally);
        unexplained.extend(tally.unexplained.iter().map(|name| name.to_string()));
    }
    if !unexplained.is_empty() {
        return Err(format!(
            "wrap these functions, or give the reason in their crate's raw.txt: {}",
            unexplained.join(" ")
        )
        .into());
    }

    let page = include_str!("page.md")
        .replace("{summary}\n", &summary)
        .replace("{npp}", &npp)
        .replace("{sections}\n", &sections);
    let file = workspace_root().join(PAGE);
    let stale = format!("{PAGE} is out of date; run `cargo xtask coverage`");
    crate::refresh(&file, &page, args.check.then_some(stale))
}

fn crate_folder(name: &str) -> PathBuf {
    workspace_root().join("crates").join(name)
}

fn wrappers(library: Library) -> Vec<&'static str> {
    [&[library.wrapper], library.other_wrappers].concat()
}

/// The names that the library's safe crates use.
pub(crate) fn called_by(library: Library) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for wrapper in wrappers(library) {
        names.append(&mut calls::names_under(&crate_folder(wrapper).join("src"))?);
    }
    Ok(names)
}

fn tally<'a>(functions: &[&'a str], called: &BTreeSet<String>, groups: &[Group<'a>]) -> Tally<'a> {
    let (wrapped, raw): (Vec<&str>, Vec<&str>) =
        functions.iter().partition(|name| called.contains(**name));
    let mut tally = Tally {
        wrapped: wrapped.len(),
        ..Tally::default()
    };
    tally.raw.push((OTHER_VERSION, Vec::new()));
    tally
        .raw
        .extend(groups.iter().map(|group| (group.reason, Vec::new())));
    let wrapped: BTreeSet<_> = wrapped.into_iter().map(unversioned).collect();
    for name in raw {
        if wrapped.contains(unversioned(name)) {
            tally.raw[0].1.push(name);
        } else if let Some(index) = groups
            .iter()
            .position(|group| group.holds(unversioned(name)) || group.holds(stem(name)))
        {
            tally.raw[index + 1].1.push(name);
        } else {
            tally.unexplained.push(name);
        }
    }
    tally.raw.retain(|(_, names)| !names.is_empty());
    tally
}

/// A name without suffixes such as `_v2` and `_64`. A word such as `_preprocess` stays, since it
/// names another function.
fn unversioned(name: &str) -> &str {
    let is_version = |suffix: &str| {
        (suffix.strip_prefix('v').unwrap_or(suffix)).starts_with(|c: char| c.is_ascii_digit())
    };
    let mut ends = name.match_indices('_').map(|(end, _)| end);
    ends.find(|end| is_version(&name[end + 1..]))
        .map_or(name, |end| &name[..end])
}

/// A name without any suffix, by which a reason may cover all the steps of a routine.
fn stem(name: &str) -> &str {
    name.split('_').next().unwrap_or(name)
}

fn section(library: Library, tally: &Tally<'_>) -> String {
    if tally.raw.is_empty() {
        return String::new();
    }
    let mut text = format!(
        "## {}\n\n| Why it is raw | Count | Functions |\n|---|--:|---|\n",
        library.facts.title
    );
    for (reason, names) in &tally.raw {
        let mut listed: Vec<_> = names
            .iter()
            .map(|name| format!("`{}`", unversioned(name)))
            .collect();
        listed.sort();
        listed.dedup();
        if *reason == OTHER_VERSION && listed.len() > 40 {
            listed = vec![format!("such as `{}`", names[0])];
        }
        text += &format!("| {reason} | {} | {} |\n", names.len(), listed.join(" "));
    }
    text + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_wrapped_explained_or_reported() {
        let groups = reasons::groups(
            "[other]\nNo\n  *\n[lib]\n\nOld\n  cuTex*G?t cuLaunch\n",
            "lib",
        );
        let functions = [
            "cuCopy",
            "cuCopy_v2",
            "cuLaunch",
            "cuLaunchKernel",
            "cuTexRefGet_v2",
        ];
        let expected = Tally {
            wrapped: 1,
            raw: vec![
                (OTHER_VERSION, vec!["cuCopy"]),
                ("Old", vec!["cuLaunch", "cuTexRefGet_v2"]),
            ],
            unexplained: vec!["cuLaunchKernel"],
        };
        assert_eq!(
            tally(&functions, &["cuCopy_v2".into()].into(), &groups),
            expected
        );
    }
}
