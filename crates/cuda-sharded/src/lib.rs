//! Lazy arrays that are split along one axis across ranks.
//!
//! A **rank** is one device with the process or thread that drives it, and [`Ranks`] is its handle on
//! all of them. Every rank runs the same program. Of a [`Sharded`] array it holds one **shard**, an ordinary
//! [`Array`](cuda_array::Array), so work between two exchanges fuses as usual.
//!
//! ```
//! use cuda_sharded::cuda_array::ArrayDevice;
//! use cuda_sharded::{Ranks, Result, Sharded};
//!
//! let energies = Ranks::run(&vec![ArrayDevice::cpu(); 3], |ranks| -> Result<f64> {
//!     let noise = Sharded::<f64>::normal(ranks, [32, 16], 0, 7)?;
//!     let slope = noise.roll(0, 1)? - &noise;
//!     Ok((&slope * &slope).sum()?.item()?)
//! })?;
//! assert_eq!(energies[0], energies[2]);
//! # Ok::<(), cuda_sharded::Error>(())
//! ```
//!
//! An operation that moves elements between ranks does so when it is called, and all ranks must call it.

mod elementwise;
mod error;
mod fft;
mod halo;
mod layout;
mod matmul;
mod npy;
mod ranks;
mod redistribute;
mod reduce;
mod sharded;
mod statistics;
mod window;

pub use cuda_array::{self, ErrorKind};
#[cfg(feature = "nccl")]
pub use cuda_nccl;
pub use elementwise::Operand;
pub use error::{Error, Result};
pub use ranks::Ranks;
pub use sharded::Sharded;
