//! What other crates keep with a stream or a graph, and report when the host has waited for it.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use crate::order::{Backing, Resource, Timeline};
use crate::raw::lock;
use crate::{Context, Result, Stream};

/// The state of `cuda-kernel` or `cuda-nccl` for one stream or one graph. It is not promised to stay.
#[doc(hidden)]
pub trait Attachment: Any + Send + Sync {
    /// Returns, once, a failure that finished work has left.
    fn report(&self) -> Result<()>;

    /// Fails a download, if work on the stream has left its outputs undefined.
    fn check_outputs(&self) -> Result<()> {
        Ok(())
    }

    /// Runs `launch`, which enqueues a replay of its graph on the stream, or refuses to.
    fn replay(&self, _: &Stream, launch: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        launch()
    }

    /// Fails if its graph must not become part of another.
    fn check_nesting(&self) -> Result<()> {
        Ok(())
    }
}

pub(crate) type Attached = Vec<Arc<dyn Attachment>>;

/// Those of a stream, or of all the streams of a capture.
#[derive(Default)]
pub(crate) struct Attachments {
    own: OnceLock<Arc<dyn Attachment>>,
    /// Those of the graphs that it has replayed, and those from [`Stream::attach`].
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

    pub(crate) fn check_outputs(&self) -> Result<()> {
        (lock(&self.replayed).iter()).try_for_each(|one| one.check_outputs())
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

/// Runs `launch` inside the [`Attachment::replay`] of each.
pub(crate) fn replay(
    attached: &[Arc<dyn Attachment>],
    stream: &Stream,
    launch: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    match attached {
        [] => launch(),
        [first, rest @ ..] => first.replay(stream, &mut || replay(rest, stream, launch)),
    }
}

pub(crate) fn check_nesting(attached: &Attached) -> Result<()> {
    attached.iter().try_for_each(|one| one.check_nesting())
}

impl Stream {
    /// A further attachment, which `make` makes unless one `is_wanted`. A capture hands it to its
    /// graph. Any other stream keeps it until a wait that begins after the result is dropped.
    #[doc(hidden)]
    pub fn attach<A: Attachment>(
        &self,
        is_wanted: impl Fn(&A) -> bool,
        make: impl FnOnce() -> A,
    ) -> Arc<A> {
        let mut all = lock(&self.attachments().replayed);
        let of_type = |one: &Arc<dyn Attachment>| Arc::downcast(one.clone()).ok();
        let found = all.iter().filter_map(of_type).find(|one| is_wanted(one));
        found.unwrap_or_else(|| {
            let new = Arc::new(make());
            all.push(new.clone());
            new
        })
    }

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
