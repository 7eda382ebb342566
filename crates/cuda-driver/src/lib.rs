//! The CUDA driver API behind safe types.
//!
//! ```no_run
//! use cuda_driver::{Context, In, InOut, Kernel};
//!
//! # fn main() -> cuda_driver::Result<()> {
//! # let ptx = "";
//! let context = Context::new(0)?;
//! let stream = context.new_stream()?;
//! let saxpy: Kernel<(f32, In<f32>, InOut<f32>, usize)> = context.load_ptx(ptx)?.kernel("saxpy")?;
//!
//! let x = stream.upload(&[1.0f32, 2.0, 3.0])?;
//! let mut y = stream.zeros::<f32>(x.len())?;
//! // SAFETY: the kernel touches the first `n` elements of each buffer.
//! unsafe { saxpy.launch(&stream, saxpy.cover(x.len())?, (2.0, &x, &mut y, x.len())) }?;
//! assert_eq!(stream.download(&y)?, [2.0, 4.0, 6.0]);
//! # Ok(())
//! # }
//! ```
//!
//! # What is safe
//!
//! No safe call can overrun a buffer, race two streams or outlive what it uses.
//!
//! - Every resource keeps its [`Context`] alive, and may be used and dropped on any thread.
//! - Every allocation remembers its writers and readers. A [`Stream`] waits for those on other
//!   streams, so work sees the data of program order. Work on one stream adds no driver calls.
//! - A copy from or to a borrowed slice is finished with that slice when it returns.
//!
//! Launching a hand-written [`Kernel`] is `unsafe`, since nothing can check what it indexes.
//! [`Stream::with_raw`] is the door to calls that this crate does not wrap, and [`library`] is the
//! foundation for wrapping a whole library.

mod context;
mod device;
mod error;
mod graph;
mod image;
mod kernel;
pub mod library;
mod memory;
mod module;
pub mod nvtx;
mod order;
mod process;
mod raw;
mod stream;
mod tensor_map;
mod transfer;

pub use context::{
    CachePreference, Context, ContextOptions, GreenContext, Limit, MemoryInfo, Scheduling,
};
pub use cuda_basic_types::ErrorKind;
/// ```
/// use cuda_driver::KernelValue;
/// use cuda_driver::types::float3;
///
/// // struct Light { float3 position; bool is_on; double power; };
/// #[derive(Clone, Copy, KernelValue)]
/// #[repr(C)]
/// struct Light { position: float3, is_on: bool, power: f64 }
/// ```
///
/// Each field must be a `KernelValue`, so none is a host pointer. `Complex<f32>` is aligned to 4 bytes and
/// `cuComplex` to 8, so use `float2` for such a field. The derive needs the `derive` feature.
#[cfg(feature = "derive")]
pub use cuda_kernel_macros::KernelValue;
pub use device::{
    AtomicOperation, AtomicSupport, Device, DeviceAttribute, DeviceUuid, PeerLink, driver_version,
};
pub use error::{Error, ErrorCode, Result};
pub use graph::{
    Condition, ConditionValue, CopyNode, EventNode, FillNode, Graph, GraphBuilder, HostNode,
    KernelNode, Node, Recorder, ValueNode,
};
pub use image::{AddressMode, ArrayLayout, CudaArray, Filter, Sampler, Surface, Texture};
pub use kernel::{
    Argument, ArgumentList, Arguments, Dynamic, In, InOut, Kernel, KernelAttributes, KernelValue,
    LaunchConfig, Out, Param, ParamType, Signature, ValueType,
};
pub use memory::{
    Advice, DeviceBuffer, DeviceRegion, DeviceRegionMut, DeviceSlice, DeviceSliceMut, Extent,
    ForeignBuffer, HostMut, HostRef, IpcBuffer, IpcEvent, Location, ManagedBuffer, MemoryKind,
    MemoryPool, ModuleGlobal, PinnedBuffer, PitchedBuffer, Placement, PointerInfo, PoolUsage,
    RegisteredBuffer, Signal, VirtualBuffer, Visibility,
};
#[cfg(unix)]
pub use memory::{ImportedPool, ShareableBuffer};
pub use module::{Library, LinkedCubin, Module, ModuleLinker};
#[doc(hidden)]
pub use order::Custody;
pub use order::{Access, Tracked};
#[doc(hidden)]
pub use stream::attachment::Attachment;
pub use stream::{
    AddressGuard, Completion, Event, FenceDomain, HostBuffers, L2Window, Stream, Until, ValueOp,
    Word, WordMut, WordValue,
};
pub use tensor_map::{L2Promotion, Swizzle, Tensor, TensorLayout, TensorMap};
pub use {bytemuck, cuda_basic_types as types};

#[cfg(doctest)]
#[doc = include_str!("../tests/compile_fail.md")]
#[doc = include_str!("../tests/compile_fail_memory.md")]
struct CompileFail;

#[cfg(all(doctest, feature = "derive"))]
#[doc = include_str!("../tests/derive.md")]
struct Derive;
