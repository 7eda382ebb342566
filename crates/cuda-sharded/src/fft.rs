//! Fourier transforms: along the axes that a rank has whole, then a reshard, then along the one that was split.

use cuda_array::{Array, Complex, FftOptions, Float, Fourier};

use crate::Sharded;
use crate::error::{Result, refuse};
use crate::layout::Layout;

type Transform<T, U> = fn(&Array<T>, &[usize]) -> cuda_array::Result<Array<U>>;

/// The axis to shard while the present one is transformed: the longest other, and the first of equals.
/// It is `halved` only if there is no choice.
fn refuge(layout: &Layout, operation: &str, halved: Option<usize>) -> Result<usize> {
    let others =
        (0..layout.shape.len()).filter(|&axis| axis != layout.axis && layout.shape[axis] > 1);
    match others
        .rev()
        .max_by_key(|&axis| (Some(axis) != halved, layout.shape[axis]))
    {
        Some(axis) => Ok(axis),
        None => refuse!(
            "{operation} of {layout} needs the whole array on one rank, since it has no other axis to shard; `gather` it first"
        ),
    }
}

fn without(axes: &[usize], axis: usize) -> Vec<usize> {
    axes.iter().copied().filter(|&it| it != axis).collect()
}

/// The last of `axes`, along which a real transform keeps half.
fn halved_axis(layout: &Layout, operation: &str, axes: &[usize]) -> Result<usize> {
    layout.check_axes(operation, axes)?;
    match axes.last() {
        Some(&axis) => Ok(axis),
        None => refuse!("{operation} needs at least one axis"),
    }
}

impl<T: Fourier> Sharded<T> {
    /// Transforms `axes` into `layout`, which is sharded as this is. `first` takes those that are whole here.
    fn transform<U: Fourier>(
        &self,
        (name, axes): (&str, &[usize]),
        layout: Layout,
        halved: Option<usize>,
        first: Transform<T, U>,
        then: Transform<U, U>,
    ) -> Result<Sharded<U>> {
        if !axes.contains(&self.axis()) {
            return layout.computing(&|| first(&self.local, axes));
        }
        let target = layout.along(refuge(&layout, name, halved)?);
        if self.ranks().size() == 1 {
            return target.holding(first(&self.local, axes)?);
        }
        let partial = match &without(axes, self.axis())[..] {
            [] => {
                return self.reshard_for(name, target.axis)?.transform(
                    (name, axes),
                    target,
                    halved,
                    first,
                    then,
                );
            }
            whole => layout.computing(&|| first(&self.local, whole))?,
        };
        let turned = partial.reshard_for(name, target.axis)?;
        target.computing(&|| then(&turned.local, &[self.axis()]))
    }

    /// [`Array::fft`] over `axes`. If they include the sharded one, that takes one [`reshard`](Self::reshard),
    /// and the result stays split along the longest other axis.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let spectrum = Sharded::<f32>::uniform(ranks, [8, 8], 0, 1)?.fft([0, 1])?;
    /// assert_eq!((spectrum.axis(), spectrum.ifft([0, 1])?.axis()), (1, 0));
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the sharded axis is to be transformed, and no other is longer than 1.
    pub fn fft(&self, axes: impl AsRef<[usize]>) -> Result<Sharded<T::Complex>> {
        self.layout.check_axes("fft", axes.as_ref())?;
        let (call, layout) = (("fft", axes.as_ref()), self.layout.clone());
        self.transform(
            call,
            layout,
            None,
            |a, axes| a.fft(axes),
            |a, axes| Ok(a.fft(axes)?.cast()),
        )
    }

    /// The inverse of [`fft`](Self::fft), which moves the sharded axis in the same way.
    pub fn ifft(&self, axes: impl AsRef<[usize]>) -> Result<Sharded<T::Complex>> {
        self.layout.check_axes("ifft", axes.as_ref())?;
        let (call, layout) = (("ifft", axes.as_ref()), self.layout.clone());
        self.transform(
            call,
            layout,
            None,
            |a, axes| a.ifft(axes),
            |a, axes| Ok(a.ifft(axes)?.cast()),
        )
    }
}

impl<F: Float + Fourier> Sharded<F>
where
    Complex<F>: Fourier,
{
    /// [`Array::rfft`], which halves the last of `axes`. The sharded axis moves as in [`fft`](Self::fft), but to
    /// the halved one only if there is no other. Starting from the halved one can take a second exchange.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let spectrum = Sharded::<f32>::uniform(ranks, [4, 4, 6], 0, 1)?.rfft([0, 1, 2])?;
    /// assert_eq!(spectrum.shape(), [4, 4, 4]);
    /// assert_eq!(spectrum.irfft([0, 1, 2], 6)?.shape(), [4, 4, 6]);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn rfft(&self, axes: impl AsRef<[usize]>) -> Result<Sharded<Complex<F>>> {
        let axes = axes.as_ref();
        let halved = halved_axis(&self.layout, "rfft", axes)?;
        let mut source = self.clone();
        if halved == self.axis() {
            source = self.reshard(refuge(&self.layout, "rfft", None)?)?;
        }
        let layout = source.layout.resized(halved, self.shape()[halved] / 2 + 1);
        source.transform(
            ("rfft", axes),
            layout,
            Some(halved),
            |a, axes| a.rfft(axes),
            |a, axes| Ok(a.fft(axes)?.cast()),
        )
    }
}

impl<F: Float + Fourier> Sharded<Complex<F>>
where
    Complex<F>: Fourier,
{
    /// The inverse of [`rfft`](Sharded::rfft), with `len` elements along the last of `axes`.
    pub fn irfft(&self, axes: impl AsRef<[usize]>, len: usize) -> Result<Sharded<F>> {
        let axes = axes.as_ref();
        let halved = halved_axis(&self.layout, "irfft", axes)?;
        let (mut source, mut rest) = (self.clone(), axes.to_vec());
        // The halved axis comes last, and must be whole then.
        while rest.contains(&source.axis()) {
            let target = refuge(&source.layout, "irfft", Some(halved))?;
            if self.ranks().size() == 1 && target != halved {
                source = source.reshard(target)?;
                break;
            }
            if target != halved && rest.contains(&target) {
                let before = source;
                source =
                    (before.layout.clone()).computing(&|| Ok(before.local.ifft(target)?.cast()))?;
                rest = without(&rest, target);
            }
            source = source.reshard(target)?;
        }
        let length = |&axis: &usize| {
            if axis == halved {
                len
            } else {
                self.shape()[axis]
            }
        };
        let options = FftOptions::new().lengths(rest.iter().map(length).collect::<Vec<_>>());
        (source.layout.resized(halved, len)).computing(&|| source.local.irfft_with(&rest, &options))
    }
}
