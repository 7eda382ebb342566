//! The raw calls that a group is made of.

use std::ffi::{c_int, c_void};
use std::mem::{Discriminant, discriminant};

use cuda_sys::nccl::{self, cudaStream_t, ncclComm_t, ncclDataType_t, ncclRedOp_t};

use crate::raw::RawResult;

/// One call of NCCL, by the addresses of its buffers.
pub(crate) struct Call {
    pub(crate) kind: Kind,
    pub(crate) input: u64,
    pub(crate) output: u64,
    /// Elements for a reduction, and otherwise bytes.
    pub(crate) count: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    AllReduce(ncclDataType_t, ncclRedOp_t),
    Reduce(ncclDataType_t, ncclRedOp_t, c_int),
    ReduceScatter(ncclDataType_t, ncclRedOp_t),
    AllGather,
    Broadcast(c_int),
    Send(c_int),
    Receive(c_int),
}

/// What decides which connections a call needs: its kind, its peer, and roughly its size.
pub(crate) type Route = (Discriminant<Kind>, c_int, u32);

impl Call {
    pub(crate) fn route(&self) -> Route {
        let peer = match self.kind {
            Kind::Send(peer) | Kind::Receive(peer) => peer,
            _ => -1,
        };
        (discriminant(&self.kind), peer, self.count.leading_zeros())
    }

    /// # Safety
    /// The communicator and the stream are live, and the buffers are as long as the kind needs.
    pub(crate) unsafe fn make(&self, raw: ncclComm_t, stream: cudaStream_t) -> RawResult {
        let (from, to) = (self.input as *const c_void, self.output as *mut c_void);
        let (n, bytes) = (self.count, ncclDataType_t::ncclUint8);
        // SAFETY: the caller's promise.
        unsafe {
            match self.kind {
                Kind::AllReduce(of, op) => nccl::ncclAllReduce(from, to, n, of, op, raw, stream),
                Kind::Reduce(of, op, root) => {
                    nccl::ncclReduce(from, to, n, of, op, root, raw, stream)
                }
                Kind::ReduceScatter(of, op) => {
                    nccl::ncclReduceScatter(from, to, n, of, op, raw, stream)
                }
                Kind::AllGather => nccl::ncclAllGather(from, to, n, bytes, raw, stream),
                Kind::Broadcast(root) => nccl::ncclBroadcast(from, to, n, bytes, root, raw, stream),
                Kind::Send(peer) => nccl::ncclSend(from, n, bytes, peer, raw, stream),
                Kind::Receive(peer) => nccl::ncclRecv(to, n, bytes, peer, raw, stream),
            }
        }
    }
}
