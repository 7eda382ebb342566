//! What a communicator leaves with a stream or a graph that has its work.
//!
//! With a stream, it makes the next wait or download fail if kernels were cut short. With a graph, it also
//! treats each replay as one group: the ranks compare it, and it has a deadline.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Mutex};

use cuda_driver::{Attachment, Error, ErrorKind, Result, Stream};

use crate::agreement::{Texts, shortened};
use crate::lock;
use crate::state::State;

pub(crate) struct Escort {
    state: Arc<State>,
    /// For a graph, what each peer must be replaying.
    replays: Mutex<BTreeMap<usize, String>>,
    has_reported: AtomicBool,
}

impl Escort {
    /// That of this communicator on `stream`.
    pub(crate) fn of(state: &Arc<State>, stream: &Stream) -> Arc<Self> {
        let make = || Self {
            state: state.clone(),
            replays: Mutex::default(),
            has_reported: AtomicBool::new(false),
        };
        stream.attach(|escort: &Self| Arc::ptr_eq(&escort.state, state), make)
    }

    /// Adds a captured group to what the ranks compare at each replay.
    pub(crate) fn add_group(&self, texts: Texts) {
        let mut replays = lock(&self.replays);
        let mut captured = lock(&self.state.captured);
        for (peer, text) in texts {
            // NCCL pairs a graph only with those of the same capture, however alike another is.
            let number = captured.entry(peer).or_default();
            *number += 1;
            let text = format!("{text} (captured group {number})");
            let whole = match replays.remove(&peer) {
                Some(earlier) => format!("{earlier}; {text}"),
                None => format!("a replay of {text}"),
            };
            replays.insert(peer, shortened(whole));
        }
    }
}

impl Attachment for Escort {
    fn report(&self) -> Result<()> {
        self.state.look_for_failed_peers();
        match self.state.check() {
            Err(error)
                if self.state.has_cut_work_short.load(Acquire)
                    && !self.has_reported.swap(true, Relaxed) =>
            {
                Err(error.during("an operation of NCCL was cut short"))
            }
            _ => Ok(()),
        }
    }

    fn check_outputs(&self) -> Result<()> {
        self.report()
    }

    fn replay(&self, stream: &Stream, launch: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let _turn = self.state.take_turn(stream.context())?;
        let texts = lock(&self.replays).clone().into_iter().collect();
        self.state.agree(&texts)?;
        self.state.enqueue(stream, launch)
    }

    fn check_nesting(&self) -> Result<()> {
        let message = "a graph with operations of NCCL cannot be part of another, since the ranks \
                       could not compare its replays; capture the operations again instead";
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}
