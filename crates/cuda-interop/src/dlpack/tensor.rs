//! A managed tensor, and the checks of what it says.

use std::ffi::c_void;
use std::fmt;

use cuda_driver::refuse;
use dlpark::ffi::{DLDataType, DLManagedTensor, DLManagedTensorVersioned};
use dlpark::{DlpackFlags, Managed};

use super::{DataType, Layout, TensorDevice, data_type};
use crate::{Error, ErrorKind, Result};

/// Which of DLPack's two structs a pointer is to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Abi {
    /// `DLManagedTensorVersioned`, of DLPack 1.x. Python's capsule for it is `dltensor_versioned`.
    Versioned,
    /// `DLManagedTensor`, which has no version or flags. Its capsule is `dltensor`.
    Legacy,
}

pub(super) enum Header {
    Versioned(Managed<DLManagedTensorVersioned>),
    Legacy(Managed<DLManagedTensor>),
}

/// A managed tensor that we own. Dropping it calls its deleter, as does a conversion that fails.
///
/// ```
/// # use cuda_interop::dlpack::{Abi, Export, Layout, TensorDevice};
/// # let export = Export::from_vec(vec![0i16; 6], Layout::row_major([2, 3])?)?;
/// # let tensor = unsafe { export.tensor(Abi::Versioned, None) }?;
/// assert_eq!((tensor.device(), tensor.layout().shape()), (TensorDevice::Cpu, &[2, 3][..]));
/// assert!(tensor.holds::<i16>() && !tensor.is_read_only());
/// # Ok::<(), cuda_interop::Error>(())
/// ```
#[doc(alias = "DLManagedTensorVersioned", alias = "DLManagedTensor")]
pub struct Tensor {
    header: Header,
    device: TensorDevice,
    data_type: DLDataType,
    layout: Layout,
    data: usize,
    byte_offset: u64,
}

impl Tensor {
    /// Takes over a producer's tensor. The [module's example](super) shows it.
    ///
    /// # Safety
    /// `raw` is null, or the struct that `abi` names, which the caller owns. It describes memory that
    /// stays allocated until its deleter is called, which any thread may do.
    ///
    /// # Errors
    /// If its major version is not 1, it is on neither the CPU nor CUDA, or its shape is negative
    /// or overflows. Its deleter has then been called.
    pub unsafe fn from_raw(raw: *mut c_void, abi: Abi) -> Result<Self> {
        if raw.is_null() {
            refuse!("the pointer to a DLPack tensor is null");
        }
        let header = match abi {
            // SAFETY: the caller hands over this struct.
            Abi::Versioned => unsafe { Managed::from_raw(raw.cast()) }.map(Header::Versioned),
            // SAFETY: as above.
            Abi::Legacy => unsafe { Managed::from_raw(raw.cast()) }.map(Header::Legacy),
        };
        Self::new(header.map_err(|error| Error::new(ErrorKind::Unsupported, error.to_string()))?)
    }

    pub(super) fn new(header: Header) -> Result<Self> {
        let fields = match &header {
            Header::Versioned(managed) => managed.validate(),
            Header::Legacy(managed) => managed.validate(),
        };
        let fields =
            fields.map_err(|error| Error::invalid(error).during("reading a DLPack tensor"))?;
        let shape = narrow(fields.shape())?;
        let (kind, id) = fields.device().into();
        Ok(Self {
            device: TensorDevice::from_numbers(kind, id)?,
            data_type: fields.dtype(),
            layout: match fields.strides() {
                Some(strides) => {
                    let strides = strides.iter().map(|&it| with_sign(it, fields.dtype()));
                    Layout::tight(&shape, &narrow(&strides.collect::<Vec<_>>())?)?
                }
                None => Layout::row_major(shape)?,
            },
            data: fields.data_ptr().expose_provenance(),
            byte_offset: fields.byte_offset(),
            header,
        })
    }

    /// Gives up the struct that it was made as. The receiver must call its deleter.
    #[must_use = "the memory leaks unless the deleter is called"]
    pub fn into_raw(self) -> *mut c_void {
        match self.header {
            Header::Versioned(managed) => managed.into_raw().cast(),
            Header::Legacy(managed) => managed.into_raw().cast(),
        }
    }

    /// Where its memory is.
    pub fn device(&self) -> TensorDevice {
        self.device
    }

    /// Where its elements lie in the buffer that it converts to, which runs from the lowest to the highest.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether its elements are `T`s.
    pub fn holds<T: DataType>(&self) -> bool {
        self.data_type == T::RAW
    }

    /// Whether its producer forbids writing to it.
    pub fn is_read_only(&self) -> bool {
        matches!(&self.header, Header::Versioned(it) if it.flags().contains(DlpackFlags::READ_ONLY))
    }

    /// The address of its lowest element, or 0 if it has none, once it is known to be aligned `T`s on
    /// `device` whose span does not overflow.
    pub(super) fn start<T: DataType>(&self, device: TensorDevice) -> Result<usize> {
        if self.device != device {
            refuse!("the tensor is on {}, not on {device}", self.device);
        }
        if !self.holds::<T>() {
            let [found, wanted] = [self.data_type, T::RAW].map(data_type::name);
            refuse!("the tensor holds {found}, not {wanted}");
        }
        if self.layout.span() == 0 {
            return Ok(0);
        }
        let bytes = |elements: usize| elements as i128 * size_of::<T>() as i128;
        let start = self.data as i128 + i128::from(self.byte_offset) - bytes(self.layout.offset());
        let size = bytes(self.layout.span());
        if start <= 0 || size > isize::MAX as i128 || start + size > usize::MAX as i128 {
            refuse!(
                "{self:?} at {:#x} lies outside the address space",
                self.data
            );
        }
        // A GPU loads both parts of a complex number at once.
        let alignment = match device {
            TensorDevice::Cpu => align_of::<T>(),
            TensorDevice::Cuda(_) => size_of::<T>(),
        };
        if !(start as usize).is_multiple_of(alignment) {
            refuse!(
                "the tensor at {start:#x} lacks the {alignment}-byte alignment of its elements"
            );
        }
        Ok(start as usize)
    }
}

/// CuPy 14 divides a negative stride in bytes as if it had no sign. No true stride is 2^63 bytes
/// long, so one between that and 2^64 is taken modulo 2^64.
fn with_sign(stride: i64, data_type: DLDataType) -> i64 {
    let size = i64::from(data_type.bits / 8);
    match u64::try_from(i128::from(stride) * i128::from(size)).map(u64::cast_signed) {
        Ok(bytes @ ..0) if bytes % size == 0 => bytes / size,
        _ => stride,
    }
}

fn narrow<N: TryFrom<i64>>(numbers: &[i64]) -> Result<Vec<N>> {
    let narrowed: Option<_> = numbers.iter().map(|&it| it.try_into().ok()).collect();
    narrowed.ok_or_else(|| Error::invalid(format_args!("a tensor's {numbers:?} is out of range")))
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, layout) = (data_type::name(self.data_type), &self.layout);
        let (shape, strides) = (layout.shape(), layout.strides());
        write!(
            f,
            "Tensor({name} {shape:?} with strides {strides:?} on {})",
            self.device
        )
    }
}
