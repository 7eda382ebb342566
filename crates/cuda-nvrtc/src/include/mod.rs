//! Resolves a program's includes and hands NVRTC the user's headers from memory.
//!
//! NVRTC cannot say which files it read, rejects a header with a byte order mark, and looks in the
//! working directory for the includes of any file whose name is not absolute. (The option that
//! stops this also breaks the toolkit's own headers.) So every header of the user's is read and
//! decoded here and given an absolute name, and each include of it is rewritten to that name. The
//! text that is hashed for the cache is then exactly the text that is compiled.

mod narrow;
mod nvcc;
mod scan;
mod sources;
mod standard;
mod toolkit;

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    fs,
    path::{Path, PathBuf},
};

pub(crate) use narrow::narrow_path;
pub use toolkit::toolkit_include_dirs;

use crate::{Error, Program, Result, options::Settled, text};

/// The folder, which does not exist, that in-memory files appear to be in.
const MEMORY_DIR: &str = "/managed-cuda-memory/";

/// A file as NVRTC is given it.
pub(crate) struct File {
    pub(crate) name: String,
    pub(crate) text: Vec<u8>,
}

/// A program and all that it reaches.
pub(crate) struct Unit {
    pub(crate) main: File,
    pub(crate) headers: Vec<File>,
    /// The user's include folders, then the toolkit's.
    pub(crate) search_dirs: Vec<PathBuf>,
    /// The files that stand for the toolkit's headers in the cache key.
    pub(crate) toolkit_files: BTreeSet<PathBuf>,
    /// The user's headers that were read from disk.
    pub(crate) user_files: Vec<PathBuf>,
    /// Why the result may depend on something that is not listed here.
    pub(crate) untracked: Option<String>,
    has_libcuxx: bool,
    /// The C headers that were put before the source, and whether with their names in `std`.
    implicit: BTreeSet<(&'static str, bool)>,
}

impl Unit {
    pub(crate) fn gather(
        program: &Program,
        options: &Settled,
        library: &Path,
        preamble: &str,
    ) -> Result<Self> {
        let mut gatherer = Gatherer::new(program, options, toolkit::include_dirs(library))?;
        let (origin, name) = match &program.path {
            Some(path) => (Origin::Disk(path.clone()), operand_for(path)),
            None => (Origin::Memory(""), format!("{MEMORY_DIR}<source>")),
        };
        let source = text::decode(&program.name, &program.source)?;
        let body = gatherer.rewrite(&origin, &program.name, &source);
        let main = File {
            name,
            text: [
                preamble.as_bytes(),
                b"#line 1 \"defines\"\n",
                options.defines.as_bytes(),
                &body,
            ]
            .concat(),
        };
        gatherer.drain()?;
        gatherer.serve_the_compilers_own_lookups()?;
        Ok(Self {
            has_libcuxx: gatherer.has_libcuxx(),
            implicit: BTreeSet::new(),
            main,
            headers: gatherer.headers,
            search_dirs: [gatherer.user_dirs, gatherer.toolkit_dirs].concat(),
            toolkit_files: gatherer.toolkit_files,
            user_files: (gatherer.names.into_keys())
                .filter_map(|origin| match origin {
                    Origin::Disk(path) => Some(path),
                    Origin::Memory(_) => None,
                })
                .collect(),
            untracked: gatherer.untracked,
        })
    }

