//! The numbers on the device that conditional nodes test.

use std::sync::Arc;
use std::{fmt, iter};

use bytemuck::Pod;
use cuda_sys::driver::{self as sys, CUgraphConditionalHandle};

use super::{Capture, Setter, markers};
use crate::device::require_driver;
use crate::error::refuse;
use crate::kernel::{Lower, Lowering, sealed};
use crate::order::{Backing, Resource};
use crate::raw::output;
use crate::{Access, DeviceSlice, Param, ParamType, Result, Stream, ValueType};

/// A number inside a graph that decides, on the device, what one conditional node runs.
///
/// It is made in a capture, and given up to [`Stream::run_if`], [`run_if_else`](Stream::run_if_else),
/// [`run_while`](Stream::run_while) or [`run_switch`](Stream::run_switch). It is ordered as a buffer is.
///
/// [`Stream::set_condition`] copies a value from memory into it. A kernel can also set it, which
/// saves a launch: as a parameter it is a `cudaGraphConditionalHandle`, and takes `&mut condition`.
/// That launch must be recorded in the condition's capture, or in a body inside it, and only one of
/// its threads may call `cudaGraphSetConditional`.
#[doc(alias = "CUgraphConditionalHandle", alias = "cudaGraphSetConditional")]
#[must_use = "a capture fails if one of its conditions has no node"]
pub struct Condition {
    raw: CUgraphConditionalHandle,
    pub(super) resource: Resource,
    pub(super) capture: Arc<Capture>,
}

/// An integer that a [`Condition`] can be set from: `u8`, `i32`, `u32`, `i64` or `u64`.
///
/// Anything but zero is true. A negative number is no case of a switch.
pub trait ConditionValue: Pod + private::Sealed {}

mod private {
    pub trait Sealed {}
}

macro_rules! condition_values {
    ($($type:ty),*) => {$(
        impl private::Sealed for $type {}
        impl ConditionValue for $type {}
    )*};
}

condition_values!(u8, i32, u32, i64, u64);

impl Condition {
    /// The driver's handle.
    pub fn as_raw(&self) -> CUgraphConditionalHandle {
        self.raw
    }

    /// A write of it, to declare for raw work that sets it.
    pub fn access(&self) -> Access<'_> {
        Access::whole(&self.resource, true)
    }
}

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Condition({:#x})", self.raw)
    }
}

impl sealed::Param for Condition {}

impl Param for Condition {
    fn param_type() -> ParamType {
        ParamType::Value(ValueType::of::<CUgraphConditionalHandle>())
    }
}

impl<'a> Lower<'a, Condition> for &'a mut Condition {
    type Raw = CUgraphConditionalHandle;

    fn lower(self, lowering: &mut Lowering<'_, 'a>) -> Self::Raw {
        let condition: &'a Condition = self;
        lowering.accesses.push(condition.access());
        condition.raw
    }
}

impl Stream {
    /// In a capture, a condition that has the value `initial` whenever a replay reaches this point.
    /// It needs a driver for CUDA 12.3.
    ///
    /// ```no_run
    /// # use cuda_driver::{Condition, InOut, Kernel, LaunchConfig};
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let (stream, module) = (context.new_stream()?, context.load_ptx("")?);
    /// // __global__ void halve(unsigned* n, cudaGraphConditionalHandle more) {
    /// //     cudaGraphSetConditional(more, (*n /= 2) > 1);
    /// // }
    /// let halve: Kernel<(InOut<u32>, Condition)> = module.kernel("halve")?;
    /// let mut n = stream.upload(&[1000])?;
    /// let graph = stream.capture(|stream| {
    ///     stream.run_while(stream.new_condition(1)?, |body, more| {
    ///         // SAFETY: one thread changes one element, and sets the loop's condition.
    ///         unsafe { halve.launch(body, LaunchConfig::new(1, 1), (&mut n, more)) }
    ///     })
    /// })?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuGraphConditionalHandleCreate")]
    pub fn new_condition(&self, initial: u32) -> Result<Condition> {
        let condition = self.create_condition(initial)?;
        // The driver assigns the value once a replay, and a body may run more often.
        if condition.capture.outer.is_some() {
            self.assign(&condition, initial, None)?;
        }
        Ok(condition)
    }

    /// In a capture, a condition that takes the value of one element whenever a replay reaches this
    /// point. [`run_if`](Self::run_if) has an example.
    pub fn condition_from<'a, T: ConditionValue>(
        &self,
        value: impl Into<DeviceSlice<'a, T>>,
    ) -> Result<Condition> {
        let value = self.one_element(value.into())?;
        let condition = self.create_condition(0)?;
        self.assign(&condition, 0, Some(value))?;
        Ok(condition)
    }

    /// Records a small kernel that gives a condition the value of one element.
    /// [`run_while`](Self::run_while) has an example.
    pub fn set_condition<'a, T: ConditionValue>(
        &self,
        condition: &mut Condition,
        value: impl Into<DeviceSlice<'a, T>>,
    ) -> Result<()> {
        let mut captures = iter::successors(self.capture_state(), |inner| inner.outer.as_ref());
        if !captures.any(|capture| Arc::ptr_eq(capture, &condition.capture)) {
            refuse!(
                "a condition can be set only in the capture that made it, or in a body inside that"
            );
        }
        self.assign(condition, 0, Some(self.one_element(value.into())?))
    }

    fn one_element<'a, T>(&self, value: DeviceSlice<'a, T>) -> Result<Access<'a>> {
        self.context()
            .check_owns(value.context(), "the condition's value")?;
        if value.len() != 1 {
            refuse!(
                "a condition is set from one element, not from {}",
                value.len()
            );
        }
        Ok(value.access(false))
    }

    fn create_condition(&self, initial: u32) -> Result<Condition> {
        let Some(capture) = self.capture_state() else {
            refuse!("conditions exist only in graphs; make this one inside `Stream::capture`");
        };
        require_driver((12, 3), "a conditional node")?;
        let (context, flags) = (self.context(), sys::CU_GRAPH_COND_ASSIGN_DEFAULT);
        // SAFETY: the capture is locked meanwhile, and the call writes one handle and adds no work.
        let raw = unsafe {
            self.with_raw(&[], |stream| {
                let (graph, ..) = markers::position(stream)?;
                output(|raw| {
                    sys::cuGraphConditionalHandleCreate(
                        raw,
                        graph,
                        context.as_raw(),
                        initial,
                        flags,
                    )
                })
            })
        }?;
        capture.edit(|recording| recording.conditions += 1)?;
        Ok(Condition {
            raw,
            resource: Resource::new(context, Backing::None),
            capture: capture.clone(),
        })
    }

    /// `condition` is of this stream's capture or an outer one, and `value` is one integer.
    fn assign(
        &self,
        condition: &Condition,
        constant: u32,
        value: Option<Access<'_>>,
    ) -> Result<()> {
        let setter = Setter::of(self.context())?;
        let source = value.map_or((0, 0), |value| (value.span.start, value.span.bytes()));
        let accesses: Vec<_> = iter::once(condition.access()).chain(value).collect();
        // SAFETY: the kernel reads the value and writes the condition, which is in reach.
        unsafe {
            self.with_raw(&accesses, |raw| {
                setter.launch(raw, condition.raw, constant, source)
            })
        }
    }
}
