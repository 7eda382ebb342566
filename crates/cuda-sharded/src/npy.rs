//! `.npy` files on a file system that all ranks share, of which each rank touches only its part.

use std::any::TypeId;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use bytemuck::Pod;
use cuda_array::{Array, Complex, Element, ErrorKind, f16};

use crate::error::{Error, Result, refuse};
use crate::layout::Layout;
use crate::{Ranks, Sharded};

/// With version 1.0, which NumPy writes for every array of numbers.
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";

/// The start of the header of an array of `T` in C's order, up to its extents.
fn preamble<T: Element>() -> Result<String> {
    let is = |types: &[TypeId]| types.contains(&TypeId::of::<T>());
    macro_rules! is { ($($type:ty),*) => { is(&[$(TypeId::of::<$type>()),*]) }; }
    let kinds = [
        ('i', is!(i8, i16, i32, i64)),
        ('u', is!(u8, u16, u32, u64)),
        ('f', is!(f16, f32, f64)),
        ('c', is!(Complex<f32>, Complex<f64>)),
    ];
    let Some((kind, _)) = kinds.iter().find(|kind| kind.1) else {
        refuse!(
            "NumPy has no {}; cast the array",
            std::any::type_name::<T>()
        );
    };
    let (size, order) = (size_of::<T>(), if size_of::<T>() == 1 { '|' } else { '<' });
    Ok(format!(
        "{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ("
    ))
}

/// The shape, and where the elements start.
fn read_header(file: &mut File, preamble: &str) -> io::Result<(Vec<usize>, u64)> {
    let invalid = |message: String| io::Error::new(io::ErrorKind::InvalidData, message);
    let mut start = [0; MAGIC.len() + 2];
    file.read_exact(&mut start)?;
    let Some(&[low, high]) = start.strip_prefix(MAGIC) else {
        return Err(invalid("it is not a .npy file of version 1.0".into()));
    };
    let mut text = vec![0; u16::from_le_bytes([low, high]).into()];
    file.read_exact(&mut text)?;
    let offset = (start.len() + text.len()) as u64;
    let text = String::from_utf8_lossy(&text);
    let extents = text
        .strip_prefix(preamble)
        .and_then(|rest| rest.split_once(')'));
    let shape = extents.and_then(|(list, _)| {
        list.split_terminator(',')
            .map(|it| it.trim().parse().ok())
            .collect()
    });
    let shape = shape.ok_or_else(|| {
        invalid(format!(
            "its header must start `{preamble}`, but is `{:.200}`",
            text.trim().escape_debug().to_string()
        ))
    })?;
    Ok((shape, offset))
}

/// The place in the file of each unbroken stretch of this rank's shard, and the bytes in one.
fn stretches(
    layout: &Layout,
    element: usize,
    offset: u64,
) -> (impl Iterator<Item = SeekFrom>, usize) {
    let row = layout.shape[layout.axis + 1..].iter().product::<usize>() * element;
    let (range, extent) = (layout.range(), layout.extent());
    let bytes = range.len() * row;
    let count = if bytes == 0 {
        0
    } else {
        layout.shape[..layout.axis].iter().product()
    };
    let place =
        move |index| SeekFrom::Start(offset + ((index * extent + range.start) * row) as u64);
    ((0..count).map(place), bytes.max(1))
}

fn file_error(action: &str, path: &Path, error: &io::Error) -> Error {
    let kind = match error.kind() {
        io::ErrorKind::InvalidData => ErrorKind::InvalidArgument,
        io::ErrorKind::OutOfMemory => ErrorKind::OutOfMemory,
        _ => ErrorKind::Io,
    };
    Error::new(
        kind,
        format_args!("cannot {action} {}: {error}", path.display()),
    )
}

/// Waits for every rank's `outcome`, and fails on all if it has on any.
fn on_all<R>(ranks: &Ranks, step: &str, outcome: Result<R>) -> Result<R> {
    let own = Sharded::from_fn(ranks, [ranks.size()], 0, |_| {
        Array::from_slice(ranks.device(), [1], &[u8::from(outcome.is_err())])
    })?;
    let failed = own.replicate(step).and_then(|all| Ok(all.to_vec()?));
    let value = outcome?;
    match failed?.iter().position(|&failed| failed != 0) {
        Some(rank) => Err(Error::new(
            ErrorKind::Io,
            format_args!("rank {rank} failed in {step}"),
        )),
        None => Ok(value),
    }
}

