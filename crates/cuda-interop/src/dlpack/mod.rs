//! DLPack 1.x, both ways, on CUDA and the CPU.
//!
//! A **producer** describes its memory in a managed tensor, and a **consumer** calls that tensor's
//! **deleter** when it has finished. An [`Export`] makes us the producer, and a [`Tensor`] the consumer.
//!
//! ```
//! use cuda_interop::dlpack::{Abi, Export, Layout, Tensor};
//!
//! let export = Export::from_vec(vec![1.0f32, 2.0, 3.0, 4.0], Layout::row_major([2, 2])?)?;
//! // SAFETY: there is one consumer, and no stream.
//! let raw = unsafe { export.tensor(Abi::Versioned, None) }?.into_raw();
//!
//! // SAFETY: it is a versioned tensor that we own, and nothing else uses its memory.
//! let elements = unsafe { Tensor::from_raw(raw, Abi::Versioned)?.into_host_buffer::<f32>() }?;
//! assert_eq!(*elements, [1.0, 2.0, 3.0, 4.0]);
//! # Ok::<(), cuda_interop::Error>(())
//! ```
//!
//! Handing memory over is `unsafe` in both directions: a tensor does not give the size of its
//! allocation, and nothing keeps the other library from using it.

#[cfg(feature = "array")]
mod array;
mod data_type;
mod device;
mod export;
mod import;
mod layout;
mod tensor;

pub use data_type::DataType;
pub use device::{TensorDevice, stream_number};
pub use export::Export;
pub use import::HostBuffer;
pub use layout::Layout;
pub use tensor::{Abi, Tensor};
