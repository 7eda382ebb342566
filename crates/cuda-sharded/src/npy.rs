//! `.npy` files on a file system that all ranks share, of which each rank touches only its part.

use std::any::type_name;
use std::path::Path;

use cuda_array::{Array, Element, ErrorKind, NpyReader, NpyWriter};

use crate::error::{Error, Result};
use crate::{Ranks, Sharded};

/// Room for the name of a draft.
const NOTE: usize = 31;
/// Room for the cause of a failure.
const CAUSE: usize = 1024;

/// Waits for every rank's `outcome`, and fails on all if it has on any. Also returns the `note` of rank 0.
fn on_all<R>(ranks: &Ranks, step: &str, outcome: Result<R>, note: &str) -> Result<(R, String)> {
    let own = format!("{}{note}", u8::from(outcome.is_err()));
    let notes = tell_all(ranks, step, &own, 1 + NOTE);
    let failed = notes
        .iter()
        .flatten()
        .position(|note| note.starts_with('1'));
    if let Some(rank) = failed {
        let own = outcome
            .as_ref()
            .err()
            .map_or(String::new(), Error::to_string);
        let causes = tell_all(ranks, step, &own, CAUSE);
        outcome?;
        let message = format!("rank {rank} failed in {step}: {}", causes?[rank]);
        return Err(Error::new(ErrorKind::Io, message));
    }
    Ok((outcome?, notes?[0][1..].into()))
}

/// The first `len` bytes of every rank's `text`.
fn tell_all(ranks: &Ranks, step: &str, text: &str, len: usize) -> Result<Vec<String>> {
    let mut own = text.as_bytes().to_vec();
    own.resize(len, b' ');
    let all = Sharded::from_fn(ranks, [ranks.size(), len], 0, |_| {
        Array::from_slice(ranks.device(), [1, len], &own)
    })?;
    let all = all.replicate(step)?.to_vec()?;
    Ok((all
        .chunks(len)
        .map(|row| String::from_utf8_lossy(row).trim_end().into()))
    .collect())
}

impl<T: Element> Sharded<T> {
    /// Reads this rank's part of any file that [`Array::load_npy`] takes, split along `axis`. The part passes
    /// through host memory. If one rank fails, all do.
    ///
    /// ```no_run
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let volume = Sharded::<f32>::load_npy(ranks, "volume.npy", 0)?;
    /// (volume * 2.0).save_npy("doubled.npy")?;
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn load_npy(ranks: &Ranks, path: impl AsRef<Path>, axis: usize) -> Result<Self> {
        let path = path.as_ref();
        let load = || {
            let mut file = NpyReader::open(path)?;
            let shape = file.shape().to_vec();
            Self::from_fn(ranks, shape, axis, |range| {
                file.read(ranks.device(), axis, range)
            })
        };
        let (this, _) = on_all(ranks, &format!("load_npy of {path:?}"), load(), "")?;
        // Each host may have a file of its own at that path.
        let step = format!("load_npy of {path:?} as {}", this.layout);
        Ok(on_all(ranks, &step, Ok(this), "")?.0)
    }

    /// Writes a `.npy` file, each rank its own part. All give the same path. They fill a new file beside it,
    /// which then takes its place, so a failure keeps the old one. If one rank fails, all do.
    ///
    /// Each unbroken stretch of a shard is one write, so [`reshard`](Self::reshard) short rows along axis 0 first.
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, ranks) = (path.as_ref(), self.ranks());
        let step = &format!(
            "save_npy of {} {} to {path:?}",
            type_name::<T>(),
            self.layout
        );
        let creator = (ranks.rank() == 0).then(|| NpyWriter::<T>::create(path, self.shape()));
        let creator = creator.transpose().map_err(Error::from);
        let name = match &creator {
            Ok(Some(file)) => file.draft_name().to_owned(),
            _ => String::new(),
        };
        let (creator, name) = on_all(ranks, step, creator, &name)?;
        let write = || {
            let mut file = NpyWriter::join(path, &name)?;
            file.write(self.axis(), self.local_range().start, &self.local)?;
            ranks.confirm()?;
            Ok(file.finish()?)
        };
        on_all(ranks, step, write(), "")?;
        let placed = creator.map_or(Ok(()), NpyWriter::finish);
        on_all(ranks, step, placed.map_err(Error::from), "").map(drop)
    }
}
