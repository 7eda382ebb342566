//! The ordering of work between streams.
//!
//! Each stream has a [`Timeline`], which numbers the work enqueued on it. Each [`Resource`] has a
//! [`History`] of the numbers that used it, by byte range. New work is declared as a list of
//! [`Access`]es: [`enqueue`] claims them, makes the stream wait for conflicting uses on other
//! streams, runs the raw calls, and adds the new uses as it gives up the claims.

mod access;
mod archive;
mod custody;
mod enqueue;
mod events;
mod history;
mod repeat;
mod resource;
mod timeline;
mod tracked;
mod uncontended;
mod users;

pub use access::Access;
pub(crate) use access::{Accesses, Span};
pub use custody::Custody;
pub(crate) use enqueue::{Part, enqueue};
pub(crate) use events::SpareEvents;
pub(crate) use history::{History, Queue};
pub(crate) use resource::{Backing, Resource};
pub(crate) use timeline::{Ticket, Timeline};
pub use tracked::Tracked;
pub(crate) use uncontended::enqueue_uncontended;

/// Work with up to this many accesses is ordered without allocating.
const USUAL_ACCESSES: usize = 12;
