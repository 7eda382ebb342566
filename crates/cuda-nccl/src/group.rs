//! The operations: each checks its lengths, declares its buffers, and says what it is for the peers.

use std::any::type_name;
use std::ffi::c_int;
use std::fmt;

use bytemuck::Pod;
use cuda_driver::{Access, DeviceSlice, DeviceSliceMut, Result, Stream, refuse};
use cuda_sys::nccl::ncclDataType_t;

use crate::agreement::Intent;
use crate::call::{Call, Kind};
use crate::{Communicator, Reducible, Reduction};

/// Operations that are enqueued as one, and so make progress together. A send and a receive that wait
/// for each other, as in a ring, need that.
///
/// Two ranks must group the operations between them alike. Nothing happens before
/// [`enqueue`](Self::enqueue). An operation with no elements is compared, but does not reach NCCL.
///
/// ```no_run
/// # use cuda_nccl::{Communicator, Result, cuda_driver::Stream};
/// # fn pass_on(world: &Communicator, stream: &Stream) -> Result<()> {
/// let (rank, size) = (world.rank(), world.size());
/// let (ours, mut theirs) = (stream.upload(&[rank as u32])?, stream.alloc::<u32>(1)?);
/// world.group()
///     .send(&ours, (rank + 1) % size)?
///     .receive(&mut theirs, (rank + size - 1) % size)?
///     .enqueue(stream)
/// # }
/// ```
#[doc(alias = "ncclGroupStart")]
#[must_use = "nothing happens before `enqueue`"]
pub struct Group<'a> {
    communicator: &'a Communicator,
    intent: Intent,
    accesses: Vec<Access<'a>>,
    calls: Vec<Call>,
    /// Plain sends and receives. NCCL pairs transfers by their order, so on every rank these come after
    /// those that make up a collective.
    transfers: Vec<Call>,
}

/// A declared buffer, or an equal part of one.
#[derive(Clone, Copy)]
struct Span {
    address: u64,
    len: usize,
    bytes: usize,
    element: &'static str,
}

impl Span {
    fn of<T>(address: u64, len: usize) -> Self {
        let (bytes, element) = (len * size_of::<T>(), type_name::<T>());
        Self {
            address,
            len,
            bytes,
            element,
        }
    }

    fn check_holds(self, times: usize, len: usize, what: &str) -> Result<()> {
        if len.checked_mul(times) != Some(self.len) {
            refuse!(
                "the {what} holds {} elements, but needs {times} x {len}",
                self.len
            );
        }
        Ok(())
    }

    /// The address of a part that is as long as `part`.
    fn at(self, index: usize, part: Self) -> u64 {
        self.address + (index * part.bytes) as u64
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.len, self.element)?;
        // Two types of a program's own can have one name.
        match self.element.contains("::") {
            true => write!(f, " ({} bytes)", self.bytes),
            false => Ok(()),
        }
    }
}

impl<'a> Group<'a> {
    pub(crate) fn new(communicator: &'a Communicator) -> Self {
        Self {
            communicator,
            intent: Intent::default(),
            accesses: Vec::new(),
            calls: Vec::new(),
            transfers: Vec::new(),
        }
    }

    /// Adds words of your own to what the ranks compare, such as the name and number of a step.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.intent.label = label.into();
        self
    }

    /// Waits until the peers have come to the same group, and enqueues it. If one rank captures
    /// it, all must, and they are compared again at each replay.
    #[doc(alias = "ncclGroupEnd")]
    pub fn enqueue(mut self, stream: &Stream) -> Result<()> {
        self.calls
            .extend(self.transfers.into_iter().filter(|call| call.count > 0));
        // SAFETY: each operation has described its calls, and checked and declared their buffers.
        unsafe { (self.communicator).enqueue(stream, &self.intent, self.accesses, &self.calls) }
    }

    fn read<T: Pod>(&mut self, input: DeviceSlice<'a, T>) -> Span {
        self.accesses.push(Access::read(input));
        Span::of::<T>(input.as_raw(), input.len())
    }

    fn write<T: Pod>(&mut self, output: DeviceSliceMut<'a, T>) -> Span {
        let span = Span::of::<T>(output.as_raw(), output.len());
        self.accesses.push(Access::write(output));
        span
    }

    fn peer(&self, rank: usize) -> Result<c_int> {
        if rank >= self.communicator.size() {
            refuse!("there is no rank {rank} of {}", self.communicator.size());
        }
        Ok(rank as c_int)
    }

    fn describe(&mut self, collective: fmt::Arguments<'_>) {
        self.intent.collectives.push(collective.to_string());
    }

    fn call(&mut self, kind: Kind, input: u64, output: u64, count: usize) {
        if count > 0 {
            self.calls.push(Call {
                kind,
                input,
                output,
                count,
            });
        }
    }

    fn all_reduce_spans(
        &mut self,
        input: Span,
        output: Span,
        of: ncclDataType_t,
        reduction: Reduction,
    ) -> Result<()> {
        output.check_holds(1, input.len, "output of all_reduce")?;
        self.describe(format_args!("all_reduce ({reduction:?}) of {input}"));
        self.call(
            Kind::AllReduce(of, reduction.raw()),
            input.address,
            output.address,
            input.len,
        );
        Ok(())
    }
}

