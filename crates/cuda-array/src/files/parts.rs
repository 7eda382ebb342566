//! `.npy` files that are read and written a part at a time: a range of one axis, and all of the others.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::path::{Path, PathBuf};

use cuda_kernel_ir::ScalarType;

use super::replace::{Draft, PREFIX, target};
use super::{Failure, Header, contents, npy, on_file};
use crate::element::type_of;
use crate::graph::Expr;
use crate::shape::checked_len;
use crate::{Array, ArrayDevice, Element, Result};

/// Stretches that start at most this far apart are read through a buffer, as the disk reads them anyway.
const PAGE: usize = 4096;

/// A file whose header has been checked against its type and its length.
struct Opened {
    /// As the user gave it, for messages.
    path: PathBuf,
    file: File,
    header: Header,
    element: ScalarType,
    /// Where the elements begin.
    start: u64,
}

/// The unbroken stretches of the file that a part lies in.
struct Stretches {
    first: u64,
    /// At least 1, also for a part that has none.
    bytes: usize,
    step: usize,
}

impl Opened {
    fn new(path: &Path, mut file: File, element: ScalarType) -> Result<Self, Failure> {
        let facts = file.metadata()?;
        let (header, start) = npy::header(&mut file)?;
        if !facts.is_file() {
            return Err(Failure::invalid("a pipe or a device has no parts"));
        }
        header.check(element, facts.len().saturating_sub(start))?;
        Ok(Self {
            path: path.into(),
            file,
            header,
            element,
            start,
        })
    }

    /// The shape of a part, and where it lies.
    fn locate(&self, axis: usize, range: Range<usize>) -> Result<(Vec<usize>, Stretches), Failure> {
        let mut shape = self.header.shape.clone();
        let Some(&extent) =
            (shape.get(axis)).filter(|&&n| range.start <= range.end && range.end <= n)
        else {
            return Err(Failure::invalid(format_args!(
                "shape {shape:?} has no positions {range:?} along axis {axis}"
            )));
        };
        let inner = match self.header.is_column_major {
            true => &shape[..axis],
            false => &shape[axis + 1..],
        };
        let row = inner.iter().product::<usize>() * self.element.size();
        shape[axis] = range.len();
        let (bytes, step) = match range.len() == extent {
            true => [shape.iter().product::<usize>() * self.element.size(); 2].into(),
            false => (range.len() * row, extent * row),
        };
        let (first, bytes) = (self.start + (range.start * row) as u64, bytes.max(1));
        Ok((shape, Stretches { first, bytes, step }))
    }

    fn read(&mut self, device: &ArrayDevice, axis: usize, range: Range<usize>) -> Result<Expr> {
        on_file("load", &self.path, || {
            let (shape, Stretches { first, bytes, step }) = self.locate(axis, range)?;
            let buffer = if step <= PAGE { 16 * PAGE } else { 0 };
            let mut source = BufReader::with_capacity(buffer, &self.file);
            source.seek(SeekFrom::Start(first))?;
            self.header
                .decode(device, self.element, &shape, &mut |all| {
                    all.chunks_mut(bytes).try_for_each(|stretch| {
                        source.read_exact(stretch)?;
                        source.seek_relative((step - bytes) as i64)
                    })
                })
        })
    }

    fn write(&mut self, axis: usize, start: usize, part: &Expr) -> Result<()> {
        on_file("save", &self.path, || {
            let len = part.shape.get(axis).copied().unwrap_or(0);
            let (shape, stretches) = self.locate(axis, start..start.saturating_add(len))?;
            if shape[..] != part.shape[..] {
                return Err(Failure::invalid(format_args!(
                    "shape {:?} is no part of {:?} along axis {axis}",
                    part.shape, self.header.shape
                )));
            }
            let Stretches { first, bytes, step } = stretches;
            for (index, stretch) in contents(part)?.bytes().chunks(bytes).enumerate() {
                (&self.file).seek(SeekFrom::Start(first + (index * step) as u64))?;
                (&self.file).write_all(stretch)?;
            }
            Ok(())
        })
    }
}

/// A `.npy` file that is read a part at a time, and so may be larger than memory. It takes the files that
/// [`Array::load_npy`] does.
///
/// ```
/// # use cuda_array::{Array, ArrayDevice, NpyReader};
/// # let (folder, device) = (tempfile::tempdir()?, ArrayDevice::cpu());
/// # let path = folder.path().join("a.npy");
/// Array::<f32>::eye(&device, 3)?.save_npy(&path)?;
/// let mut file = NpyReader::<f32>::open(&path)?;
/// assert_eq!(file.shape(), [3, 3]);
/// assert_eq!(file.read(&device, 0, 1..2)?.to_vec()?, [0.0, 1.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "mmap_mode")]
pub struct NpyReader<T>(Opened, PhantomData<T>);

