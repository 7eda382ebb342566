//! Writing a file so that a failure keeps the old one.

use std::fs::{self, File};
use std::io::{self, ErrorKind::NotFound};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Failure, on_file};
use crate::Result;

/// Starts the name of a draft.
pub(super) const PREFIX: &str = ".tmp";

/// A new file, which is to take the place and the permissions of an old one. A drop removes it.
pub(super) struct Draft {
    pub(super) new: NamedTempFile,
    target: PathBuf,
    is_replacement: bool,
}

/// The file that `path` leads to, which need not exist.
pub(super) fn target(path: &Path) -> io::Result<PathBuf> {
    // This refuses links that go round in a circle.
    path.try_exists()?;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let last = std::iter::successors(Some(std::path::absolute(path)?), follow).last();
    Ok(last.expect("the path itself"))
}

impl Draft {
    /// The draft for `path`, or else the pipe or device that it names.
    pub(super) fn begin(path: &Path) -> io::Result<Result<Self, File>> {
        // This refuses a file that may not be written.
        let old = match File::options().write(true).open(path) {
            Err(error) if error.kind() == NotFound => None,
            Ok(stream) if !stream.metadata()?.is_file() => return Ok(Err(stream)),
            opened => Some(opened?.metadata()?),
        };
        let target = target(path)?;
        let beside = target.parent().unwrap_or(&target);
        let new = tempfile::Builder::new()
            .prefix(PREFIX)
            .make_in(beside, |name| File::create_new(name))?;
        if let Some(old) = &old {
            // Some file systems have none to set.
            _ = new.as_file().set_permissions(old.permissions());
        }
        let is_replacement = old.is_some();
        Ok(Ok(Self {
            new,
            target,
            is_replacement,
        }))
    }

    pub(super) fn commit(self) -> io::Result<()> {
        if self.is_replacement {
            // A full disk may show only now.
            self.new.as_file().sync_data()?;
        }
        (self.new.persist(&self.target).map(drop)).map_err(|refusal| refusal.error)
    }
}

/// Has `write` fill a [`Draft`], and commits that. A pipe or a device is written as it is.
pub(super) fn replace(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), Failure>,
) -> Result<()> {
    on_file("save", path, || match Draft::begin(path)? {
        Ok(mut draft) => {
            write(draft.new.as_file_mut())?;
            Ok(draft.commit()?)
        }
        Err(mut stream) => write(&mut stream),
    })
}
