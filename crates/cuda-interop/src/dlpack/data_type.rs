//! Element types, and DLPack's names for them.

use cuda_driver::types::half::{bf16, f16};
use cuda_driver::types::num_complex::Complex;
use dlpark::ffi::{DLDataType, DLDataTypeCode};

/// What a tensor can hold: `bool`, the 8- to 64-bit integers, `f16`, `bf16`, `f32`, `f64`,
/// `Complex<f32>` and `Complex<f64>`.
#[expect(private_bounds, reason = "it is sealed")]
pub trait DataType: Sealed + Copy + Send + Sync + 'static {}

pub(super) trait Sealed {
    const RAW: DLDataType;
}

macro_rules! data_types {
    ($($code:ident $name:literal: $($type:ty),*;)*) => {
        $($(
            impl Sealed for $type {
                const RAW: DLDataType = DLDataType {
                    code: DLDataTypeCode::$code,
                    bits: 8 * size_of::<Self>() as u8,
                    lanes: 1,
                };
            }
            impl DataType for $type {}
        )*)*

        /// Such as `float32`, for messages.
        pub(super) fn name(DLDataType { code, bits, lanes }: DLDataType) -> String {
            let scalar = match code {
                $(DLDataTypeCode::$code => format!("{}{bits}", $name),)*
                _ => format!("the {bits}-bit type with code {}", code.0),
            };
            if lanes == 1 { scalar } else { format!("{lanes} lanes of {scalar}") }
        }
    };
}

data_types! {
    BOOL "bool": bool;
    INT "int": i8, i16, i32, i64;
    UINT "uint": u8, u16, u32, u64;
    FLOAT "float": f16, f32, f64;
    BFLOAT "bfloat": bf16;
    COMPLEX "complex": Complex<f32>, Complex<f64>;
}
