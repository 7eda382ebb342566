//! CUDA arrays, and the texture and surface objects through which kernels reach them.

mod adopted;
mod array;
mod layout;
mod object;
mod sampler;
mod surface;
mod texture;

pub use array::CudaArray;
pub use layout::ArrayLayout;
pub use sampler::{AddressMode, Filter, Sampler};
pub use surface::Surface;
pub use texture::Texture;
