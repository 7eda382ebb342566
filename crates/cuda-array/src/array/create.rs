//! Making arrays.

use cuda_basic_types::VectorType;
use cuda_kernel_ir::{Distribution, ScalarType};

use super::{Array, Nested};
use crate::device::ArrayDevice;
use crate::element::{Element, Float, Real, computed, float_limits, rounded, scalar, type_of};
use crate::error::{Result, require};
use crate::graph::{Expr, Seed};
use crate::shape::{Dims, MAX_LEN, require_len};

/// A node for a copy of `bytes`, which are the elements of `shape`.
pub(super) fn upload(
    device: &ArrayDevice,
    element: ScalarType,
    shape: &[usize],
    bytes: &[u8],
) -> Result<Expr> {
    let storage = match bytes {
        [] => device.backend().allocate(element, 0),
        _ => device.backend().upload(element, bytes),
    }?;
    Ok(Expr::stored(device, element, shape, storage))
}

/// Where `long` has 32 bits, half of a `long4_32a` is padding.
pub(super) fn require_unpadded<V: VectorType>(operation: &str) -> Result<()> {
    require!(
        V::SIZE == V::CHANNELS * V::SCALAR.size(),
        "{operation}: {} has padding, so its lanes are not a dense axis",
        V::CUDA_NAME
    );
    Ok(())
}

/// The number of elements from `start` to `end`, which may be negative or not finite.
fn float_range_len(element: ScalarType, [start, end, step]: [f64; 3]) -> f64 {
    let (round, (epsilon, _)) = (|x| rounded(element, x), float_limits(element));
    // Widening 0.01f32 gives 0.00999999978, of which more than 100 fit in 1. So a fraction that six
    // digits spell, as many as `f32` always keeps, stands for that decimal.
    let written = |x: f64| match format!("{x:.5e}").parse() {
        Ok(decimal) if x.fract() != 0.0 && round(decimal) == x => decimal,
        _ => x,
    };
    let mut len = ((written(end) - written(start)) / written(step)).ceil();
    if step.abs() > 2.0 * epsilon * start.abs().max(end.abs()) && len <= MAX_LEN as f64 {
        let within = |x| rounded(computed(element), x);
        let nth = |n: f64| round(within(within(n) * step) + start);
        while len > 0.0 && (end - nth(len - 1.0)) * step.signum() <= 0.0 {
            len -= 1.0;
        }
    }
    len
}

impl<T: Element> Array<T> {
    /// Copies `elements`, which are in row-major order, to the device.
    pub fn from_slice(
        device: &ArrayDevice,
        shape: impl AsRef<[usize]>,
        elements: &[T],
    ) -> Result<Self> {
        let shape = shape.as_ref();
        require_len("from_slice", shape, elements.len())?;
        upload(
            device,
            type_of::<T>(),
            shape,
            bytemuck::cast_slice(elements),
        )
        .map(Self::from_expr)
    }

    /// Copies nested arrays, slices or vectors, such as `&[[1, 2], [3, 4]]`, to the device.
    pub fn from_nested(
        device: &ArrayDevice,
        nested: &(impl Nested<Element = T> + ?Sized),
    ) -> Result<Self> {
        let (shape, elements) = super::nested::flatten(nested)?;
        Self::from_slice(device, shape, &elements)
    }

    /// Copies vectors such as `float4`, in row-major order over `shape`, to the device. Their lanes
    /// become one more axis, the last.
    pub fn from_vectors<V: VectorType<Scalar = T>>(
        device: &ArrayDevice,
        shape: impl AsRef<[usize]>,
        vectors: &[V],
    ) -> Result<Self> {
        require_unpadded::<V>("from_vectors")?;
        let mut shape = Dims::from_slice(shape.as_ref());
        require_len("from_vectors", &shape, vectors.len())?;
        shape.push(V::CHANNELS);
        require_len("from_vectors", &shape, vectors.len() * V::CHANNELS)?;
        upload(
            device,
            type_of::<T>(),
            &shape,
            bytemuck::cast_slice(vectors),
        )
        .map(Self::from_expr)
    }

    /// An array of rank 0, which broadcasts against any other.
    pub fn scalar(device: &ArrayDevice, value: T) -> Self {
        Self::from_expr(Expr::constant(device, &[], scalar(value)))
    }

    /// An array in which every element is `value`. It takes no memory until it is evaluated.
    pub fn full(device: &ArrayDevice, shape: impl AsRef<[usize]>, value: T) -> Result<Self> {
        Expr::full(device, shape.as_ref(), scalar(value)).map(Self::from_expr)
    }

    /// An array of zeros, or of `false`.
    pub fn zeros(device: &ArrayDevice, shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::full(device, shape, T::default())
    }
}

impl<T: Real> Array<T> {
    /// `start + i * step` for `i = 0, 1, ...`, stopping short of `end`.
    ///
    /// Floats count as they do in NumPy, where 0 to 1 in steps of 0.01 is 100 elements, less a last
    /// one that rounds to `end` or beyond. Steps too fine for `T` to tell apart all count.
    pub fn arange(device: &ArrayDevice, start: T, end: T, step: T) -> Result<Self> {
        let len = match [start, end, step].map(T::whole) {
            [_, _, Some(0)] => f64::NAN,
            [Some(start), Some(end), Some(step)] => {
                ((end - start + step - step.signum()) / step) as f64
            }
            _ => float_range_len(type_of::<T>(), [start, end, step].map(T::approximate)),
        };
        require!(
            len.is_finite() && step.approximate().is_finite(),
            "arange: cannot count from {start} to {end} in steps of {step}"
        );
        require!(
            len as u64 <= MAX_LEN,
            "arange: from {start} to {end} in steps of {step} is more than 2^{} elements",
            MAX_LEN.ilog2()
        );
        Expr::ramp(device, len as usize, scalar(start), scalar(step)).map(Self::from_expr)
    }

    /// Random numbers: floats in [0, 1), or integers over their whole range.
    ///
    /// The generator is Philox4x32-10. An element depends only on `seed` and its row-major
    /// position, and has the same bits on every device.
    #[doc(alias = "rand")]
    pub fn uniform(device: &ArrayDevice, shape: impl AsRef<[usize]>, seed: u64) -> Result<Self> {
        Expr::random(
            device,
            type_of::<T>(),
            shape.as_ref(),
            Distribution::Uniform,
            Seed::Number(seed),
        )
        .map(Self::from_expr)
    }
}

impl<T: Float> Array<T> {
    /// `len` evenly spaced numbers, the first exactly `start` and the last exactly `end`.
    ///
    /// They never turn back, and an element that falls on zero is zero. One that falls on another
    /// whole number is that number, while `len` and the ends are below 2¹⁸ (2⁴⁷ in `f64`).
    pub fn linspace(device: &ArrayDevice, start: T, end: T, len: usize) -> Result<Self> {
        let ends = (start.approximate(), end.approximate());
        Expr::linspace(device, type_of::<T>(), ends, len).map(Self::from_expr)
    }

    /// Random numbers with mean 0 and variance 1.
    ///
    /// They are made from the bits that [`uniform`](Array::uniform) uses, so give the two different
    /// seeds, or draw both from a [`Random`](crate::Random). Devices agree as closely as their `ln` and `cos` do.
    #[doc(alias = "randn")]
    pub fn normal(device: &ArrayDevice, shape: impl AsRef<[usize]>, seed: u64) -> Result<Self> {
        Expr::random(
            device,
            type_of::<T>(),
            shape.as_ref(),
            Distribution::Normal,
            Seed::Number(seed),
        )
        .map(Self::from_expr)
    }
}
