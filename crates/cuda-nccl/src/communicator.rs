//! One rank's membership of a set of GPUs.

use std::ffi::c_char;
use std::net::Ipv4Addr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fmt, panic, thread};

use cuda_driver::{Access, Context, Error, ErrorKind, Result, Stream, Tracked, refuse};
use cuda_sys::nccl::{self, cudaStream_t, ncclComm_t, ncclUniqueId};

use crate::agreement::Intent;
use crate::link::{self, Deadline, Link};
use crate::rendezvous::{USUAL_TIMEOUT, check_interface};
use crate::watchdog::{RawResult, State, Watched, explained};
use crate::{Group, lock};

/// One rank of a set of GPUs. All ranks must call the same collectives in the same order.
///
/// After a disagreement, a lost peer or a missed deadline it is broken for good: every call returns
/// that first error. A drop waits for its work, which has a deadline, and then at most five seconds.
///
/// ```no_run
/// use cuda_nccl::cuda_driver::Context;
/// use cuda_nccl::{Communicator, Reduction, Result};
///
/// fn work(world: Communicator) -> Result<()> {
///     let stream = world.context().new_stream()?;
///     let mut count = stream.upload(&[1u32])?;
///     world.all_reduce_in_place(&stream, &mut count, Reduction::Sum)?;
///     world.synchronize(&stream)
/// }
///
/// let ranks = Communicator::for_devices(&[Context::new(0)?, Context::new(1)?])?;
/// let threads: Vec<_> = ranks.into_iter().map(|it| std::thread::spawn(|| work(it))).collect();
/// threads.into_iter().try_for_each(|thread| thread.join().unwrap())?;
/// # Ok::<(), cuda_nccl::Error>(())
/// ```
#[doc(alias = "ncclComm_t")]
pub struct Communicator {
    watched: Tracked<Watched>,
    /// Held from a check until its work is enqueued, so that both happen in one order.
    turn: Mutex<()>,
    is_checked: AtomicBool,
}