    /// Puts the user's names back where the compiler shows ours.
    pub(crate) fn tidy_log(&self, log: &str, name: &str) -> String {
        log.replace(&format!("\"{}\"", self.main.name), &format!("\"{name}\""))
            .replace(MEMORY_DIR, "")
            .replace("__nv_name_map", "name expression")
            .trim_end_matches(['\0', '\n', ' '])
            .to_owned()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin<'a> {
    /// An in-memory header, by the name it was given.
    Memory(&'a str),
    /// An absolute path.
    Disk(PathBuf),
}

struct Gatherer<'a> {
    program: &'a Program,
    /// Each in-memory header's name as given, by its normal form.
    in_memory: HashMap<String, &'a str>,
    user_dirs: Vec<PathBuf>,
    toolkit_dirs: Vec<PathBuf>,
    /// The name given to each header, by its canonical origin.
    names: HashMap<Origin<'a>, String>,
    unread: VecDeque<(Origin<'a>, String)>,
    headers: Vec<File>,
    toolkit_files: BTreeSet<PathBuf>,
    uses_standard_headers: bool,
    uses_libcuxx: bool,
    /// File names go into the PTX, where the assembler cannot read a quotation mark.
    records_lines: bool,
    untracked: Option<String>,
}

impl<'a> Gatherer<'a> {
    fn new(program: &'a Program, options: &Settled, toolkit_dirs: Vec<PathBuf>) -> Result<Self> {
        let is_unusable =
            |name: &&String| name.is_empty() || name.contains(|c: char| c.is_control() || c == '"');
        if let Some(name) = program.headers.keys().find(is_unusable) {
            return Err(Error::invalid(format!(
                "no #include can name the header {name:?}"
            )));
        }
        let mut user_dirs = Vec::new();
        for dir in &options.include_dirs {
            let dir = std::path::absolute(dir)
                .map_err(|cause| Error::invalid(format!("the include folder {dir:?}: {cause}")))?;
            if !toolkit_dirs
                .iter()
                .any(|known| toolkit::is_same_dir(known, &dir))
            {
                user_dirs.push(dir);
            }
        }
        Ok(Self {
            program,
            in_memory: program
                .headers
                .keys()
                .map(|key| (normalise(key), key.as_str()))
                .collect(),
            user_dirs,
            toolkit_dirs,
            names: HashMap::new(),
            unread: VecDeque::new(),
            headers: Vec::new(),
            toolkit_files: BTreeSet::new(),
            uses_standard_headers: false,
            uses_libcuxx: false,
            records_lines: options.records_lines(),
            untracked: options.untracked.clone(),
        })
    }

    /// Points each include of a user's header at that header's name, and queues the header.
    fn rewrite(&mut self, origin: &Origin<'a>, shown_as: &str, source: &[u8]) -> Vec<u8> {
        let scan = scan::scan(source);
        if let Some(reason) = scan.untracked {
            self.untracked
                .get_or_insert_with(|| format!("{shown_as} {reason}"));
        }
        let file = match self.records_lines {
            true => string_literal(&shown_as.replace('"', "'")),
            false => string_literal(shown_as),
        };
        let mut text = format!("#line 1 \"{file}\"\n").into_bytes();
        let mut copied = 0;
        for reference in scan.references {
            let beside = reference.quoted.then_some(origin);
            let path = match self.find(&reference.name, beside) {
                Some(found) => Some(self.name_of(found)),
                None => self.leave_to_the_compiler(&reference.name),
            };
            let Some(path) = path else { continue };
            text.extend_from_slice(&source[copied..reference.span.start]);
            text.extend_from_slice(format!("\"{path}\"").as_bytes());
            // Keep the line count if the operand was continued over lines.
            for _ in source[reference.span.clone()]
                .iter()
                .filter(|&&byte| byte == b'\n')
            {
                text.extend_from_slice(b"\\\n");
            }
            copied = reference.span.end;
        }
        text.extend_from_slice(&source[copied..]);
        text
    }

    /// Looks among the user's headers: beside the includer, in memory, then in the include folders.
    fn find(&self, name: &str, beside: Option<&Origin<'a>>) -> Option<Origin<'a>> {
        let in_memory = |name: &str| {
            self.in_memory
                .get(&normalise(name))
                .map(|key| Origin::Memory(key))
        };
        // Sources written on Windows may separate folders with backslashes.
        let relative = PathBuf::from(name.replace('\\', "/"));
        let on_disk = |path: PathBuf| path.is_file().then_some(Origin::Disk(path));
        let sibling = match beside {
            Some(Origin::Memory(includer)) => in_memory(&format!("{includer}/../{name}")),
            Some(Origin::Disk(includer)) => includer
                .parent()
                .and_then(|dir| on_disk(dir.join(&relative))),
            None => None,
        };
        sibling
            .or_else(|| in_memory(name))
            .or_else(|| relative.is_absolute().then(|| on_disk(relative.clone()))?)
            .or_else(|| {
                self.user_dirs
                    .iter()
                    .find_map(|dir| on_disk(dir.join(&relative)))
            })
    }

    /// Returns the path to ask it for, if that is not `name`.
    fn leave_to_the_compiler(&mut self, name: &str) -> Option<String> {
        self.uses_standard_headers |= standard::is_standard(name);
        self.uses_libcuxx |= standard::reaches_libcuxx(name);
        let mut paths = self.toolkit_dirs.iter().map(|dir| dir.join(name));
        self.toolkit_files.extend(paths.find(|path| path.is_file()));
        standard::path_apart(name)
    }

    /// One name for each file however it is reached, so that `#pragma once` holds.
    fn name_of(&mut self, origin: Origin<'a>) -> String {
        let (canonical, name) = match &origin {
            Origin::Memory(name) => (origin.clone(), format!("{MEMORY_DIR}{name}")),
            Origin::Disk(path) => (
                Origin::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())),
                operand_for(path),
            ),
        };
        let name = self.names.entry(canonical).or_insert_with(|| {
            self.unread.push_back((origin, name.clone()));
            name
        });
        name.clone()
    }

    fn drain(&mut self) -> Result<()> {
        while let Some((origin, name)) = self.unread.pop_front() {
            let text = match &origin {
                Origin::Memory(key) => self.rewrite(
                    &origin,
                    key,
                    &text::decode(key, &self.program.headers[*key])?,
                ),
                Origin::Disk(path) => {
                    let shown_as = path.display().to_string();
                    match text::read(path).and_then(|bytes| text::decode(&shown_as, &bytes)) {
                        Ok(source) => {
                            let source = nvcc::without_host_functions(path, source);
                            self.rewrite(&origin, &shown_as, &source)
                        }
                        // The include may be inside a false `#if`, so it fails only if reached.
                        Err(error) => {
                            format!("#error \"{}\"\n", string_literal(&error.to_string()))
                                .into_bytes()
                        }
                    }
                }
            };
            self.headers.push(File { name, text });
        }
        Ok(())
    }

    /// NVRTC itself resolves the includes inside toolkit headers and those made through macros.
    /// This supplies, under their plain names, the headers that it may ask for.
    fn serve_the_compilers_own_lookups(&mut self) -> Result<()> {
        let program = self.program;
        let looks_further = !self.toolkit_files.is_empty() || self.untracked.is_some();
        if looks_further {
            for name in program.headers.keys() {
                // A plain name wins even over a sibling, and these are as common as `helpers.h`.
                let private = format!("cooperative_groups/details/{name}");
                if self.untracked.is_some() || !self.toolkit_has(&private) {
                    self.alias(name, Origin::Memory(name));
                }
            }
            self.alias_overrides_of_toolkit_headers();
            let markers = self
                .toolkit_dirs
                .iter()
                .flat_map(|dir| toolkit::MARKERS.map(|m| dir.join(m)));
            self.toolkit_files
                .extend(markers.filter(|path| path.is_file()));
            self.drain()?;
        }
        if looks_further || self.uses_standard_headers {
            let with_libcuxx = self.has_libcuxx();
            for header in &standard::HEADERS {
                for (name, text) in header.files(with_libcuxx) {
                    match self.find(&name, None) {
                        Some(own) => self.alias(&name, own),
                        None => self.headers.push(File {
                            name,
                            text: text.into(),
                        }),
                    }
                }
            }
        }
        self.drain()
    }

    /// Finds the files in the user's folders that have the name of a toolkit header.
    fn alias_overrides_of_toolkit_headers(&mut self) {
        for dir in self.user_dirs.clone() {
            let mut prefixes = vec![String::new()];
            while let Some(prefix) = prefixes.pop() {
                let listing = fs::read_dir(dir.join(&prefix))
                    .into_iter()
                    .flatten()
                    .flatten();
                let names: BTreeSet<String> = listing
                    .filter_map(|item| item.file_name().into_string().ok())
                    .collect();
                for name in names.into_iter().map(|name| format!("{prefix}{name}")) {
                    if !self.toolkit_has(&name) {
                        continue;
                    }
                    match self.find(&name, None) {
                        Some(own) => self.alias(&name, own),
                        None => prefixes.push(format!("{name}/")),
                    }
                }
            }
        }
    }

    fn has_libcuxx(&self) -> bool {
        self.uses_libcuxx && self.toolkit_has("cuda/std/cstdint")
    }

    fn toolkit_has(&self, name: &str) -> bool {
        self.toolkit_dirs.iter().any(|dir| dir.join(name).exists())
    }

    fn alias(&mut self, name: &str, origin: Origin<'a>) {
        let text = format!("#include \"{}\"\n", self.name_of(origin)).into_bytes();
        if !self.headers.iter().any(|header| header.name == name) {
            self.headers.push(File {
                name: name.to_owned(),
                text,
            });
        }
    }
}

/// A path in a form that can stand between the quotes of an `#include`.
fn operand_for(path: &Path) -> String {
    let mut operand = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\\' if cfg!(windows) => operand.push('/'),
                '"' | '\\' | '\0'..' ' => operand += &format!("%{:02x}", c as u32),
                // There NVRTC would read the name in a legacy code page.
                '\u{80}'.. if cfg!(windows) => operand += &format!("%{:06x}", c as u32),
                _ => operand.push(c),
            }
        }
        operand.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02x}")));
    }
    operand
}

/// `text` as the inside of a C string literal.
fn string_literal(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace(char::is_control, " ")
}

/// An in-memory header's name with `.` and `..` applied.
fn normalise(name: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in name.split(['/', '\\']) {
        match part {
            "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
