//! Memory and semaphores that another API has exported: Vulkan, wgpu on Vulkan, or Direct3D.
//!
//! Import an allocation as an [`ExternalMemory`], and map buffers and images in it. Each of those
//! has one **owner** at a time, at first the other API. While that owns it, our work on it is
//! refused, also through a texture or a graph. An [`ExternalSemaphore`] passes it back and forth
//! without blocking the host.
//!
//! ```no_run
//! # #[cfg(unix)]
//! # fn frames(memory_fd: std::os::fd::OwnedFd, semaphore_fd: std::os::fd::OwnedFd) -> cuda_interop::Result<()> {
//! use cuda_interop::cuda_driver::Context;
//! use cuda_interop::external::{ExternalMemory, ExternalSemaphore, MemoryHandle, SemaphoreHandle};
//!
//! let context = Context::new(0)?;
//! let stream = context.new_stream()?;
//! // SAFETY: Vulkan has exported an allocation of 4096 bytes, and a timeline semaphore.
//! let memory = unsafe { ExternalMemory::import(&context, MemoryHandle::OpaqueFd(memory_fd), 4096) }?;
//! let turns = unsafe { ExternalSemaphore::import(&context, SemaphoreHandle::TimelineFd(semaphore_fd)) }?;
//! let mut heights = memory.map_buffer::<f32>(0, 1024)?;
//!
//! for frame in 0..100 {
//!     // SAFETY: Vulkan uses the buffer only between an odd value and the next, which it signals.
//!     unsafe { turns.wait(&stream, 2 * frame, &[&heights]) }?;
//!     stream.fill(&mut heights, frame as f32)?;
//!     turns.signal(&stream, 2 * frame + 1, &[&heights])?;
//!     // Submit Vulkan's work for the frame here.
//! }
//! # Ok(())
//! # }
//! ```
//!
//! The handles of Windows are type-checked, and have never been run.

mod handle;
mod mapping;
mod memory;
mod semaphore;

pub use handle::{MemoryHandle, SemaphoreHandle};
pub use mapping::{External, ExternalBuffer, ExternalImage, Mapping};
pub use memory::ExternalMemory;
pub use semaphore::ExternalSemaphore;