impl<T: Element + Pod> Sharded<T> {
    /// Reads this rank's part of a `.npy` file, split along `axis`. The file must be of type `T`, little-endian
    /// and in C's order, with its header as `np.save` writes it. Each rank's part passes through host memory.
    ///
    /// ```no_run
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let volume = Sharded::<f32>::load_npy(ranks, "volume.npy", 0)?;
    /// (volume * 2.0).save_npy("doubled.npy")?;
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn load_npy(ranks: &Ranks, path: impl AsRef<Path>, axis: usize) -> Result<Self> {
        on_all(
            ranks,
            "load_npy",
            Self::read_shard(ranks, path.as_ref(), axis),
        )
    }

    fn read_shard(ranks: &Ranks, path: &Path, axis: usize) -> Result<Self> {
        let failed = |error| file_error("load", path, &error);
        let mut file = File::open(path).map_err(failed)?;
        let (shape, offset) = read_header(&mut file, &preamble::<T>()?).map_err(failed)?;
        let layout = Layout::new(ranks, &shape, axis)?;
        let needed = offset + (shape.iter().product::<usize>() * size_of::<T>()) as u64;
        let found = file.metadata().map_err(failed)?.len();
        if found < needed {
            refuse!(
                "cannot load {}: it has {found} bytes, but shape {shape:?} needs {needed}",
                path.display()
            );
        }
        let (mut elements, len) = (Vec::new(), layout.local_shape().iter().product());
        elements
            .try_reserve_exact(len)
            .map_err(|error| failed(error.into()))?;
        elements.resize(len, T::default());
        let (places, bytes) = stretches(&layout, size_of::<T>(), offset);
        for (place, stretch) in
            places.zip(bytemuck::cast_slice_mut(&mut elements).chunks_mut(bytes))
        {
            file.seek(place)
                .and_then(|_| file.read_exact(stretch))
                .map_err(failed)?;
        }
        let local = Array::from_slice(ranks.device(), layout.local_shape(), &elements)?;
        layout.holding(local)
    }

    /// Writes a `.npy` file, each rank its own part. They fill `PATH.partial`, which must not exist and then
    /// takes the place of `path`, so a failure keeps the old file.
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, ranks) = (path.as_ref(), self.ranks());
        let extents: String = self
            .shape()
            .iter()
            .map(|extent| format!("{extent},"))
            .collect();
        let mut text = preamble::<T>()? + &extents + "), }";
        // The elements start at a multiple of 64 bytes.
        let offset = (MAGIC.len() + 2 + text.len() + 1).next_multiple_of(64);
        let len = offset - MAGIC.len() - 2;
        text = format!("{text:0$}\n", len - 1);
        let header = [MAGIC, &(len as u16).to_le_bytes(), text.as_bytes()].concat();

        let partial = &path.with_added_extension("partial");
        let failed = |error| file_error("write", partial, &error);
        let step = &format!("save_npy of {}", self.layout);
        let mut is_ours = false;
        let created = match ranks.rank() {
            0 => File::create_new(partial)
                .inspect(|_| is_ours = true)
                .and_then(|mut file| file.write_all(&header)),
            _ => Ok(()),
        };
        let write = || {
            let elements = self.local.to_vec()?;
            ranks.confirm()?;
            let mut file = File::options().write(true).open(partial).map_err(failed)?;
            let (places, bytes) = stretches(&self.layout, size_of::<T>(), offset as u64);
            for (place, stretch) in places.zip(bytemuck::cast_slice(&elements).chunks(bytes)) {
                file.seek(place)
                    .and_then(|_| file.write_all(stretch))
                    .map_err(failed)?;
            }
            file.sync_data().map_err(failed)
        };
        let rename = || match ranks.rank() {
            0 => fs::rename(partial, path).map_err(|error| file_error("replace", path, &error)),
            _ => Ok(()),
        };
        let outcome = on_all(ranks, step, created.map_err(failed))
            .and_then(|()| on_all(ranks, step, write()))
            .and_then(|()| on_all(ranks, step, rename()));
        if outcome.is_err() && is_ours {
            let _ = fs::remove_file(partial);
        }
        outcome
    }
}
