//! Arrays that read other code's memory, and copy it before they change.

use cuda_driver::DeviceBuffer;
use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::fused::Form;

use crate::backend::{Storage, cpu, cuda};
use crate::element::type_of;
use crate::error::{Result, require};
use crate::graph::Expr;
use crate::shape::{Steps, checked_len, dense_steps};
use crate::{Array, ArrayDevice, DeviceKind, Element};

/// Where an array's elements lie in some memory, counted in elements.
#[derive(Debug)]
pub struct Strided<'a> {
    /// The extent of each axis.
    pub shape: &'a [usize],
    /// The step along each axis.
    pub strides: &'a [isize],
    /// The place of the element whose coordinates are all 0.
    pub offset: usize,
}

impl Strided<'_> {
    /// An array of the CPU over `memory`.
    ///
    /// # Safety
    /// `memory` gives the same bytes each time. Each axis has a stride, and each element lies in it.
    pub unsafe fn on_host<T: Element>(
        &self,
        device: &ArrayDevice,
        memory: Box<dyn AsRef<[u8]> + Send + Sync>,
    ) -> Result<Array<T>> {
        require!(
            device.kind() == DeviceKind::Cpu,
            "host memory needs the CPU, not {device}"
        );
        let (element, bytes) = (type_of::<T>(), (*memory).as_ref());
        require!(
            bytes.as_ptr().cast::<T>().is_aligned(),
            "address {:p} is not aligned for {element}",
            bytes.as_ptr()
        );
        // Every operation of the CPU relies on this.
        require!(
            element != ScalarType::Bool || bytes.iter().all(|&byte| byte <= 1),
            "the memory of a bool array holds a byte that is neither 0 nor 1"
        );
        let len = bytes.len() / element.size();
        self.over(device, element, cpu::lent(memory), len)
            .map(Array::from_expr)
    }

    /// An array of a CUDA device over `memory`, which starts at a multiple of 16 bytes.
    ///
    /// # Safety
    /// Each axis has a stride, and each element lies in `memory`.
    pub unsafe fn on_cuda<T: Element>(
        &self,
        device: &ArrayDevice,
        memory: DeviceBuffer<u8>,
    ) -> Result<Array<T>> {
        let (element, len) = (type_of::<T>(), memory.len() / size_of::<T>());
        self.over(device, element, cuda::lent(device, memory)?, len)
            .map(Array::from_expr)
    }

    fn over(
        &self,
        device: &ArrayDevice,
        element: ScalarType,
        storage: Storage,
        len: usize,
    ) -> Result<Expr> {
        let (shape, count) = (self.shape, checked_len(self.shape)?);
        checked_len(&[len])?;
        if count == 0 {
            let nothing = device.backend().allocate(element, 0)?;
            return Ok(Expr::stored(device, element, shape, nothing));
        }
        let steps: Steps = (shape.iter().zip(self.strides))
            .map(|(&extent, &stride)| if extent == 1 { 0 } else { stride as i64 })
            .collect();
        let is_dense = (steps.iter().zip(dense_steps(shape)).zip(shape))
            .all(|((&step, dense), &extent)| extent == 1 || step == dense);
        if is_dense && count == len {
            return Ok(Expr::stored(device, element, shape, storage));
        }
        let offset = self.offset as i64;
        Ok(Expr::stored(device, element, &[len], storage).strided(shape, Form { offset, steps }))
    }
}
