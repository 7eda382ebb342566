//! `cargo xtask bindgen`: headers -> bindgen -> compact tables, merged into the committed ones.

mod exports;
mod table;
#[cfg(test)]
mod tests;
mod translate;

use std::fs;
use std::path::{Path, PathBuf};

use cuda_sys::facts::Origin;
pub(crate) use exports::{Exports, unversioned};
pub(crate) use table::{Item, Kind, Table, is_separator};
pub(crate) use translate::read_with_hidden;

use crate::libraries::{self, Recipe, SHARED_TYPES};
use crate::toolkit::{Release, Toolkit};
use crate::{Result, workspace_root};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The libraries, by their features [default: all]
    libraries: Vec<String>,
    /// Write nothing, and fail if the committed bindings would change; this reads only headers
    #[arg(long)]
    check: bool,
    /// Take the headers and libraries of this toolkit instead of the pinned one
    #[arg(long, value_name = "DIR")]
    toolkit: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result {
    let mut shared = Table::committed("shared")?;
    let mut files = Vec::new();
    for library in libraries::named(&args.libraries)? {
        if args.check && args.libraries.is_empty() && library.is_large {
            let name = library.name;
            eprintln!("skipped {name}, whose wheel is large: name it to check it");
            continue;
        }
        let (root, include) = match &args.toolkit {
            Some(root) => (root.clone(), vec![root.join("include")]),
            None => {
                let toolkit = Toolkit::open(Release::PINNED)?;
                if !args.check {
                    toolkit.install(&[library.facts.component])?;
                }
                (toolkit.root.clone(), toolkit.headers(library)?)
            }
        };
        let (major, minor) = release_of(&include[0])?;
        let table = Table::committed(library.name)?;
        // A toolkit holds no copy of the display driver's libraries to ask.
        let exports = if library.facts.origin == Origin::Driver {
            None
        } else if args.check {
            Some(Exports::of_table(&table))
        } else {
            let release = Release([major, minor, 0]);
            Some(Exports::of_library(library.facts, &root, release)?)
        };
        let items = translate::read_headers(&library, &include)?;
        let suffix = format!("{major}_{minor}");
        files.extend(bind(
            &library,
            items,
            exports.as_ref(),
            table,
            &mut shared,
            &suffix,
        ));
    }
    files.extend(shared.render("shared", "", ""));

    files.retain(|(name, text)| {
        fs::read_to_string(generated_file(name)).ok().as_ref() != Some(text)
    });
    if args.check && !files.is_empty() {
        let names: Vec<_> = files.iter().map(|(name, _)| name.as_str()).collect();
        let names = names.join(", ");
        return Err(format!(
            "the bindings for {names} differ from the headers; run `cargo xtask bindgen`"
        )
        .into());
    }
    for (name, text) in files {
        let file = generated_file(&name);
        crate::write_file(&file, &text)?;
        eprintln!("wrote {}", file.display());
    }
    Ok(())
}

/// Adds a library's `items` to its `table` or to `shared`, and returns the table's files.
fn bind(
    recipe: &Recipe,
    items: Vec<Item>,
    exports: Option<&Exports>,
    mut table: Table,
    shared: &mut Table,
    release: &str,
) -> Vec<(String, String)> {
    let (common, own): (Vec<_>, Vec<_>) =
        (items.into_iter()).partition(|item| SHARED_TYPES.contains(&item.name.as_str()));
    let mut used: Vec<_> = common.iter().map(|item| item.name.clone()).collect();
    used.sort();
    shared.add(table.take(SHARED_TYPES), release);
    shared.add(common, release);

    let mut bound = Vec::new();
    let mut unexported = 0;
    for mut item in own {
        if item.kind == Kind::Function {
            item = exports::with_symbols(item, recipe);
            match exports.map(|exports| exports.find(&item)) {
                Some(Some((_, part))) => item.part = part.map(str::to_owned),
                Some(None) if !table.has_function(&item.name) => {
                    unexported += 1;
                    continue;
                }
                _ => {}
            }
        }
        bound.push(item);
    }
    table.add(bound, release);

    let mut preface = String::new();
    if unexported > 0 {
        // `--check` has no library to ask, and notices a lost function by this number.
        preface += &format!("// Declared but not exported, and so left out: {unexported}.\n");
    }
    if !used.is_empty() {
        preface += &format!("\npub use crate::shared::{{{}}};\n", used.join(", "));
    }
    table.render(recipe.name, recipe.status, &preface)
}

fn generated_file(module: &str) -> PathBuf {
    workspace_root().join(format!("crates/cuda-sys/src/generated/{module}.rs"))
}

/// The toolkit's major and minor version.
fn release_of(include: &Path) -> Result<(u32, u32)> {
    let header = include.join("cuda.h");
    let text = fs::read(&header).map_err(|e| format!("cannot read {}: {e}", header.display()))?;
    let version: u32 = String::from_utf8_lossy(&text)
        .lines()
        .find_map(|line| {
            line.strip_prefix("#define CUDA_VERSION")?
                .trim()
                .parse()
                .ok()
        })
        .ok_or_else(|| format!("{} does not define CUDA_VERSION", header.display()))?;
    Ok((version / 1000, version % 1000 / 10))
}
