//! The operators and element types of reductions.

use bytemuck::Pod;
use cuda_driver::types::half::{bf16, f16};
use cuda_sys::nccl::{ncclDataType_t, ncclRedOp_t};

/// How the ranks' elements are combined.
#[doc(alias = "ncclRedOp_t")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The sum divided by the number of ranks.
    Average,
}

impl Reduction {
    pub(crate) fn raw(self) -> ncclRedOp_t {
        match self {
            Self::Sum => ncclRedOp_t::ncclSum,
            Self::Product => ncclRedOp_t::ncclProd,
            Self::Min => ncclRedOp_t::ncclMin,
            Self::Max => ncclRedOp_t::ncclMax,
            Self::Average => ncclRedOp_t::ncclAvg,
        }
    }
}

pub(crate) trait Sealed {
    const RAW: ncclDataType_t;
}

/// A type that NCCL computes with. Operations that only move elements take any [`Pod`].
#[expect(private_bounds, reason = "it is sealed")]
pub trait Reducible: Pod + Sealed {}

macro_rules! reducible {
    ($($element:ty: $raw:ident),*) => {$(
        impl Reducible for $element {}
        impl Sealed for $element {
            const RAW: ncclDataType_t = ncclDataType_t::$raw;
        }
    )*};
}
reducible! {
    i8: ncclInt8, u8: ncclUint8, i32: ncclInt32, u32: ncclUint32, i64: ncclInt64, u64: ncclUint64,
    f16: ncclFloat16, bf16: ncclBfloat16, f32: ncclFloat32, f64: ncclFloat64
}