impl<T: Element> NpyReader<T> {
    /// Reads the header, and fails unless the file holds all that it describes, in type `T`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let open = || Opened::new(path, File::open(path)?, type_of::<T>());
        Ok(Self(on_file("load", path, open)?, PhantomData))
    }

    /// The shape of the whole.
    pub fn shape(&self) -> &[usize] {
        &self.0.header.shape
    }

    /// Reads these positions along `axis`.
    pub fn read(
        &mut self,
        device: &ArrayDevice,
        axis: usize,
        range: Range<usize>,
    ) -> Result<Array<T>> {
        self.0.read(device, axis, range).map(Array::from_expr)
    }
}

/// A `.npy` file that is written a part at a time, by one process or by several. What none writes is zero.
///
/// The parts go to a **draft** beside the path, which takes its place when its creator
/// [finishes](Self::finish). If the creator is dropped first, the draft goes and an old file stays.
///
/// ```
/// # use cuda_array::{Array, ArrayDevice, NpyWriter};
/// # let (folder, device) = (tempfile::tempdir()?, ArrayDevice::cpu());
/// # let path = folder.path().join("a.npy");
/// let mut file = NpyWriter::<u8>::create(&path, [3, 2])?;
/// for row in 0..3 {
///     file.write(0, row, &Array::full(&device, [1, 2], row as u8)?)?;
/// }
/// file.finish()?;
/// assert_eq!(Array::<u8>::load_npy(&device, &path)?.to_vec()?, [0, 0, 1, 1, 2, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "open_memmap")]
pub struct NpyWriter<T> {
    opened: Opened,
    name: String,
    /// None for one that has joined.
    draft: Option<Draft>,
    element: PhantomData<T>,
}

impl<T: Element> NpyWriter<T> {
    /// Starts the draft of an array of this shape.
    pub fn create(path: impl AsRef<Path>, shape: impl AsRef<[usize]>) -> Result<Self> {
        let draft = create(path.as_ref(), type_of::<T>(), shape.as_ref())?;
        let name = draft.new.path().file_name().unwrap_or_default();
        let joined = Self::join(path, &name.to_string_lossy())?;
        let draft = Some(draft);
        Ok(Self { draft, ..joined })
    }

    /// The name of the draft, by which others [`join`](Self::join).
    pub fn draft_name(&self) -> &str {
        &self.name
    }

    /// A further writer of a draft for `path`. It must finish before the creator does.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice, NpyWriter};
    /// # let (folder, device) = (tempfile::tempdir()?, ArrayDevice::cpu());
    /// # let path = folder.path().join("a.npy");
    /// let first = NpyWriter::<u8>::create(&path, [2])?;
    /// let mut second = NpyWriter::<u8>::join(&path, first.draft_name())?;
    /// second.write(0, 1, &Array::full(&device, [1], 7)?)?;
    /// second.finish()?;
    /// first.finish()?;
    /// assert_eq!(Array::<u8>::load_npy(&device, &path)?.to_vec()?, [0, 7]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join(path: impl AsRef<Path>, draft_name: &str) -> Result<Self> {
        Ok(Self {
            opened: join(path.as_ref(), type_of::<T>(), draft_name)?,
            name: draft_name.into(),
            draft: None,
            element: PhantomData,
        })
    }

    /// Evaluates `part`, and writes it from position `start` of `axis` on.
    pub fn write(&mut self, axis: usize, start: usize, part: &Array<T>) -> Result<()> {
        self.opened.write(axis, start, &part.expr)
    }

    /// Waits until its parts are on the disk. The creator then puts the draft in place.
    pub fn finish(self) -> Result<()> {
        let Opened { path, file, .. } = self.opened;
        on_file("save", &path, || {
            file.sync_data()?;
            drop(file);
            Ok(self.draft.map_or(Ok(()), Draft::commit)?)
        })
    }
}

fn create(path: &Path, element: ScalarType, shape: &[usize]) -> Result<Draft> {
    on_file("save", path, || {
        let bytes = checked_len(shape)? * element.size();
        let preamble = npy::preamble(element, shape)?;
        let Ok(draft) = Draft::begin(path)? else {
            return Err(Failure::invalid("a pipe or a device has no parts"));
        };
        let mut file = draft.new.as_file();
        file.write_all(&preamble)?;
        file.set_len((preamble.len() + bytes) as u64)?;
        // Another host must find the header.
        file.sync_data()?;
        Ok(draft)
    })
}

fn join(path: &Path, element: ScalarType, name: &str) -> Result<Opened> {
    on_file("save", path, || {
        let rest = name.strip_prefix(PREFIX);
        if !rest.is_some_and(|rest| rest.chars().all(|it| it.is_ascii_alphanumeric())) {
            return Err(Failure::invalid(format_args!(
                "{name:?} is no draft's name"
            )));
        }
        let draft = target(path)?.with_file_name(name);
        let file = (File::options().read(true).write(true).open(draft)).map_err(|error| {
            std::io::Error::other(format!("its draft {name} cannot be opened here: {error}"))
        })?;
        Opened::new(path, file, element)
    })
}

impl<T> fmt::Debug for NpyReader<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NpyReader({:?}, {:?})", self.0.path, self.0.header.shape)
    }
}

impl<T> fmt::Debug for NpyWriter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Opened { path, header, .. } = &self.opened;
        write!(f, "NpyWriter({path:?}, {:?})", header.shape)
    }
}
