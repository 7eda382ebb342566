//! Keeping graph captures apart from calls that wait for the whole device, which would spoil them.

use std::mem;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use super::State;
use crate::raw::lock;
use crate::{Context, Error, ErrorKind, Result, process};

/// It ends a wait for a capture that is itself waiting for this thread.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Unique among live threads. Unlike the standard one, it can be had while a thread is being torn
/// down, when handles are still dropped.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ThreadId(usize);

impl ThreadId {
    fn current() -> Self {
        thread_local!(static PLACE: u8 = const { 0 });
        PLACE.with(|place| Self(std::ptr::from_ref(place).addr()))
    }
}

/// Lets in any number of captures, or any number of [`Pass`]es.
#[derive(Default)]
pub(super) struct Gate {
    inside: Mutex<Inside>,
    changed: Condvar,
}

#[derive(Default)]
struct Inside {
    /// A capture counts from when it asks to begin, so that passes cannot starve it.
    captures: Vec<ThreadId>,
    passes: Vec<ThreadId>,
    /// What is dropped when the last capture ends.
    postponed: Vec<Box<dyn Send>>,
}

/// While it lives, no other thread begins a capture.
pub(super) struct Pass<'a>(&'a Gate, ThreadId);

impl Gate {
    /// A pass, unless a graph is being captured.
    pub(super) fn try_pass(&self) -> Option<Pass<'_>> {
        self.pass(lock(&self.inside)).ok()
    }

    /// A pass, once other threads' captures have ended.
    fn await_pass(&self) -> Option<Pass<'_>> {
        let this = ThreadId::current();
        let only_others =
            |inside: &mut Inside| !inside.captures.is_empty() && !inside.captures.contains(&this);
        let waited = self
            .changed
            .wait_timeout_while(lock(&self.inside), LONGEST_WAIT, only_others);
        self.pass(waited.unwrap_or_else(PoisonError::into_inner).0)
            .ok()
    }

    fn pass<'a>(
        &'a self,
        mut inside: MutexGuard<'a, Inside>,
    ) -> Result<Pass<'a>, MutexGuard<'a, Inside>> {
        if !inside.captures.is_empty() {
            return Err(inside);
        }
        let this = ThreadId::current();
        inside.passes.push(this);
        Ok(Pass(self, this))
    }

    fn drop_between_captures(&self, value: Box<dyn Send>) {
        match self.pass(lock(&self.inside)) {
            Ok(_pass) => drop(value),
            Err(mut inside) => inside.postponed.push(value),
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut inside = lock(&self.0.inside);
        remove_one(&mut inside.passes, self.1);
        if !inside.captures.is_empty() {
            self.0.changed.notify_all();
        }
    }
}

fn remove_one(threads: &mut Vec<ThreadId>, thread: ThreadId) {
    if let Some(index) = threads.iter().position(|&other| other == thread) {
        threads.swap_remove(index);
    }
}

impl Context {
    /// Counts a capture by this thread, and waits until no other thread has a pass.
    pub(crate) fn enter_capture(&self) -> ThreadId {
        let (gate, this) = (&self.0.gate, ThreadId::current());
        let mut inside = lock(&gate.inside);
        inside.captures.push(this);
        let others = |inside: &mut Inside| inside.passes.iter().any(|&holder| holder != this);
        drop(gate.changed.wait_while(inside, others));
        this
    }

    /// Ends what [`enter_capture`](Self::enter_capture) began on that thread.
    pub(crate) fn leave_capture(&self, thread: ThreadId) {
        let mut inside = lock(&self.0.gate.inside);
        remove_one(&mut inside.captures, thread);
        if !inside.captures.is_empty() {
            return;
        }
        let postponed = mem::take(&mut inside.postponed);
        drop(inside);
        self.0.gate.changed.notify_all();
        for value in postponed {
            // Another capture may have begun by now.
            self.dispose(move |context| {
                context.0.gate.drop_between_captures(value);
                Ok(())
            });
        }
    }

    /// Wraps `value` so that it is dropped while none of this context's graphs is being captured.
    pub(crate) fn outliving_captures<T: Send + Sync + 'static>(
        &self,
        value: T,
    ) -> impl Send + Sync + use<T> {
        struct Outliving<T: Send + 'static>(Weak<State>, Option<T>);
        impl<T: Send + 'static> Drop for Outliving<T> {
            fn drop(&mut self) {
                if let Some(state) = self.0.upgrade() {
                    state.gate.drop_between_captures(Box::new(self.1.take()));
                }
            }
        }
        Outliving(Arc::downgrade(&self.0), Some(value))
    }

    /// [`with_current`](Self::with_current), for raw calls that wait for the whole device and so
    /// would spoil a graph capture. No capture begins until they return, and they must not call
    /// this crate.
    ///
    /// Another thread's capture is awaited for up to five seconds. After that, or during this
    /// thread's own, the error says that `action` must come first.
    pub fn between_captures<R>(
        &self,
        action: &str,
        calls: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        process::check_may_call()?;
        let Some(_pass) = self.0.gate.await_pass() else {
            let message = format!(
                "{action} waits for the whole device, which would spoil a graph capture; \
                 do it before the capture begins"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        self.with_current(calls)
    }
}
