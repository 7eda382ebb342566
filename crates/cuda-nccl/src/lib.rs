//! Safe NCCL: collectives, sends and receives between GPUs.
//!
//! Each **rank** is one GPU, driven by one process or thread, and holds a [`Communicator`]. Those come
//! from a launcher by way of a [`Rendezvous`], or from [`Communicator::for_devices`].
//!
//! ```no_run
//! use cuda_nccl::cuda_driver::Context;
//! use cuda_nccl::{Reduction, Rendezvous};
//!
//! let rendezvous = Rendezvous::from_env()?;
//! let stream = Context::new(rendezvous.local_rank())?.new_stream()?;
//! let world = rendezvous.connect(stream.context())?;
//!
//! let mut gradient = stream.upload(&[0.5f32; 1024])?;
//! world.all_reduce_in_place(&stream, &mut gradient, Reduction::Average)?;
//! world.synchronize(&stream)?;
//! # Ok::<(), cuda_nccl::Error>(())
//! ```
//!
//! NCCL trusts its ranks to agree and to stay alive. This crate trusts neither:
//!
//! - Before an operation is enqueued, its ranks compare what they are about to do, over TCP. So a call
//!   waits until the peers have made theirs, though not for the GPU.
//! - A thread watches each communicator. When a peer dies, NCCL reports an error or work misses its
//!   deadline, it aborts the communicator, which ends the kernels. Their outputs are then undefined, and
//!   the next wait or download on their stream fails.
//!
//! Neither this crate's connections nor NCCL's are authenticated or encrypted. They stay on loopback
//! unless you or the launcher name another address.

mod agreement;
mod call;
mod communicator;
mod deadline;
mod escort;
mod group;
mod link;
mod raw;
mod reduction;
mod rendezvous;
mod state;
mod watchdog;

pub use communicator::Communicator;
pub use cuda_driver::{self, Error, ErrorKind, Result};
pub use group::Group;
pub use reduction::{Reducible, Reduction};
pub use rendezvous::Rendezvous;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock here guards a state that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
