//! Our own kernels.

use std::sync::OnceLock;

use cuda_blas::{MatrixBuffer, Number, Real};
use cuda_driver::{
    ArgumentList, DeviceBuffer, DeviceSlice, DeviceSliceMut, Dynamic, Kernel, LaunchConfig, Result,
    Stream,
};

use crate::Solver;

/// The kernels for single and for double precision, each loaded on first use.
#[derive(Default)]
pub(crate) struct Kernels([OnceLock<Loaded>; 2]);

struct Loaded {
    divide_rows: Kernel<Dynamic>,
    find_exponents: Kernel<Dynamic>,
    rescale: Kernel<Dynamic>,
}

/// The exponent of the largest element of each matrix.
pub(crate) struct Exponents(DeviceBuffer<u32>);

/// A thread for each item, in the blocks that the kernels assume.
fn cover(items: usize) -> LaunchConfig {
    LaunchConfig::new(u32::try_from(items.div_ceil(256)).unwrap_or(u32::MAX), 256)
}

impl Solver {
    fn kernels<T: Number>(&self) -> Result<&Loaded> {
        let bytes = size_of::<T::Real>();
        let slot = &self.kernels.0[usize::from(bytes == 8)];
        if let Some(loaded) = slot.get() {
            return Ok(loaded);
        }
        let (real, narrow) = if bytes == 8 {
            ("f64", "mov.f64")
        } else {
            ("f32", "cvt.rn.f32.f64")
        };
        let source = include_str!("kernels.ptx")
            .replace("REAL", real)
            .replace("NARROW", narrow);
        let module = self
            .context()
            .load_ptx(&source.replace("BYTES", &bytes.to_string()))?;
        let loaded = Loaded {
            divide_rows: module.kernel("divide_rows")?,
            find_exponents: module.kernel("find_exponents")?,
            rescale: module.kernel("rescale")?,
        };
        Ok(slot.get_or_init(|| loaded))
    }

    /// Scales by a power of two each matrix whose largest element is far from 1. The SVD and the
    /// eigensolvers form squares and products of squares, which must neither overflow nor vanish.
    pub(crate) fn normalize<T: Number>(
        &self,
        stream: &Stream,
        a: &mut MatrixBuffer<T>,
    ) -> Result<Exponents> {
        let mut exponents = Exponents(stream.zeros(if a.is_empty() { 0 } else { a.count() })?);
        if !a.is_empty() {
            let parts = a.as_slice_mut().cast::<T::Real>()?;
            let (len, kernel) = (parts.len(), &self.kernels::<T>()?.find_exponents);
            let (share, mut arguments) = (len / exponents.0.len(), ArgumentList::new());
            arguments
                .write(&mut exponents.0)
                .read(&parts)
                .value(len)
                .value(share);
            // SAFETY: each thread reads one part, and raises its matrix's exponent atomically.
            unsafe { kernel.launch(stream, cover(len), &arguments) }?;
            self.rescale(stream, parts, None, &exponents, -1)?;
        }
        Ok(exponents)
    }

    /// Gives the values of [normalised](Self::normalize) matrices their scale back.
    pub(crate) fn denormalize<R: Real>(
        &self,
        stream: &Stream,
        values: DeviceSliceMut<'_, R>,
        exponents: &Exponents,
    ) -> Result<()> {
        self.rescale(stream, values, None, exponents, 1)
    }

    /// The same for some distinct elements of a batch.
    pub(crate) fn denormalize_at<T: Number>(
        &self,
        stream: &Stream,
        a: &mut MatrixBuffer<T>,
        elements: impl Iterator<Item = usize>,
        exponents: &Exponents,
    ) -> Result<()> {
        let width = size_of::<T>() / size_of::<T::Real>();
        let places: Vec<_> = (elements.flat_map(|at| at * width..(at + 1) * width)).collect();
        let parts = a.as_slice_mut().cast::<T::Real>()?;
        self.rescale(stream, parts, Some(&places), exponents, 1)
    }

    /// Changes the parts at `places`, or else all.
    fn rescale<R: Real>(
        &self,
        stream: &Stream,
        parts: DeviceSliceMut<'_, R>,
        places: Option<&[usize]>,
        Exponents(exponents): &Exponents,
        sign: i32,
    ) -> Result<()> {
        let (len, limit) = (parts.len(), if size_of::<R>() == 8 { 64i32 } else { 8 });
        if len == 0 {
            return Ok(());
        }
        assert!(len.is_multiple_of(exponents.len()));
        assert!(places.unwrap_or_default().iter().all(|&place| place < len));
        let items = places.map_or(len, <[_]>::len);
        let table = places.map(|places| stream.upload(places)).transpose()?;
        let mut arguments = ArgumentList::new();
        arguments
            .write(parts)
            .read(exponents)
            .value(items)
            .value(len / exponents.len());
        arguments.value(sign).value(limit);
        match &table {
            Some(table) => arguments.read(table),
            None => arguments.value(0u64),
        };
        // SAFETY: each thread changes one of the parts, and each share of them has an exponent.
        unsafe {
            self.kernels::<R>()?
                .rescale
                .launch(stream, cover(items), &arguments)
        }
    }

    /// Divides the rows of `x` by singular values, less those at most `cutoff` times the largest.
    /// There is one set of values for each matrix, or one for all.
    pub(crate) fn divide_rows<T: Number>(
        &self,
        stream: &Stream,
        x: &mut MatrixBuffer<T>,
        values: DeviceSlice<'_, T::Real>,
        cutoff: f64,
    ) -> Result<()> {
        if x.is_empty() {
            return Ok(());
        }
        let (rows, len, parts) = (
            x.rows(),
            x.as_slice().len(),
            size_of::<T>() / size_of::<T::Real>(),
        );
        assert!(values.len() == rows || values.len() == rows * x.count());
        let mut arguments = ArgumentList::new();
        arguments
            .write(x.as_slice_mut())
            .value(len * parts)
            .read(values)
            .value(rows);
        arguments
            .value(parts)
            .value(len / (values.len() / rows))
            .value(cutoff);
        let kernel = &self.kernels::<T>()?.divide_rows;
        // SAFETY: each thread changes one part of `x`, and reads values that the assertion shows exist.
        unsafe { kernel.launch(stream, cover(len * parts), &arguments) }
    }
}
