//! Lazy arrays: fused kernels against the rate of a copy, and the rows that CuPy sets.

mod convolution;
mod growth;
mod indexing;
mod lengths;
mod linalg;
mod loops;
mod opencl;
mod pointwise;
mod reductions;
mod rows;
mod transforms;
mod views;
mod windows;

use benchmarks::{Bench, Result, Row, TargetRatio, ensure_close};
use cuda_array::{Array, ArrayDevice, Complex, Element, Inexact};

pub(crate) use self::convolution::{fftconvolve, fftconvolve_host};
pub(crate) use self::growth::array_growth;
pub(crate) use self::indexing::{bincount, compress, cumulative_sum, row_update, sort, take};
pub(crate) use self::lengths::fft_lengths;
pub(crate) use self::linalg::{dense, small_matmul, small_solve, sparse_cg};
pub(crate) use self::loops::{cg_large, cg_small, ode_tiny};
pub(crate) use self::opencl::opencl;
pub(crate) use self::pointwise::{elementwise, tiny};
pub(crate) use self::reductions::{dot, reduce};
pub(crate) use self::rows::{layer_norm, softmax};
pub(crate) use self::transforms::{circular, power_spectrum, row_filter};
pub(crate) use self::views::{permute, rotate, stencil, transpose_add};
pub(crate) use self::windows::{gaussian, median, stencil_u8};

const SQUARE: [usize; 2] = [8192, 8192];
const AWKWARD: [usize; 2] = [8191, 8193];

/// References are computed in this type.
type Wide = Complex<f64>;

trait Value: Element {
    fn widen(self) -> Wide;
}

trait Sampled: Value + Inexact {
    fn random(device: &ArrayDevice, shape: &[usize], seed: u64) -> cuda_array::Result<Array<Self>>;
}

macro_rules! values {
    ($($value:ty: $widen:expr, $random:expr;)*) => {$(
        impl Value for $value {
            fn widen(self) -> Wide {
                $widen(self)
            }
        }

        impl Sampled for $value {
            fn random(device: &ArrayDevice, shape: &[usize], seed: u64) -> cuda_array::Result<Array<Self>> {
                $random(device, shape, seed)
            }
        }
    )*};
}
values! {
    f32: |x: f32| f64::from(x).into(), Array::uniform;
    f64: Wide::from, Array::uniform;
    Complex<f32>: |z: Self| Wide::new(z.re.into(), z.im.into()), |device, shape, seed: u64| {
        Array::from_parts(&f32::random(device, shape, seed)?, &f32::random(device, shape, !seed)?)
    };
}

impl Value for Wide {
    fn widen(self) -> Wide {
        self
    }
}

impl Value for i64 {
    fn widen(self) -> Wide {
        (self as f64).into()
    }
}

impl Value for u16 {
    fn widen(self) -> Wide {
        f64::from(self).into()
    }
}

impl Value for u8 {
    fn widen(self) -> Wide {
        f64::from(self).into()
    }
}

/// A random array, with a copy on the host for the reference.
struct Input<T> {
    array: Array<T>,
    host: Vec<T>,
}

impl<T: Sampled> Input<T> {
    fn new(shape: &[usize], seed: u64) -> Result<Self> {
        let array = T::random(&ArrayDevice::cuda(0)?, shape, seed)?.eval()?;
        Ok(Self {
            host: array.to_vec()?,
            array,
        })
    }

    fn at(&self, index: usize) -> Wide {
        self.host[index].widen()
    }

    /// Element `[y, x]` of a matrix, and zero outside it.
    fn padded(&self, y: isize, x: isize) -> Wide {
        let (y, x, shape) = (y as usize, x as usize, self.array.shape());
        if y < shape[0] && x < shape[1] {
            self.at(y * shape[1] + x)
        } else {
            Wide::ZERO
        }
    }
}

/// Compares the first, the last and a few hundred other elements with their references.
fn check<T: Value>(result: &[T], expected: &dyn Fn(usize) -> Wide) -> Result {
    let places = (0..result.len()).step_by((result.len() / 257) | 1);
    let places: Vec<_> = places
        .chain((result.len() > 1).then(|| result.len() - 1))
        .collect();
    let parts = |value: &dyn Fn(usize) -> Wide| -> Vec<f64> {
        places
            .iter()
            .map(|&place| value(place))
            .flat_map(|z| [z.re, z.im])
            .collect()
    };
    ensure_close(
        &parts(&|place| result[place].widen()),
        &parts(expected),
        1e-5,
    )
}

/// Work that builds an expression, evaluates it and waits.
fn evaluator<T: Value>(
    build: impl Fn() -> cuda_array::Result<Array<T>>,
) -> impl FnMut(&mut ()) -> Result<Array<T>> {
    move |()| {
        let result = build()?.eval()?;
        result.device().synchronize()?;
        Ok(result)
    }
}

/// Adds `ours`, which evaluates an expression.
fn ours<'a, T: Value>(
    row: Row<'a>,
    build: impl Fn() -> cuda_array::Result<Array<T>> + 'a,
    expected: impl Fn(usize) -> Wide + 'a,
) -> Row<'a> {
    row.contender("ours", (), evaluator(build), move |_, result| {
        check(&result.to_vec()?, &expected)
    })
}

/// Measures the row beside a copy on the device that moves as many bytes.
fn measure_with_copy(row: Row<'_>, bytes: usize) -> Result {
    let stream = ArrayDevice::cuda(0)?.stream().ok_or("no stream")?.clone();
    let source = f32::random(&ArrayDevice::cuda(0)?, &[bytes / 8], 0)?.into_buffer()?;
    let copy = stream.alloc::<f32>(source.len())?;
    let work = |copy: &mut _| {
        stream.copy(&source, copy)?;
        Ok(stream.synchronize()?)
    };
    let check = |copy: &mut cuda_driver::DeviceBuffer<f32>, ()| {
        let end = source.len() - 1024..;
        let (copied, original) = (copy.slice(end.clone()), source.slice(end));
        benchmarks::ensure_equal(&stream.download(copied)?, &stream.download(original)?)
    };
    row.bytes(bytes)
        .contender("copy", copy, work, check)
        .measure()
}

/// A case's name, and what measures it.
type Case<'a> = (&'a str, &'a dyn Fn(Row<'_>) -> Result);

/// Runs the cases that are wanted. Each has to be ahead of CuPy.
fn cases(bench: &Bench, cases: &[Case<'_>]) -> Result {
    let mut wanted = cases.iter().filter(|(name, _)| bench.wants(name));
    wanted.try_for_each(|(name, run)| {
        run(bench
            .case(name)
            .target(TargetRatio::speed_at_least(1.0, "cupy")))
    })
}
