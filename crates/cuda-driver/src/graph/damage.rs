//! Ending captures when the body of a conditional node has been spoiled, as by a call that waits.
//!
//! The driver frees the graph of a spoiled capture as it ends, even a body that its node still owns, and
//! crashes when it next walks that node. So such a body is *held*: it ends only after the whole graph's
//! capture has, and that graph is leaked. Where that is not enough, because a capture around the body is
//! spoiled too or the body is already gone, the captures are *stuck*, and never end.

use std::mem;

use cuda_sys::driver::{self as sys, CUgraph, CUstreamCaptureStatus as Status};

use crate::{Error, ErrorKind, Result, Stream};

/// The streams of one capture, beginning with the one that it began on.
pub(super) type Streams = Vec<Stream>;

/// What has gone wrong in the bodies inside one capture.
#[derive(Default)]
pub(super) struct Damage {
    held: Vec<Streams>,
    is_stuck: bool,
}

impl Damage {
    pub(super) fn add(&mut self, inner: Self) {
        self.held.extend(inner.held);
        self.is_stuck |= inner.is_stuck;
    }

    /// Ends a body's capture by `end` if that is safe. Returns the damage to the capture around it too.
    pub(super) fn end_body(
        mut self,
        streams: Streams,
        end: impl FnOnce() -> Result<CUgraph>,
    ) -> (Result<CUgraph>, Self) {
        let outcome = match check_unspoiled(&streams[0]) {
            Ok(()) if self.is_stuck => Err(spoiled()),
            Ok(()) => end().inspect_err(|_| self.is_stuck = true),
            Err(error) => {
                self.is_stuck |= !self.held.is_empty();
                Err(error)
            }
        };
        if outcome.is_err() {
            self.held.push(streams);
        }
        (outcome, self)
    }

    /// Ends a whole graph's capture by `end` if that is safe, and then those of the held bodies. The outer
    /// error is that of a capture which is stuck.
    pub(super) fn end_graph(
        self,
        streams: Streams,
        end: impl FnOnce() -> Result<CUgraph>,
    ) -> Result<Result<CUgraph>> {
        if self.held.is_empty() {
            return Ok(end());
        }
        let ended = match self.is_stuck {
            true => Err(spoiled()),
            false => check_unspoiled(&streams[0]).and_then(|()| end()),
        };
        if let Err(error) = ended {
            // Destroying a stream would end its capture.
            mem::forget((streams, self.held));
            return Err(error.noting(
                "; the driver cannot end this capture without crashing, so other code can no longer wait \
                 for the whole device in this process",
            ));
        }
        for body in self.held {
            let end = || {
                // SAFETY: the stream is capturing, and nothing will use its graph or the one around it again.
                Ok(unsafe { sys::cuStreamEndCapture(body[0].as_raw(), &mut CUgraph::default()) }?)
            };
            let _ = body[0].context().with_current(end);
        }
        Ok(Err(spoiled()))
    }
}

fn check_unspoiled(stream: &Stream) -> Result<()> {
    let mut status = Status::CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: the stream is live, and the call writes one integer.
    let ask = || Ok(unsafe { sys::cuStreamIsCapturing(stream.as_raw(), &mut status) }?);
    stream.context().with_current(ask)?;
    match status {
        Status::CU_STREAM_CAPTURE_STATUS_ACTIVE => Ok(()),
        _ => Err(spoiled()),
    }
}

fn spoiled() -> Error {
    let message =
        "an earlier call, such as one that waits, spoiled the capture of a conditional node's body";
    Error::new(ErrorKind::Library, message)
}
