//! What kernels written in Rust keep with a stream, and report when the host has waited for it.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use crate::order::{Backing, Resource, Timeline};
use crate::raw::lock;
use crate::{Context, Result, Stream};

/// The state of `cuda-kernel` for one stream or one graph. It is not promised to stay.
#[doc(hidden)]
pub trait Attachment: Any + Send + Sync {
    /// Returns, once, a failure that finished work has left.
    fn report(&self) -> Result<()>;
}

pub(crate) type Attached = Vec<Arc<dyn Attachment>>;

/// Those of a stream, or of all the streams of a capture.
#[derive(Default)]
pub(crate) struct Attachments {
    own: OnceLock<Arc<dyn Attachment>>,
    /// Those of the graphs that it has replayed.
    replayed: Mutex<Attached>,
}

impl Attachments {
    pub(crate) fn all(&self) -> Attached {
        let replayed = lock(&self.replayed);
        self.own
            .get()
            .into_iter()
            .chain(&*replayed)
            .cloned()
            .collect()
    }

    /// Drops its own attachment once the work on `timeline` so far is over, without blocking. So
    /// that work may use the attachment's memory without declaring it.
    pub(super) fn retire(&mut self, context: &Context, timeline: &Arc<Timeline>) {
        let Some(own) = self.own.take() else { return };
        if !timeline.is_known_finished(timeline.latest()) {
            Resource::used_so_far(context, Backing::Owned(Box::new(own)), timeline)
                .drop_without_blocking();
        }
    }

    pub(crate) fn add_replayed(&self, attached: &Attached) {
        for new in attached {
            let mut replayed = lock(&self.replayed);
            if !replayed.iter().any(|known| Arc::ptr_eq(known, new)) {
                replayed.push(new.clone());
            }
        }
    }

    /// Runs `wait`, which blocks until the stream is idle, and then reports.
    pub(crate) fn after(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        // A graph that is gone by now has no replay that the wait does not cover.
        let is_last = |one: &mut Arc<dyn Attachment>| Arc::strong_count(one) == 1;
        let gone: Attached = lock(&self.replayed).extract_if(.., is_last).collect();
        wait()?;
        report(&gone).and(report(&self.all()))
    }
}

/// Reports them all, and returns the first failure.
pub(crate) fn report(attached: &Attached) -> Result<()> {
    attached
        .iter()
        .map(|one| one.report())
        .fold(Ok(()), Result::and)
}

impl Stream {
    /// The attachment of this stream, or of its capture, which `make` makes at first. That of a
    /// stream outlives the stream's work.
    #[doc(hidden)]
    #[inline]
    pub fn attachment(&self, make: impl FnOnce() -> Arc<dyn Attachment>) -> &dyn Attachment {
        &**self.attachments().own.get_or_init(make)
    }

    #[inline]
    pub(crate) fn attachments(&self) -> &Attachments {
        (self.capture_state()).map_or(&self.0.attachments, |capture| &*capture.attachments)
    }
}
