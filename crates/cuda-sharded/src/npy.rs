//! `.npy` files on a file system that all ranks share, of which each rank touches only its part.

use std::path::Path;

use cuda_array::{Array, Element, ErrorKind, NpyReader, NpyWriter};

use crate::error::{Error, Result};
use crate::{Ranks, Sharded};

/// Room for the name of a draft.
const NOTE: usize = 31;

/// Waits for every rank's `outcome`, and fails on all if it has on any. Also returns the `note` of rank 0.
fn on_all<R>(ranks: &Ranks, step: &str, outcome: Result<R>, note: &str) -> Result<(R, String)> {
    let own = format!("{}{note:NOTE$}", u8::from(outcome.is_err()));
    let all = Sharded::from_fn(ranks, [ranks.size(), 1 + NOTE], 0, |_| {
        Array::from_slice(ranks.device(), [1, 1 + NOTE], own.as_bytes())
    });
    let all = all.and_then(|all| Ok(all.replicate(step)?.to_vec()?));
    let (value, all) = (outcome?, all?);
    if let Some(rank) = all.chunks(1 + NOTE).position(|row| row[0] != b'0') {
        let message = format_args!("rank {rank} failed in {step}");
        return Err(Error::new(ErrorKind::Io, message));
    }
    Ok((value, String::from_utf8_lossy(&all[1..=NOTE]).trim().into()))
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
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, ranks) = (path.as_ref(), self.ranks());
        let step = &format!("save_npy of {} to {path:?}", self.layout);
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