/// Gives each operation its two forms: a step of a group, and a method that enqueues it alone.
macro_rules! operations {
    ($(
        $(#[$doc:meta])+
        fn $name:ident<T: $class:ident>($group:ident $(, $argument:ident: $type:ty)*) $body:block
    )*) => {
        impl<'a> Group<'a> {$(
            $(#[$doc])+
            pub fn $name<T: $class>(mut self $(, $argument: $type)*) -> Result<Self> {
                let $group = &mut self;
                $body
                Ok(self)
            }
        )*}

        impl Communicator {$(
            $(#[$doc])+
            pub fn $name<'a, T: $class>(&'a self, stream: &Stream $(, $argument: $type)*) -> Result<()> {
                self.group().$name($($argument),*)?.enqueue(stream)
            }
        )*}
    };
}

operations! {
    /// Combines the ranks' inputs, element by element, into every rank's output.
    ///
    /// ```no_run
    /// # use cuda_nccl::{Communicator, Reduction, Result, cuda_driver::Stream};
    /// # fn run(world: &Communicator, stream: &Stream) -> Result<()> {
    /// let (ours, mut largest) = (stream.upload(&[1.5f32, 2.0])?, stream.alloc(2)?);
    /// world.all_reduce(stream, &ours, &mut largest, Reduction::Max)
    /// # }
    /// ```
    #[doc(alias = "ncclAllReduce")]
    fn all_reduce<T: Reducible>(
        group, input: impl Into<DeviceSlice<'a, T>>, output: impl Into<DeviceSliceMut<'a, T>>,
        reduction: Reduction
    ) {
        let (input, output) = (group.read(input.into()), group.write(output.into()));
        group.all_reduce_spans(input, output, T::RAW, reduction)?;
    }

    /// [`all_reduce`](Self::all_reduce), with the result in place of the input.
    fn all_reduce_in_place<T: Reducible>(
        group, elements: impl Into<DeviceSliceMut<'a, T>>, reduction: Reduction
    ) {
        let elements = group.write(elements.into());
        group.all_reduce_spans(elements, elements, T::RAW, reduction)?;
    }

    /// Combines the ranks' inputs into the output of `root`. The others' outputs may be empty.
    #[doc(alias = "ncclReduce")]
    fn reduce<T: Reducible>(
        group, input: impl Into<DeviceSlice<'a, T>>, output: impl Into<DeviceSliceMut<'a, T>>,
        reduction: Reduction, root: usize
    ) {
        let kind = Kind::Reduce(T::RAW, reduction.raw(), group.peer(root)?);
        let (input, mut address) = (group.read(input.into()), 0);
        if root == group.communicator.rank() {
            let output = group.write(output.into());
            output.check_holds(1, input.len, "output of reduce")?;
            address = output.address;
        }
        group.describe(format_args!("reduce ({reduction:?}) of {input} to {root}"));
        group.call(kind, input.address, address, input.len);
    }

    /// Combines the ranks' inputs, and gives rank `r` the `r`th of the result's equal parts.
    #[doc(alias = "ncclReduceScatter")]
    fn reduce_scatter<T: Reducible>(
        group, input: impl Into<DeviceSlice<'a, T>>, output: impl Into<DeviceSliceMut<'a, T>>,
        reduction: Reduction
    ) {
        let (input, output) = (group.read(input.into()), group.write(output.into()));
        input.check_holds(group.communicator.size(), output.len, "input of reduce_scatter")?;
        group.describe(format_args!("reduce_scatter ({reduction:?}) of {input}"));
        let kind = Kind::ReduceScatter(T::RAW, reduction.raw());
        group.call(kind, input.address, output.address, output.len);
    }

    /// Copies the elements of `root` over those of every other rank.
    #[doc(alias = "ncclBroadcast")]
    fn broadcast<T: Pod>(group, elements: impl Into<DeviceSliceMut<'a, T>>, root: usize) {
        let (kind, elements) = (Kind::Broadcast(group.peer(root)?), group.write(elements.into()));
        group.describe(format_args!("broadcast of {elements} from {root}"));
        group.call(kind, elements.address, elements.address, elements.bytes);
    }

    /// Joins the ranks' inputs, in their order, in every rank's output.
    ///
    /// ```no_run
    /// # use cuda_nccl::{Communicator, Result, cuda_driver::Stream};
    /// # fn run(world: &Communicator, stream: &Stream) -> Result<()> {
    /// let (ours, mut all) = (stream.upload(&[7u16, 8])?, stream.alloc(2 * world.size())?);
    /// world.all_gather(stream, &ours, &mut all)
    /// # }
    /// ```
    #[doc(alias = "ncclAllGather")]
    fn all_gather<T: Pod>(
        group, input: impl Into<DeviceSlice<'a, T>>, output: impl Into<DeviceSliceMut<'a, T>>
    ) {
        let (input, output) = (group.read(input.into()), group.write(output.into()));
        output.check_holds(group.communicator.size(), input.len, "output of all_gather")?;
        group.describe(format_args!("all_gather of {input}"));
        group.call(Kind::AllGather, input.address, output.address, input.bytes);
    }

    /// Joins the ranks' inputs in the output of `root`. The others' outputs may be empty.
    #[doc(alias = "ncclGather")]
    fn gather<T: Pod>(
        group, input: impl Into<DeviceSlice<'a, T>>, output: impl Into<DeviceSliceMut<'a, T>>,
        root: usize
    ) {
        let (input, size) = (group.read(input.into()), group.communicator.size());
        group.describe(format_args!("gather of {input} to {root}"));
        group.call(Kind::Send(group.peer(root)?), input.address, 0, input.bytes);
        if root == group.communicator.rank() {
            let output = group.write(output.into());
            output.check_holds(size, input.len, "output of gather")?;
            for peer in 0..size {
                group.call(Kind::Receive(peer as c_int), 0, output.at(peer, input), input.bytes);
            }
        }
    }

    /// Gives rank `r` the `r`th equal part of the input of `root`. The others' inputs may be empty.
    #[doc(alias = "ncclScatter")]
    fn scatter<T: Pod>(
        group, input: impl Into<DeviceSlice<'a, T>>, output: impl Into<DeviceSliceMut<'a, T>>,
        root: usize
    ) {
        let (output, size) = (group.write(output.into()), group.communicator.size());
        group.describe(format_args!("scatter of {output} from {root}"));
        group.call(Kind::Receive(group.peer(root)?), 0, output.address, output.bytes);
        if root == group.communicator.rank() {
            let input = group.read(input.into());
            input.check_holds(size, output.len, "input of scatter")?;
            for peer in 0..size {
                group.call(Kind::Send(peer as c_int), input.at(peer, output), 0, output.bytes);
            }
        }
    }

    /// Sends the `j`th equal part of rank `i`'s input to the `i`th part of rank `j`'s output.
    #[doc(alias = "ncclAlltoAll")]
    fn all_to_all<T: Pod>(
        group, input: impl Into<DeviceSlice<'a, T>>, output: impl Into<DeviceSliceMut<'a, T>>
    ) {
        let (input, output) = (group.read(input.into()), group.write(output.into()));
        let size = group.communicator.size();
        let part = Span::of::<T>(0, input.len.div_ceil(size));
        input.check_holds(size, part.len, "input of all_to_all")?;
        output.check_holds(size, part.len, "output of all_to_all")?;
        group.describe(format_args!("all_to_all of {input}"));
        for peer in 0..size {
            group.call(Kind::Send(peer as c_int), input.at(peer, part), 0, part.bytes);
            group.call(Kind::Receive(peer as c_int), 0, output.at(peer, part), part.bytes);
        }
    }

    /// Sends to `peer`, which must [`receive`](Self::receive) as many elements of the same type.
    #[doc(alias = "ncclSend")]
    fn send<T: Pod>(group, input: impl Into<DeviceSlice<'a, T>>, peer: usize) {
        let (input, pair) = (group.read(input.into()), (group.communicator.rank(), peer));
        let kind = Kind::Send(group.peer(peer)?);
        group.transfers.push(Call { kind, input: input.address, output: 0, count: input.bytes });
        group.intent.sends.entry(pair).or_default().push(input.to_string());
    }

    /// Receives what `peer` [sends](Self::send).
    #[doc(alias = "ncclRecv")]
    fn receive<T: Pod>(group, output: impl Into<DeviceSliceMut<'a, T>>, peer: usize) {
        let (output, pair) = (group.write(output.into()), (peer, group.communicator.rank()));
        let kind = Kind::Receive(group.peer(peer)?);
        group.transfers.push(Call { kind, input: 0, output: output.address, count: output.bytes });
        group.intent.receives.entry(pair).or_default().push(output.to_string());
    }
}

impl fmt::Debug for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Group").field(&self.intent).finish()
    }
}
