//! Fourier transforms with element-wise work before, between and after them.

use benchmarks::{Bench, Result, Row, TargetRatio};
use cuda_array::{Array, ArrayDevice, Complex, Element, Float, Fourier};
use cuda_driver::bytemuck::cast_slice;
use cuda_driver::{DeviceBuffer, In, InOut, Kernel};
use cuda_nvrtc::Compile;
use cuda_sys::cufft::{self, cufftType};

use super::{Value, cases, check, evaluator};
use crate::fft::RawPlan;

const SIDE: usize = 4096;
type C32 = Complex<f32>;

/// Numbers about zero, so that no one frequency outweighs the others.
pub(super) fn random<T: Element>(shape: &[usize], seed: u64) -> Result<Array<T>> {
    let device = ArrayDevice::cuda(0)?;
    let [re, im] = [seed, !seed].map(|seed| Array::<f64>::normal(&device, shape, seed));
    Ok(Array::from_parts(&re?, &im?)?.cast::<T>().eval()?)
}

/// Adds `ours`, whose result must be that of the CPU's transforms.
pub(super) fn against_cpu<'a, A: Element, B: Element, T: Value>(
    row: Row<'a>,
    (a, b): &'a (Array<A>, Array<B>),
    build: fn(&Array<A>, &Array<B>) -> cuda_array::Result<Array<T>>,
) -> Row<'a> {
    row.contender(
        "ours",
        (),
        evaluator(move || build(a, b)),
        move |_, result| {
            let cpu = ArrayDevice::cpu();
            let expected = build(&a.to_device(&cpu)?, &b.to_device(&cpu)?)?.into_vec()?;
            check(&result.to_vec()?, &|at| expected[at].widen())
        },
    )
}

/// A row at its own size with a target against CuPy, and its variants.
fn over_rows(
    bench: &Bench,
    target: f64,
    [single, double]: [fn(Row<'_>, [usize; 2]) -> Result; 2],
) -> Result {
    let row = bench
        .row()
        .target(TargetRatio::speed_at_least(target, "cupy"));
    single(row, [SIDE; 2])?;
    cases(
        bench,
        &[
            ("256", &|row| single(row, [65_536, 256])),
            ("1000", &|row| single(row, [16_384, 1000])),
            ("f64", &|row| double(row, [SIDE; 2])),
        ],
    )
}

pub(crate) fn row_filter(bench: &Bench) -> Result {
    fn run<C: Fourier<Complex = C> + Value>(row: Row<'_>, shape: [usize; 2]) -> Result {
        let inputs = (random::<C>(&shape, 1)?, random::<C>(&shape[1..], 2)?);
        let row = row.bytes(2 * size_of::<C>() * inputs.0.len());
        against_cpu(row, &inputs, |x, h| (x.fft(-1)? * h).ifft(-1)).measure()
    }
    over_rows(bench, 2.3, [run::<C32>, run::<Complex<f64>>])
}

pub(crate) fn power_spectrum(bench: &Bench) -> Result {
    macro_rules! run {
        ($real:ty) => {
            |row, shape| {
                let signal = random::<Complex<$real>>(&shape, 1)?;
                let inputs = (signal, random::<$real>(&shape[1..], 2)?);
                let row = row.bytes(3 * size_of::<$real>() * inputs.0.len());
                against_cpu(row, &inputs, |x, window| {
                    Ok((x * window).fft(-1)?.norm_sqr())
                })
                .measure()
            }
        };
    }
    over_rows(bench, 4.0, [run!(f32), run!(f64)])
}

type Inputs<F> = (Array<F>, Array<Complex<F>>);

/// A real array and half a spectrum of its size.
fn signal_and_spectrum<F>(shape: &[usize]) -> Result<Inputs<F>>
where
    F: Float + Fourier,
    Complex<F>: Element,
{
    Ok((random(shape, 1)?, random::<F>(shape, 2)?.rfft(..)?.eval()?))
}

macro_rules! convolved {
    ($row:expr, $inputs:expr) => {
        against_cpu($row, $inputs, |x, spectrum| {
            (x.rfft(..)? * spectrum).irfft(..)
        })
    };
}

pub(crate) fn circular(bench: &Bench) -> Result {
    let inputs = signal_and_spectrum::<f32>(&[SIDE; 2])?;
    let row = bench.row().target(TargetRatio::speed_at_least(2.0, "raw"));
    with_cufft(convolved!(row, &inputs), &inputs)?;
    let single = |row: Row<'_>, shape: &[usize]| {
        convolved!(row, &signal_and_spectrum::<f32>(shape)?).measure()
    };
    cases(
        bench,
        &[
            ("1920x1080", &|row| single(row, &[1080, 1920])),
            ("256_cubed", &|row| single(row, &[256; 3])),
            ("f64", &|row| {
                convolved!(row, &signal_and_spectrum::<f64>(&[SIDE; 2])?).measure()
            }),
        ],
    )
}

const MULTIPLY: &str = r#"
extern "C" __global__ void multiply(float2* a, const float2* b, float scale, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float2 x = a[i], y = b[i];
    a[i] = make_float2((x.x * y.x - x.y * y.y) * scale, (x.x * y.y + x.y * y.x) * scale);
}"#;

/// Measures the row beside cuFFT's two transforms, with one kernel between them.
fn with_cufft(row: Row<'_>, (x, spectrum): &Inputs<f32>) -> Result {
    let stream = x.device().stream().ok_or("no stream")?.clone();
    let multiply: Kernel<(InOut<C32>, In<C32>, f32, u32)> =
        stream.context().compile_kernel(MULTIPLY, "multiply")?;
    let expected = (x.rfft(..)? * spectrum).irfft(..)?.into_vec()?;
    let (x, spectrum) = (x.clone().into_buffer()?, spectrum.clone().into_buffer()?);
    let _current = crate::raw::Raw::new()?;
    let plan = |kind| RawPlan::new(&[SIDE; 2], 1, kind, stream.as_raw());
    let (forward, inverse) = (plan(cufftType::CUFFT_R2C)?, plan(cufftType::CUFFT_C2R)?);
    let buffers = (stream.alloc(spectrum.len())?, stream.alloc(x.len())?);
    let work = |(half, output): &mut (DeviceBuffer<C32>, DeviceBuffer<f32>)| {
        let (len, scale) = (half.len(), 1.0 / x.len() as f32);
        // SAFETY: the buffers fit the plans and the kernel, and all run on one stream.
        unsafe {
            cufft::cufftExecR2C(forward.0, x.as_raw() as _, half.as_raw() as _)?;
            let arguments = (&mut *half, &spectrum, scale, len as u32);
            multiply.launch(&stream, multiply.cover(len)?, arguments)?;
            cufft::cufftExecC2R(inverse.0, half.as_raw() as _, output.as_raw() as _)?;
        }
        Ok(stream.synchronize()?)
    };
    row.contender("raw", buffers, work, |(_, output), ()| {
        check(cast_slice::<_, f32>(&stream.download(&*output)?), &|at| {
            expected[at].widen()
        })
    })
    .measure()
}
