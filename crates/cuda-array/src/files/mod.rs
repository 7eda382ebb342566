//! Arrays in files: NumPy's `.npy` and `.npz`, and safetensors.
//!
//! Each format only finds a [`Header`] and the bytes that it describes. All that a header claims is
//! checked against the file before anything is allocated for it.

mod archive;
mod npy;
mod parts;
mod replace;
mod safetensors;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use cuda_kernel_ir::ScalarType;

pub use self::archive::{Archive, save_npz, save_npz_compressed, save_safetensors};
pub use self::parts::{NpyReader, NpyWriter};
use crate::backend::HostVec;
use crate::element::type_of;
use crate::graph::Expr;
use crate::shape::{Dims, checked_len};
use crate::{Array, ArrayDevice, Element, Error, ErrorKind, Result};

/// What a file says of one array.
struct Header {
    /// The type, or the file's own name for one that no array has.
    element: Result<ScalarType, String>,
    shape: Vec<usize>,
    is_column_major: bool,
    is_big_endian: bool,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self(match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::invalid("the file ends too soon".into()),
            io::ErrorKind::InvalidData => Error::invalid(error.to_string()),
            _ => Error::new(ErrorKind::Io, error),
        })
    }
}

/// An error that does not name its file yet.
struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl Failure {
    fn invalid(message: impl ToString) -> Self {
        Self(Error::invalid(message.to_string()))
    }
}

/// Runs `work`, and starts the message of its failure with `action` and the path.
fn on_file<R>(action: &str, path: &Path, work: impl FnOnce() -> Result<R, Failure>) -> Result<R> {
    work().map_err(|Failure(error)| {
        let message = format!("cannot {action} {}: {error}", path.display());
        Error::new(error.kind(), message)
    })
}

impl Header {
    /// Checks that it describes elements of type `wanted`, within `available` bytes.
    fn check(&self, wanted: ScalarType, available: u64) -> Result<(), Failure> {
        match &self.element {
            Ok(element) if *element == wanted => {}
            Ok(element) => Err(Failure::invalid(format_args!(
                "it holds {element}, not {wanted}; load an `Array::<{element}>` and `cast` that"
            )))?,
            Err(name) => Err(Failure::invalid(format_args!("no array holds {name}")))?,
        }
        let bytes = checked_len(&self.shape)? * wanted.size();
        if bytes as u64 > available {
            return Err(Failure::invalid(format_args!(
                "the file ends too soon: shape {:?} of {wanted} takes {bytes} bytes, but it has \
                 only {available} more",
                self.shape
            )));
        }
        Ok(())
    }

    /// Reads the elements from `source`, which has at most `available` bytes left.
    fn load(
        &self,
        device: &ArrayDevice,
        wanted: ScalarType,
        source: &mut dyn Read,
        available: u64,
    ) -> Result<Expr, Failure> {
        self.check(wanted, available)?;
        self.decode(device, wanted, &self.shape, &mut |bytes| {
            source.read_exact(bytes)
        })
    }

    /// The array of `shape` whose bytes `fill` gives, in the file's order.
    fn decode(
        &self,
        device: &ArrayDevice,
        wanted: ScalarType,
        shape: &[usize],
        fill: &mut dyn FnMut(&mut [u8]) -> io::Result<()>,
    ) -> Result<Expr, Failure> {
        let len = shape.iter().product();
        let mut host = HostVec::zeroed(wanted, len)?;
        fill(host.bytes_mut())?;
        if self.is_big_endian != cfg!(target_endian = "big") {
            host.swap_bytes();
        }
        let storage = match len {
            0 => device.backend().allocate(wanted, 0),
            _ => device.backend().adopt(wanted, host),
        }?;
        let mut order: Dims = (0..shape.len()).collect();
        if self.is_column_major {
            order.reverse();
        }
        let stored: Dims = order.iter().map(|&axis| shape[axis]).collect();
        Ok(Expr::stored(device, wanted, &stored, storage).permute(&order))
    }
}

/// An array's elements as little-endian bytes, with each `bool` as 0 or 1.
fn contents(expr: &Expr) -> Result<HostVec> {
    let mut host = crate::array::download_new(expr.clone())?;
    if cfg!(target_endian = "big") {
        host.swap_bytes();
    }
    if expr.element == ScalarType::Bool {
        (host.bytes_mut().iter_mut()).for_each(|byte| *byte = u8::from(*byte != 0));
    }
    Ok(host)
}

impl<T: Element> Array<T> {
    /// Reads a file that `np.save` wrote, in either order of axes or of bytes.
    ///
    /// It takes no more host memory than the array does. One in Fortran's order comes as a
    /// transposed view.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// # let (folder, device) = (tempfile::tempdir()?, ArrayDevice::cpu());
    /// # let path = folder.path().join("a.npy");
    /// Array::<f32>::eye(&device, 3)?.save_npy(&path)?;
    /// assert_eq!(Array::<f32>::load_npy(&device, &path)?.shape(), [3, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::Io`] if the file cannot be read. [`ErrorKind::InvalidArgument`] if it is damaged
    /// or holds another type than `T`, which the message names.
    #[doc(alias = "load")]
    pub fn load_npy(device: &ArrayDevice, path: impl AsRef<Path>) -> Result<Self> {
        load_npy(device, path.as_ref(), type_of::<T>()).map(Self::from_expr)
    }

    /// Evaluates the array and writes it as `np.save` does, to exactly this path.
    ///
    /// # Errors
    /// If evaluating or writing fails, or for `bf16`, which NumPy lacks. An old file then stays.
    #[doc(alias = "save")]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        replace::replace(path.as_ref(), |file| npy::write(file, &self.expr))
    }
}

fn load_npy(device: &ArrayDevice, path: &Path, element: ScalarType) -> Result<Expr> {
    on_file("load", path, || {
        let mut file = File::open(path)?;
        let facts = file.metadata()?;
        // A pipe has no length.
        let available = if facts.is_file() {
            facts.len()
        } else {
            u64::MAX
        };
        npy::read(device, element, &mut file, available)
    })
}
