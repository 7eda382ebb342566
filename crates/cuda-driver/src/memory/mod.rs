//! Memory that the device can reach, and views of it.

mod area;
mod buffer;
mod extent;
mod foreign;
mod global;
mod growable;
mod guard;
mod ipc;
mod managed;
mod migration;
mod peer;
mod pinned;
mod pitched;
mod pointer;
mod pool;
mod region;
mod registered;
#[cfg(unix)]
mod shareable;
#[cfg(unix)]
mod shared_pool;
mod signal;
mod slice;
mod unpooled;
mod user_pool;
mod view;

pub(crate) use area::{Area, Place};
pub use buffer::DeviceBuffer;
pub use extent::Extent;
pub use foreign::ForeignBuffer;
pub use global::ModuleGlobal;
pub use growable::VirtualBuffer;
pub use guard::{HostMut, HostRef};
pub use ipc::{IpcBuffer, IpcEvent};
pub use managed::{Advice, Location, ManagedBuffer, Placement};
pub use migration::Visibility;
pub(crate) use pinned::PinnedBlock;
pub use pinned::PinnedBuffer;
pub use pitched::PitchedBuffer;
pub use pointer::{MemoryKind, PointerInfo};
pub use pool::{MemoryPool, PoolUsage};
pub(crate) use pool::{PoolState, PooledBlock};
pub(crate) use region::{Region, byte_size, linear_memory};
pub use registered::RegisteredBuffer;
#[cfg(unix)]
pub use shareable::ShareableBuffer;
#[cfg(unix)]
pub use shared_pool::ImportedPool;
pub use signal::Signal;
pub use slice::{DeviceSlice, DeviceSliceMut};
pub(crate) use view::whole_region;
pub use view::{DeviceRegion, DeviceRegionMut};
