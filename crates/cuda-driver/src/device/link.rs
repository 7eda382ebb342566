//! What the links from a GPU to other GPUs and to the host can do.

use cuda_sys::driver::{
    self as sys, CUatomicOperation, CUatomicOperationCapability as Capability,
    CUdevice_P2PAttribute as Attribute,
};

use super::{Device, require_driver};
use crate::error::refuse;
use crate::raw::output;
use crate::{Location, Result, process};

/// How one GPU reaches the memory of another, from [`Device::link_to`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PeerLink {
    /// Whether it can map that memory, after [`Context::enable_peer_access`](crate::Context::enable_peer_access).
    pub can_access: bool,
    /// Whether it can also use that GPU's CUDA arrays.
    pub can_access_arrays: bool,
    /// Whether every atomic operation works across it. [`Device::native_atomics`] tells of each.
    pub has_native_atomics: bool,
    /// Its speed among this machine's links. Lower is faster.
    pub performance_rank: i32,
}

/// An atomic operation of device code, for [`Device::native_atomics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "CUatomicOperation")]
pub enum AtomicOperation {
    /// `atomicAdd` of integers.
    Add = 0,
    /// `atomicMin` of integers.
    Min = 1,
    /// `atomicMax` of integers.
    Max = 2,
    /// `atomicInc`.
    Increment = 3,
    /// `atomicDec`.
    Decrement = 4,
    /// `atomicAnd`.
    And = 5,
    /// `atomicOr`.
    Or = 6,
    /// `atomicXor`.
    Xor = 7,
    /// `atomicExch`.
    Exchange = 8,
    /// `atomicCAS`.
    CompareAndSwap = 9,
    /// `atomicAdd` of floats.
    FloatAdd = 10,
    /// The minimum of floats.
    FloatMin = 11,
    /// The maximum of floats.
    FloatMax = 12,
}

/// The forms of an atomic operation that a link carries out itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AtomicSupport {
    /// On signed values.
    pub signed: bool,
    /// On unsigned values.
    pub unsigned: bool,
    /// The form that does not return the old value.
    pub reduction: bool,
    /// On one value of 32 bits.
    pub scalar_32: bool,
    /// On one value of 64 bits.
    pub scalar_64: bool,
    /// On one value of 128 bits.
    pub scalar_128: bool,
    /// On four values of 32 bits.
    pub vector_32x4: bool,
}

impl Device {
    /// The link by which this GPU reaches another.
    ///
    /// ```no_run
    /// # use cuda_driver::Device;
    /// let link = Device::new(0)?.link_to(Device::new(1)?)?;
    /// println!("direct: {}, rank {}", link.can_access, link.performance_rank);
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuDeviceGetP2PAttribute")]
    pub fn link_to(self, peer: Self) -> Result<PeerLink> {
        self.check_is_other(peer)?;
        let ask = |which| {
            // SAFETY: the call writes one integer.
            output(|value| unsafe {
                sys::cuDeviceGetP2PAttribute(value, which, self.raw, peer.raw)
            })
        };
        Ok(PeerLink {
            can_access: ask(Attribute::CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED)? != 0,
            can_access_arrays: ask(Attribute::CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED)?
                != 0,
            has_native_atomics: ask(Attribute::CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED)?
                != 0,
            performance_rank: ask(Attribute::CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK)?,
        })
    }

    /// Which forms of an operation are atomic when this GPU uses them on the memory of the host or of
    /// another GPU. It needs a driver for CUDA 13.0.
    ///
    /// ```no_run
    /// # use cuda_driver::{AtomicOperation, Device, Location};
    /// let add = Device::new(0)?.native_atomics(Location::Host, AtomicOperation::Add)?;
    /// println!("a 64-bit atomicAdd on pinned memory is atomic for the host too: {}", add.scalar_64);
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(
        alias = "cuDeviceGetHostAtomicCapabilities",
        alias = "cuDeviceGetP2PAtomicCapabilities"
    )]
    pub fn native_atomics(
        self,
        memory: Location,
        operation: AtomicOperation,
    ) -> Result<AtomicSupport> {
        require_driver((13, 0), "asking about single atomic operations")?;
        if let Location::Device(peer) = memory {
            self.check_is_other(peer)?;
        }
        let operation = CUatomicOperation(operation as u32);
        // SAFETY: the calls read one operation and write one mask.
        let mask: u32 = output(|mask| unsafe {
            match memory {
                Location::Host => {
                    sys::cuDeviceGetHostAtomicCapabilities(mask, &operation, 1, self.raw)
                }
                Location::Device(peer) => {
                    sys::cuDeviceGetP2PAtomicCapabilities(mask, &operation, 1, self.raw, peer.raw)
                }
            }
        })?;
        let has = |capability: Capability| mask & capability.0 != 0;
        Ok(AtomicSupport {
            signed: has(Capability::CU_ATOMIC_CAPABILITY_SIGNED),
            unsigned: has(Capability::CU_ATOMIC_CAPABILITY_UNSIGNED),
            reduction: has(Capability::CU_ATOMIC_CAPABILITY_REDUCTION),
            scalar_32: has(Capability::CU_ATOMIC_CAPABILITY_SCALAR_32),
            scalar_64: has(Capability::CU_ATOMIC_CAPABILITY_SCALAR_64),
            scalar_128: has(Capability::CU_ATOMIC_CAPABILITY_SCALAR_128),
            vector_32x4: has(Capability::CU_ATOMIC_CAPABILITY_VECTOR_32x4),
        })
    }

    fn check_is_other(self, peer: Self) -> Result<()> {
        if self == peer {
            refuse!(
                "a link joins two GPUs, and both of these are GPU {}",
                self.ordinal
            );
        }
        process::check_may_call()
    }
}
