//! Lends arrays to the kernels of `cuda-kernel`, and reads the memory that `cuda-interop` imports.
//! None of this is promised to stay.
#![allow(missing_debug_implementations)]

use std::mem;

use cuda_driver::Access;

pub use crate::array::lent::Strided;
pub use crate::array::map::{element, element_type, map};
use crate::backend::cuda::buffer::{Buffer, bytes_mut};
#[cfg(feature = "opencl")]
pub use crate::backend::opencl::foreign::Function;
use crate::backend::{Storage, cpu};
use crate::graph::Expr;
use crate::{Array, ArrayDevice, Element, Result, planner};

/// The buffer of an evaluated array.
pub struct Elements<'a> {
    device: ArrayDevice,
    /// Present until it is dropped.
    storage: Option<Storage>,
    /// For an output, whose buffer nothing else holds: the array to give it back to, and its shape.
    owner: Option<(&'a mut Expr, Vec<usize>)>,
}

/// One argument of a [`Function`].
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A value.
    Bytes(&'a [u8]),
    /// An array of the function's device.
    Buffer(&'a Elements<'a>),
    /// This many bytes of a group's local memory.
    Local(usize),
}

impl<'a> Elements<'a> {
    /// Evaluates an input.
    pub fn read<T: Element>(array: &'a Array<T>) -> Result<Self> {
        let storage = Some(planner::into_storage(array.expr.clone())?);
        Ok(Self {
            device: array.device().clone(),
            storage,
            owner: None,
        })
    }

    /// Evaluates an output, and copies it if a clone, an expression or a graph shares it.
    pub fn write<T: Element>(array: &'a mut Array<T>) -> Result<Self> {
        let (device, element, shape) = (
            array.device().clone(),
            array.expr.element,
            array.shape().to_vec(),
        );
        let (storage, len) = (
            Some(planner::into_storage(array.expr.clone())?),
            array.len(),
        );
        let nothing = Expr::stored(
            &device,
            element,
            &[0],
            device.backend().allocate(element, 0)?,
        );
        drop(mem::replace(&mut array.expr, nothing));
        let mut elements = Self {
            device,
            storage,
            owner: Some((&mut array.expr, shape)),
        };
        let storage = elements.storage.as_mut().expect("it is live");
        elements.device.backend().unshare(storage, element, len)?;
        Ok(elements)
    }

    /// The array's device.
    pub fn device(&self) -> &ArrayDevice {
        &self.device
    }

    pub(crate) fn storage(&self) -> &Storage {
        self.storage.as_ref().expect("it is live")
    }

    /// The first byte of an array on the CPU. Only an output's may be written.
    pub fn on_host(&mut self) -> *mut u8 {
        cpu::address_of(self.storage.as_mut().expect("it is live"))
    }

    /// The address of an array on a CUDA device, and the use to declare.
    pub fn on_cuda(&mut self) -> (u64, Access<'_>) {
        let address = self.storage().get::<Buffer>().memory().as_raw();
        match (self.storage.as_mut().expect("it is live"), &self.owner) {
            (storage, Some(_)) => (address, Access::write(bytes_mut(storage))),
            (storage, None) => (address, Access::read(storage.get::<Buffer>().memory())),
        }
    }
}

impl Drop for Elements<'_> {
    fn drop(&mut self) {
        if let (Some((array, shape)), Some(storage)) = (self.owner.take(), self.storage.take()) {
            *array = Expr::stored(&self.device, array.element, &shape, storage);
        }
    }
}

/// A kernel on an OpenCL device, of which this build has none.
#[cfg(not(feature = "opencl"))]
pub enum Function {}

#[cfg(not(feature = "opencl"))]
#[allow(missing_docs, clippy::missing_safety_doc)]
impl Function {
    pub fn compile(device: &ArrayDevice, _: &str, _: &'static str, _: [u32; 3]) -> Result<Self> {
        Err(crate::Error::invalid(format!(
            "{device} is not an OpenCL device"
        )))
    }

    pub fn device(&self) -> &ArrayDevice {
        match *self {}
    }

    pub fn profile(device: &ArrayDevice) -> Result<cuda_kernel_ir::Profile> {
        Self::compile(device, "", "", [1; 3]).map(|function| match function {})
    }

    pub unsafe fn launch(&self, _: [u32; 3], _: &[Argument<'_>]) -> Result<()> {
        match *self {}
    }
}
