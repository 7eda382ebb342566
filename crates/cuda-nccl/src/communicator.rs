//! One rank's membership of a set of GPUs.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fmt, panic, thread};

use cuda_driver::{Access, Context, Error, ErrorKind, Result, Stream, Tracked, refuse};
use cuda_sys::nccl::{self, ncclUniqueId};

use crate::agreement::Intent;
use crate::call::{Call, Route};
use crate::deadline::Deadline;
use crate::escort::Escort;
use crate::link::{self, Link};
use crate::raw::explained;
use crate::rendezvous::{USUAL_TIMEOUT, check_interface};
use crate::state::State;
use crate::watchdog::Watched;
use crate::{Group, lock};

/// With less than this free, the pool gives back what it keeps before NCCL may need to allocate.
const HEADROOM: usize = 2 << 30;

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
    routes: Mutex<HashSet<Route>>,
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
        let id = prepare(&link, context)
            .and_then(|()| context.with_current(|| share_id(&link, Deadline::after(timeout))))
            .inspect_err(|error| link.close(Some(error)))?;
        let watched = context.with_current(|| Watched::start(link, id, context, timeout))?;
        Ok(Self {
            watched: Tracked::new(context, watched),
            routes: Mutex::default(),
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
        let state = self.state();
        let _turn = state.take_turn(self.context())?;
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
    /// operation, type, count and root, and replay their graphs in the same order.
    pub unsafe fn set_checked(&self, is_checked: bool) {
        self.state().is_checked.store(is_checked, Ordering::Relaxed);
    }

    /// Waits for `stream`, for no longer than the timeout, and then [checks](Self::check).
    pub fn synchronize(&self, stream: &Stream) -> Result<()> {
        if stream.is_capturing() {
            refuse!("a capturing stream cannot be waited for");
        }
        let state = self.state();
        state.check_caller(stream.context())?;
        (state.poll("the stream did not finish", &mut || stream.is_done()))
            .map_err(|it| state.fail(it))?;
        stream.synchronize()
    }

    /// The error that broke the communicator, if any. Success means that work which had finished before
    /// this call was not cut short. It does not block.
    #[doc(alias = "ncclCommGetAsyncError")]
    pub fn check(&self) -> Result<()> {
        self.state().look_for_failed_peers();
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

    fn state(&self) -> &Arc<State> {
        &self.watched.0
    }

    /// Compares `intent` with the peers', and makes `calls` as one group of NCCL.
    ///
    /// # Safety
    /// `calls` do what `intent` says, have buffers of the right lengths, and touch only what `accesses` declares.
    pub(crate) unsafe fn enqueue<'a>(
        &'a self,
        stream: &Stream,
        intent: &Intent,
        mut accesses: Vec<Access<'a>>,
        calls: &[Call],
    ) -> Result<()> {
        let state = self.state();
        intent.check_own(self.rank())?;
        if stream.is_in_conditional_body() {
            refuse!(
                "the body of a conditional node cannot call NCCL: the ranks might not all run it"
            );
        }
        let _turn = state.take_turn(stream.context())?;
        let texts = intent.texts(&state.link, stream.is_capturing());
        state.agree(&texts)?;
        let escort = Escort::of(state, stream);
        if stream.is_capturing() {
            escort.add_group(texts);
        } else if calls.is_empty() {
            return Ok(());
        }
        self.make_room(stream, calls)
            .map_err(|error| state.fail(error))?;
        accesses.push(self.watched.write());
        let grouped = |stream| {
            state.call(&mut |raw| {
                // SAFETY: it takes no arguments, and the group is ended whatever happens in it.
                unsafe { nccl::ncclGroupStart() }?;
                // SAFETY: both handles are live, and the caller has checked the buffers.
                let made = (calls.iter()).try_for_each(|call| unsafe { call.make(*raw, stream) });
                // SAFETY: this thread has started a group.
                made.and(unsafe { nccl::ncclGroupEnd() })
            })
        };
        // SAFETY: the caller declares the buffers, and `call` returns once the work is on the stream.
        state.enqueue(stream, &mut || unsafe {
            stream.with_raw(&accesses, grouped)
        })
    }

    /// NCCL allocates when it first takes a route, outside the pool, and its ranks cannot try again.
    fn make_room(&self, stream: &Stream, calls: &[Call]) -> Result<()> {
        let mut routes = lock(&self.routes);
        let known = routes.len();
        routes.extend(calls.iter().map(Call::route));
        if routes.len() > known && self.context().memory_info()?.free < HEADROOM {
            // The pool keeps what was freed until the host has seen that the stream got there.
            let mut is_done = || Ok(stream.is_capturing() || stream.is_done()?);
            self.state()
                .poll("the stream did not finish", &mut is_done)?;
            self.context().pool().trim(0)?;
        }
        Ok(())
    }
}

/// What a rank can check alone, while the others can still hear of its failure.
fn prepare(link: &Link, context: &Context) -> Result<()> {
    let is_set = |name, unless| env::var_os(name).is_some_and(|it| !it.is_empty() && it != unless);
    check_interface(link.host, is_set("NCCL_SOCKET_IFNAME", ""))?;
    if is_set("NCCL_COMM_BLOCKING", "0") {
        refuse!("NCCL_COMM_BLOCKING makes NCCL's calls block, and so miss any deadline; unset it");
    }
    if !context.is_primary() {
        let ordinal = context.device().ordinal();
        refuse!("NCCL works only in a primary context, which `Context::new({ordinal})` gives");
    }
    nccl::library().map_err(cuda_sys::Error::<nccl::ncclResult_t>::from)?;
    // NCCL allocates outside the pool.
    context.reclaim_memory()
}

/// The id that rank 0 makes, which travels as numbers.
fn share_id(link: &Link, deadline: Deadline) -> Result<ncclUniqueId> {
    let mut id = ncclUniqueId { internal: [0; 128] };
    if link.rank == 0 {
        // SAFETY: it writes one id.
        unsafe { nccl::ncclGetUniqueId(&mut id) }.map_err(explained)?;
    }
    let words = bytemuck::cast::<_, [u128; 8]>(id.internal).map(|word| word.to_string());
    let texts = link.tell_all(&words.join(" "), deadline)?;
    let words: Vec<u128> = texts[0].split(' ').flat_map(str::parse).collect();
    let Ok(words) = <[u128; 8]>::try_from(words) else {
        refuse!("rank 0 sent no id");
    };
    id.internal = bytemuck::cast(words);
    Ok(id)
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {})", self.rank(), self.size())
    }
}
