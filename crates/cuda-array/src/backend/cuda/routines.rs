//! The routines that cuFFT and cuBLAS run.

use cuda_blas::{Blas, Layout, Matrix, MatrixMut, Number, ProductOf};
use cuda_driver::DeviceSliceMut;
use cuda_fft::{C2cPlan, C2rPlan, FftComplex, FftLayout, Precision, R2cPlan, Scaling};
use cuda_kernel_ir::types::Tag::*;
use cuda_kernel_ir::types::tag;
use num_complex::Complex;

use super::Cuda;
use super::buffer::Buffer;
use crate::ErrorKind;
use crate::backend::Storage;
use crate::error::Result;
use crate::routines::fft::{FftBatch, FftKind, Fused};
use crate::routines::matmul::{MatmulBatch, MatrixLayout};
use crate::routines::{Call, Outcome};

/// How many streams' matrix products run at once. Each that does has a workspace, of at most 32 MiB.
const OVERLAPPING_STREAMS: usize = 8;

impl Cuda {
    /// [`run_routine`](crate::backend::Backend::run_routine), for outputs in any memory that is
    /// aligned as a [`Buffer`] is.
    pub(super) fn call(
        &self,
        call: &Call,
        inputs: &mut [Storage],
        outputs: &mut [Option<DeviceSliceMut<'_, u8>>],
    ) -> Result<Outcome> {
        let mut only = || outputs[0].take().expect("the one output is wanted");
        if let Some(fft) = FftBatch::of(call) {
            self.transform(&fft, &mut inputs[0], only())?;
        } else if let Some(Fused(transform)) = call.routine.downcast() {
            let outputs = &mut outputs.iter_mut().filter_map(Option::take);
            self.launch_transform(transform, inputs, outputs)?;
        } else if let Some(product) = MatmulBatch::of(call) {
            self.multiply(&product, [&inputs[0], &inputs[1]], only())?;
        } else {
            return Ok(Outcome::NotHere);
        }
        Ok(Outcome::Done)
    }

    fn transform(
        &self,
        fft: &FftBatch,
        input: &mut Storage,
        output: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        match fft.double {
            true => self.transform_as::<f64>(fft, input, output),
            false => self.transform_as::<f32>(fft, input, output),
        }
    }

    fn transform_as<T: Precision>(
        &self,
        fft: &FftBatch,
        input: &mut Storage,
        output: DeviceSliceMut<'_, u8>,
    ) -> Result<()>
    where
        Complex<T>: FftComplex<T>,
    {
        let (stream, plans) = (&self.stream, &self.shared.plans);
        let layout = FftLayout::new(&fft.lengths[..]).batch(fft.batch);
        if fft.kind == FftKind::ComplexToReal {
            let plan: C2rPlan<T> = plans.plan(layout, Scaling::None)?;
            // In a capture an unshared input is a temporary, which each replay fills again.
            // Otherwise a graph that holds it still reads it.
            let unshared = input.get_mut::<Buffer>().map(Buffer::memory_mut);
            if let Some(spent) =
                unshared.filter(|memory| stream.is_capturing() || memory.is_unique())
            {
                return Ok(plan.inverse(
                    stream,
                    spent.slice_mut(..).cast::<Complex<T>>()?,
                    output.cast()?,
                )?);
            }
            let kept = input
                .get::<Buffer>()
                .memory()
                .slice(..)
                .cast::<Complex<T>>()?;
            return Ok(plan.inverse_preserving(stream, kept, output.cast()?)?);
        }
        let (input, output) = (
            input.get::<Buffer>().memory().slice(..),
            output.cast::<Complex<T>>()?,
        );
        if fft.kind == FftKind::RealToComplex {
            let plan: R2cPlan<T> = plans.plan(layout, Scaling::None)?;
            return Ok(plan.forward(stream, input.cast()?, output)?);
        }
        let (plan, input): (C2cPlan<T>, _) = (
            plans.plan(layout, Scaling::None)?,
            input.cast::<Complex<T>>()?,
        );
        Ok(match fft.kind {
            FftKind::Forward => plan.forward(stream, input, output),
            _ => plan.inverse(stream, input, output),
        }?)
    }

    pub(super) fn has_blas(&self) -> bool {
        let is_absent =
            || (self.blas()).is_err_and(|error| error.kind() == ErrorKind::NotInstalled);
        *self.shared.has_blas.get_or_init(|| !is_absent())
    }

    fn blas(&self) -> Result<&Blas> {
        if let Some(blas) = self.shared.blas.get() {
            return Ok(blas);
        }
        let blas = Blas::builder()
            .streams(OVERLAPPING_STREAMS)
            .build(self.stream.context())?;
        Ok(self.shared.blas.get_or_init(|| blas))
    }

    fn multiply(
        &self,
        matmul: &MatmulBatch,
        factors: [&Storage; 2],
        output: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        match tag(matmul.element) {
            F32 => self.multiply_as::<f32, _>(matmul, factors, output),
            F16 => self.multiply_as::<crate::f16, _>(matmul, factors, output),
            BF16 => self.multiply_as::<crate::bf16, _>(matmul, factors, output),
            F64 => self.multiply_as::<f64, _>(matmul, factors, output),
            ComplexF32 => self.multiply_as::<Complex<f32>, _>(matmul, factors, output),
            ComplexF64 => self.multiply_as::<Complex<f64>, _>(matmul, factors, output),
            Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => {
                unreachable!("products of {} are fused kernels", matmul.element)
            }
        }
    }

    fn multiply_as<T: cuda_blas::Element<Accumulator = A> + ProductOf<T>, A: Number>(
        &self,
        matmul: &MatmulBatch,
        factors: [&Storage; 2],
        output: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        let &MatmulBatch { batch, m, n, k, .. } = matmul;
        let factor = |side: usize, place: MatrixLayout, rows, columns| {
            let elements = factors[side]
                .get::<Buffer>()
                .memory()
                .slice(..)
                .cast::<T>()?;
            let layout = if place.column_major {
                Layout::ColumnMajor
            } else {
                Layout::RowMajor
            };
            Matrix::strided(
                elements.try_slice(place.offset..)?,
                rows,
                columns,
                layout,
                place.leading,
            )?
            .batch(batch, place.batch_step)
        };
        let (left, right) = (
            factor(0, matmul.left, m, k)?,
            factor(1, matmul.right, k, n)?,
        );
        let product =
            MatrixMut::new(output.cast::<T>()?, m, n, Layout::RowMajor)?.batch(batch, m * n)?;
        Ok(self.blas()?.gemm_batched::<T, T>(
            &self.stream,
            A::ONE,
            left,
            right,
            A::ZERO,
            product,
        )?)
    }
}