impl Communicator {
    /// A rank for each context, in one process. Give each a thread, since its calls wait for the others'.
    ///
    /// # Errors
    /// Those of [`Rendezvous::connect`](crate::Rendezvous::connect).
    #[doc(alias = "ncclCommInitAll")]
    pub fn for_devices(contexts: &[Context]) -> Result<Vec<Self>> {
        let ordinals: Vec<_> = contexts.iter().map(|it| it.device().ordinal()).collect();
        if contexts.is_empty() || (1..ordinals.len()).any(|i| ordinals[..i].contains(&ordinals[i]))
        {
            refuse!("a communicator needs one or more different devices, not {ordinals:?}");
        }
        let (listener, address) = link::listen((Ipv4Addr::LOCALHOST, 0).into())?;
        let (size, deadline) = (contexts.len(), Deadline::after(USUAL_TIMEOUT));
        let start = &|rank: usize| {
            let link = match rank {
                0 => Link::host(&listener, size, deadline),
                _ => Link::join(&[address], rank, size, deadline),
            };
            Self::over(link?, &contexts[rank], USUAL_TIMEOUT)
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..size)
                .map(|rank| scope.spawn(move || start(rank)))
                .collect();
            let ranks = threads.into_iter().map(|thread| thread.join());
            ranks
                .map(|rank| rank.unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect()
        })
    }

    pub(crate) fn over(link: Link, context: &Context, timeout: Duration) -> Result<Self> {
        let interface = env::var_os("NCCL_SOCKET_IFNAME");
        check_interface(link.host, interface.is_some_and(|name| !name.is_empty()))?;
        let ordinal = context.device().ordinal();
        if context.as_raw() != Context::new(ordinal)?.as_raw() {
            refuse!("NCCL works only in a primary context, which `Context::new({ordinal})` gives");
        }
        // A rank without NCCL says so here, while the others can still hear of it.
        nccl::library().map_err(cuda_sys::Error::<nccl::ncclResult_t>::from)?;
        // NCCL allocates outside the pool, and its ranks cannot try a second time alone.
        context.reclaim_memory()?;
        let watched = context.with_current(|| {
            let id = share_id(&link, Deadline::after(timeout))?;
            Watched::start(link, id, context, timeout)
        })?;
        Ok(Self {
            watched: Tracked::new(context, watched),
            turn: Mutex::new(()),
            is_checked: AtomicBool::new(true),
        })
    }

    /// A new communicator of the ranks that give the same `colour`, numbered in the order of their
    /// `key`s and then of their present ranks. Every rank must call it.
    ///
    /// ```no_run
    /// # fn rows(world: &cuda_nccl::Communicator) -> cuda_nccl::Result<()> {
    /// let row = world.split(world.rank() as u32 / 4, 0)?;
    /// assert_eq!(row.rank(), world.rank() % 4);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "ncclCommSplit")]
    pub fn split(&self, colour: u32, key: i64) -> Result<Self> {
        let (state, _turn) = (self.state(), lock(&self.turn));
        state.check()?;
        let link =
            (state.link.split(colour, key, state.deadline())).map_err(|it| state.fail(it))?;
        let timeout = *lock(&state.timeout);
        Self::over(link, self.context(), timeout)
    }

    /// Its number, from 0.
    pub fn rank(&self) -> usize {
        self.state().link.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.state().link.size()
    }

    /// The context of its streams and buffers.
    pub fn context(&self) -> &Context {
        self.watched.context()
    }

    /// Starts a group of operations that make progress together.
    pub fn group(&self) -> Group<'_> {
        Group::new(self)
    }

    /// Sets how long to wait for a peer's call, and for an operation to finish on the GPU. The second
    /// includes whatever is before it in its stream.
    pub fn set_timeout(&self, timeout: Duration) {
        *lock(&self.state().timeout) = timeout;
    }

    /// Turns the comparison of each operation with the peers' off or on. Without it, a call does not
    /// wait for theirs.
    ///
    /// # Safety
    /// All ranks change it between the same two operations. While it is off, they agree on every
    /// operation, type, count and root.
    pub unsafe fn set_checked(&self, is_checked: bool) {
        self.is_checked.store(is_checked, Ordering::Relaxed);
    }

    /// Waits for `stream`, for no longer than the timeout, and then [checks](Self::check). This is
    /// what gives the replay of a graph a deadline.
    pub fn synchronize(&self, stream: &Stream) -> Result<()> {
        if stream.is_capturing() {
            refuse!("a capturing stream cannot be waited for");
        }
        let state = self.state();
        (state.poll("the stream did not finish", &mut || stream.is_done()))
            .map_err(|it| state.fail(it))?;
        stream.synchronize()
    }

    /// The error that broke the communicator, if any. Success means that work which had finished before
    /// this call was not cut short. It does not block.
    #[doc(alias = "ncclCommGetAsyncError")]
    pub fn check(&self) -> Result<()> {
        self.state().check()
    }

    /// Breaks the communicator, from any thread: its kernels end, and the peers' next calls fail.
    #[doc(alias = "ncclCommAbort")]
    pub fn abort(&self) {
        self.state().fail(Error::new(
            ErrorKind::Library,
            "the communicator was aborted",
        ));
    }

    fn state(&self) -> &State {
        &self.watched.0
    }

    /// Compares `intent` with the peers', and makes `calls` as one group of NCCL.
    ///
    /// # Safety
    /// `calls` do what `intent` says, and touch only what `accesses` declares.
    pub(crate) unsafe fn enqueue<'a>(
        &'a self,
        stream: &Stream,
        intent: &Intent,
        mut accesses: Vec<Access<'a>>,
        calls: Option<&dyn Fn(ncclComm_t, cudaStream_t) -> RawResult>,
    ) -> Result<()> {
        let state = self.state();
        if stream.context().as_raw() != self.context().as_raw() {
            refuse!("the stream belongs to another context than the communicator");
        }
        // This refuses a stream callback, which must not take a lock.
        self.context()
            .with_current(|| intent.check_own(self.rank()))?;
        let _turn = lock(&self.turn);
        state.check()?;
        // From here on the peers count on this rank, so any failure breaks the communicator.
        if self.is_checked.load(Ordering::Relaxed) {
            (intent.agree(&state.link, state.deadline())).map_err(|it| state.fail(it))?;
        }
        let Some(calls) = calls else { return Ok(()) };
        accesses.push(self.watched.write());
        let grouped = |stream| {
            state.call(&mut |raw| {
                // SAFETY: it takes no arguments, and the group is ended whatever happens in it.
                unsafe { nccl::ncclGroupStart() }?;
                let made = calls(*raw, stream);
                // SAFETY: this thread has started a group.
                made.and(unsafe { nccl::ncclGroupEnd() })
            })
        };
        // SAFETY: the caller declares the buffers, and `call` returns once the work is on the stream.
        unsafe { stream.with_raw(&accesses, grouped) }.map_err(|it| state.fail(it))?;
        if !stream.is_capturing() {
            state.expect(stream.record_event().map_err(|it| state.fail(it))?);
        }
        Ok(())
    }
}

/// The id that rank 0 makes.
fn share_id(link: &Link, deadline: Deadline) -> Result<ncclUniqueId> {
    let mut id = ncclUniqueId { internal: [0; 128] };
    if link.rank == 0 {
        // SAFETY: it writes one id.
        unsafe { nccl::ncclGetUniqueId(&mut id) }.map_err(explained)?;
    }
    let bytes: &[u8] = bytemuck::cast_slice(&id.internal);
    let texts = link.tell_all(
        &bytes.iter().copied().map(char::from).collect::<String>(),
        deadline,
    )?;
    let bytes: Vec<_> = texts[0].chars().map(|byte| byte as c_char).collect();
    let internal = bytes
        .try_into()
        .map_err(|_| Error::invalid("rank 0 sent no id"))?;
    Ok(ncclUniqueId { internal })
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {})", self.rank(), self.size())
    }
}
