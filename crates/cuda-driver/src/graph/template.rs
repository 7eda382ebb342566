//! A graph's description, from which the executable graph is made.

use std::sync::{Arc, Mutex};

use cuda_sys::driver::{self as sys, CUgraph, CUgraph_st};

use crate::process;
use crate::raw::{Handle, lock};

/// The driver does not let two threads use one at once.
pub(super) struct Template(Mutex<Handle<CUgraph_st>>);

impl Template {
    /// Takes over a new graph.
    pub(super) fn new(raw: CUgraph) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Handle(raw))))
    }

    /// Exchanges the graphs of the two.
    pub(super) fn swap(&self, other: &Self) {
        std::mem::swap(&mut *lock(&self.0), &mut *lock(&other.0));
    }

    pub(super) fn with<R>(&self, calls: impl FnOnce(CUgraph) -> R) -> R {
        let raw = lock(&self.0);
        calls(raw.0)
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        let raw = *lock(&self.0);
        // SAFETY: the graph is ours, and copies of it do not depend on it.
        process::clean_up(move || drop(unsafe { sys::cuGraphDestroy({ raw }.0) }));
    }
}
