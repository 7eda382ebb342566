//! Descriptors for the tensor memory accelerator of compute capability 9.0 and later.

mod layout;

use std::fmt;
use std::marker::PhantomData;

use cuda_basic_types::{ScalarKind, VectorType};
use cuda_sys::driver::{CUtensorMap, CUtensorMapDataType as DataType};
pub use layout::{L2Promotion, Swizzle, TensorLayout};

use crate::error::refuse;
use crate::kernel::{Lower, Lowering, sealed};
use crate::{
    Access, ArgumentList, DeviceSlice, DeviceSliceMut, Param, ParamType, Result, ValueType,
};

/// A buffer seen as a tensor, from which one thread can copy a whole tile to or from shared memory.
///
/// Pass `&map` for a [`Tensor`] parameter. The launch is ordered as if it had been given the buffer.
///
/// ```no_run
/// # use cuda_driver::{Context, TensorLayout, TensorMap};
/// # let stream = Context::new(0)?.new_stream()?;
/// let matrix = stream.zeros::<f32>(1024 * 768)?;
/// // 768 rows of 1024, in tiles of 16 rows of 32.
/// let map = TensorMap::reading(&matrix, &TensorLayout::tiled(&[1024, 768], &[32, 16]))?;
/// # Ok::<(), cuda_driver::Error>(())
/// ```
#[doc(alias = "CUtensorMap", alias = "TMA")]
pub struct TensorMap<'a, T> {
    raw: CUtensorMap,
    access: Access<'a>,
    element: PhantomData<T>,
}

/// A parameter that is a [`TensorMap`] of `T`: `const __grid_constant__ CUtensorMap`.
#[derive(Debug)]
pub struct Tensor<T>(PhantomData<T>);

impl<'a, T: VectorType> TensorMap<'a, T> {
    /// A map that kernels only load through.
    #[doc(alias = "cuTensorMapEncodeTiled", alias = "cuTensorMapEncodeIm2col")]
    pub fn reading(memory: impl Into<DeviceSlice<'a, T>>, layout: &TensorLayout) -> Result<Self> {
        Self::new(Access::read(memory), layout)
    }

    /// A map that kernels may also store through.
    pub fn writing(
        memory: impl Into<DeviceSliceMut<'a, T>>,
        layout: &TensorLayout,
    ) -> Result<Self> {
        Self::new(Access::write(memory), layout)
    }

    fn new(access: Access<'a>, layout: &TensorLayout) -> Result<Self> {
        if T::CHANNELS != 1 {
            refuse!(
                "a tensor's elements are scalars, not {}; cast the buffer and make the lanes an axis",
                T::CUDA_NAME
            );
        }
        Ok(Self {
            raw: layout.encode(&access, T::SCALAR)?,
            access,
            element: PhantomData,
        })
    }

    /// The driver's descriptor.
    pub fn as_raw(&self) -> &CUtensorMap {
        &self.raw
    }
}

/// Small signed integers are moved as unsigned ones, which the hardware has types for.
fn data_type(scalar: ScalarKind) -> DataType {
    match (scalar, scalar.size()) {
        (ScalarKind::F16, _) => DataType::CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        (ScalarKind::Bf16, _) => DataType::CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
        (ScalarKind::F32, _) => DataType::CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        (ScalarKind::F64, _) => DataType::CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
        (ScalarKind::I32, _) => DataType::CU_TENSOR_MAP_DATA_TYPE_INT32,
        (ScalarKind::I64, _) => DataType::CU_TENSOR_MAP_DATA_TYPE_INT64,
        (_, 1) => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT8,
        (_, 2) => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT16,
        (_, 4) => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT32,
        _ => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT64,
    }
}

impl<T: VectorType> sealed::Param for Tensor<T> {}

impl<T: VectorType> Param for Tensor<T> {
    fn param_type() -> ParamType {
        ParamType::Value(ValueType::Struct {
            size: size_of::<CUtensorMap>(),
        })
    }
}

impl<'a, T: VectorType> Lower<'a, Tensor<T>> for &'a TensorMap<'_, T> {
    type Raw = CUtensorMap;

    fn lower(self, lowering: &mut Lowering<'_, 'a>) -> CUtensorMap {
        lowering.accesses.push(self.access);
        self.raw
    }
}

impl<'a> ArgumentList<'a> {
    /// Adds a tensor map.
    pub fn tensor_map<T>(&mut self, map: &'a TensorMap<'_, T>) -> &mut Self {
        self.value(map.raw.opaque).declare([map.access])
    }
}

impl<T> fmt::Debug for TensorMap<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TensorMap({:?})", self.access)
    }
}
