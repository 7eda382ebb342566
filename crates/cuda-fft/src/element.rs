//! The precisions, and the element types of buffers.

use cuda_basic_types::{
    bfloat162,
    bytemuck::Pod,
    double2, float2,
    half::{bf16, f16},
    half2,
    num_complex::Complex,
};
use cuda_sys::cufft::cudaDataType;

/// The real type that a plan computes in: `f32`, `f64`, [`f16`](struct@f16) or [`bf16`].
///
/// The 16-bit types take only sizes that are powers of two, and no stride on real data.
#[expect(
    private_bounds,
    reason = "seals the trait, and keeps the items inside private"
)]
pub trait Precision: FftElement<Self> + sealed::Real {}

/// A real or complex element of precision `T`. In-place real transforms take either.
pub trait FftElement<T>: Pod + Send + Sync + sealed::Element {}

/// A complex element of precision `T`: [`Complex<T>`], or CUDA's pair such as [`float2`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a complex number of precision `{T}`",
    note = "use `Complex<{T}>`, or the matching one of `float2`, `double2`, `half2` and `bfloat162`"
)]
pub trait FftComplex<T>: FftElement<T> {}

pub(crate) mod sealed {
    pub trait Element {}

    pub(crate) trait Real {
        const FORMAT: Format;
    }

    /// A [`Precision`](super::Precision) as a value.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub(crate) enum Format {
        F16,
        Bf16,
        F32,
        F64,
    }
}

pub(crate) use sealed::Format;

macro_rules! precisions {
    ($($real:ty, $pair:ty, $format:ident;)*) => {$(
        impl sealed::Real for $real {
            const FORMAT: Format = Format::$format;
        }
        impl Precision for $real {}
        impl sealed::Element for $real {}
        impl FftElement<$real> for $real {}
        impl sealed::Element for $pair {}
        impl FftElement<$real> for $pair {}
        impl FftComplex<$real> for $pair {}
    )*};
}

precisions! {
    f16, half2, F16;
    bf16, bfloat162, Bf16;
    f32, float2, F32;
    f64, double2, F64;
}

impl<T: Precision> sealed::Element for Complex<T> {}
impl<T: Precision> FftElement<T> for Complex<T> {}
impl<T: Precision> FftComplex<T> for Complex<T> {}

impl Format {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    pub(crate) fn real_bytes(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub(crate) fn complex_bytes(self) -> usize {
        2 * self.real_bytes()
    }

    pub(crate) fn data_type(self, real: bool) -> cudaDataType {
        let (real_type, complex_type) = match self {
            Self::F16 => (cudaDataType::CUDA_R_16F, cudaDataType::CUDA_C_16F),
            Self::Bf16 => (cudaDataType::CUDA_R_16BF, cudaDataType::CUDA_C_16BF),
            Self::F32 => (cudaDataType::CUDA_R_32F, cudaDataType::CUDA_C_32F),
            Self::F64 => (cudaDataType::CUDA_R_64F, cudaDataType::CUDA_C_64F),
        };
        if real { real_type } else { complex_type }
    }
}
