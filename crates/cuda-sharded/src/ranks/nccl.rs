//! Ranks that are joined by NCCL, whose elements stay on the GPUs.

use cuda_array::{Array, ArrayDevice, Element};
use cuda_nccl::cuda_driver::{DeviceSlice, Stream};
use cuda_nccl::{Communicator, Rendezvous};

use super::{Expected, Parcels, Ranks, Transport};
use crate::error::{Result, refuse};

impl Ranks {
    /// The ranks of `communicator`, with its checks and deadlines. `device` must be its GPU.
    pub fn from_communicator(communicator: Communicator, device: &ArrayDevice) -> Result<Self> {
        if stream_of(device)?.context().as_raw() != communicator.context().as_raw() {
            refuse!("{device} is not in the context of {communicator:?}");
        }
        let (rank, size) = (communicator.rank(), communicator.size());
        Ok(Self::new(rank, size, device, Transport::Nccl(communicator)))
    }

    /// The ranks that meet at `rendezvous`, with this one on `device`. If it is the only one, any device
    /// will do, and NCCL is not loaded.
    ///
    /// ```no_run
    /// use cuda_sharded::{Ranks, cuda_array::ArrayDevice, cuda_nccl::Rendezvous};
    ///
    /// let rendezvous = Rendezvous::from_env()?;
    /// let ranks = Ranks::connect(&rendezvous, &ArrayDevice::cuda(rendezvous.local_rank())?)?;
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn connect(rendezvous: &Rendezvous, device: &ArrayDevice) -> Result<Self> {
        match rendezvous.size() {
            1 => Ok(Self::single(device)),
            _ => Self::from_communicator(rendezvous.connect(stream_of(device)?.context())?, device),
        }
    }
}

fn stream_of(device: &ArrayDevice) -> Result<&Stream> {
    match device.stream() {
        Some(stream) => Ok(stream),
        None => refuse!("ranks that are joined by NCCL need a CUDA device, not {device}"),
    }
}

pub(super) fn confirm(communicator: &Communicator, device: &ArrayDevice) -> Result<()> {
    Ok(communicator.synchronize(stream_of(device)?)?)
}

pub(super) fn exchange<T: Element>(
    communicator: &Communicator,
    device: &ArrayDevice,
    label: &str,
    outgoing: Parcels<T>,
    incoming: &Expected,
) -> Result<Parcels<T>> {
    let stream = stream_of(device)?;
    let sources = (outgoing.iter().map(|(_, array)| array.device_elements()))
        .collect::<Result<Vec<_>, _>>()?;
    let mut targets = (incoming.iter())
        .map(|(_, shape)| stream.alloc::<T::Stored>(shape.iter().product()))
        .collect::<Result<Vec<_>, _>>()?;
    let mut group = communicator.group().label(label);
    for ((peer, _), source) in outgoing.iter().zip(&sources) {
        group = group.send(DeviceSlice::<T::Stored>::from(source), *peer)?;
    }
    for ((peer, _), target) in incoming.iter().zip(&mut targets) {
        group = group.receive(target, *peer)?;
    }
    group.enqueue(stream)?;
    let adopt = |((peer, shape), target): (&(usize, Vec<usize>), _)| {
        let array = Array::from_buffer(device, shape, target).map_err(cuda_array::Error::from)?;
        Ok((*peer, array))
    };
    incoming.iter().zip(targets).map(adopt).collect()
}
