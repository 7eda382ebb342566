//! OpenGL's buffers, textures and renderbuffers, and what raw calls register of Direct3D 9 to 11.
//!
//! **Register** an object once, which is slow, and **map** it for each frame. The graphics API owns
//! it while it is not mapped. Our work on it is then refused, also through a texture or a graph.
//!
//! ```no_run
//! # fn frames(vertex_buffer: u32) -> cuda_interop::Result<()> {
//! use cuda_interop::cuda_driver::Context;
//! use cuda_interop::graphics::{GraphicsBuffer, gl_device};
//!
//! let context = Context::new(gl_device()?.ordinal())?;
//! let stream = context.new_stream()?;
//! // SAFETY: the OpenGL buffer outlives this, and is drawn from only while it is not mapped.
//! let mut heights = unsafe { GraphicsBuffer::<f32>::from_gl(&context, vertex_buffer) }?;
//!
//! for frame in 0..100 {
//!     let mut mapped = heights.map(&stream)?;
//!     stream.fill(&mut mapped, frame as f32)?;
//!     mapped.unmap()?;
//!     // Draw here.
//! }
//! # Ok(())
//! # }
//! ```
//!
//! The OpenGL context must be current on the thread that registers, maps, unmaps or drops one.
//! Other threads may work on what is mapped.

mod buffer;
mod gl;
mod image;
mod mapped;

pub use buffer::GraphicsBuffer;
pub use gl::gl_device;
pub use image::GraphicsImage;
pub use mapped::Mapped;
