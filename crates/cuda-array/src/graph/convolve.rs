//! Convolution by overlap-save.
//!
//! Along each axis the signal is cut into overlapping tiles of a fast length, or is one padded
//! tile if that is cheaper. All tiles are transformed in one batch and multiplied by one small
//! filter spectrum. Cutting and reassembling are views, so they fuse with what comes before and
//! after.
//!
//! With generated transforms, each axis is cut just before its forward pass and reassembled just
//! after its inverse one. So padding is never stored, and nor is what will be cropped.

use cuda_kernel_ir::{BinaryOp, Scalar, UnaryOp};

use super::Expr;
use super::fft::{complex_of, fft_kinds};
use super::passes::FEWEST_POINTS;
use super::tiling::{Tiling, Tilings};
use super::view::{Rows, row};
use crate::error::{Error, Result, require};
use crate::routines::fft::{FftKind, Route};
use crate::shape::{Dims, MAX_RANK, broadcast, checked_len, moved_last, with_extent};
use crate::slice::Run;

/// Which part of a convolution or correlation is kept, for `n` signal and `m` filter elements
/// along an axis. The modes are SciPy's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// All `n + m - 1` elements.
    Full,
    /// The middle `n` elements.
    Same,
    /// The `|n - m| + 1` elements that no padding affects. One of the two arrays must be at least
    /// as large as the other along every axis.
    Valid,
}

/// A filter's spectrum and the tiling of signals of one size.
#[derive(Clone)]
pub(crate) struct Convolution {
    name: &'static str,
    /// The signal's axes, counted back from its last so that batch axes may be added in front.
    from_end: Dims,
    tilings: Vec<Tiling>,
    /// Whether its transforms are generated.
    in_passes: bool,
    /// The filter's shape as it was given.
    filter_shape: Dims,
    /// Scaled, with the filter's batch axes first and the transformed ones last.
    pub(crate) spectrum: Expr,
}

impl Convolution {
    /// Prepares `filter` for signals shaped like `signal`, over `axes` of the signal. The filter's
    /// axes line up with the signal's last ones, as in broadcasting.
    pub(crate) fn new(
        name: &'static str,
        filter: &Expr,
        correlate: bool,
        signal: &[usize],
        axes: &[usize],
        mode: Mode,
    ) -> Result<Self> {
        let filter_shape = filter.shape.clone();
        let refuse = |why: &str| {
            Error::invalid(format!(
                "{name}: a signal of shape {signal:?} and a filter of shape {filter_shape:?}, \
                 over axes {axes:?}: {why}"
            ))
        };
        let mut from_end: Dims = axes.iter().map(|axis| signal.len() - axis).collect();
        from_end.sort_by(|a, b| b.cmp(a));
        if from_end.first().is_none_or(|&back| back > filter.rank()) {
            return Err(refuse(
                "there must be an axis, and the filter must have each",
            ));
        }
        let sizes: Vec<(usize, usize)> = (from_end.iter())
            .map(|back| {
                (
                    signal[signal.len() - back],
                    filter.shape[filter.rank() - back],
                )
            })
            .collect();
        if sizes.iter().any(|&(n, m)| n == 0 || m == 0) {
            return Err(refuse("neither may be empty along those axes"));
        }
        let (longer, shorter) = (
            sizes.iter().any(|(n, m)| n > m),
            sizes.iter().any(|(n, m)| n < m),
        );
        if mode == Mode::Valid && longer && shorter {
            return Err(refuse(
                "in valid mode one must be as large as the other along all",
            ));
        }

        let (tilings, in_passes) = choose_tilings(filter, signal, &sizes, mode);

        let own_axes: Dims = from_end.iter().map(|back| filter.rank() - back).collect();
        let filter = match (correlate, filter.element.is_complex()) {
            (false, _) => filter.clone(),
            (true, false) => filter.flip(&own_axes),
            (true, true) => filter.flip(&own_axes).unary(UnaryOp::Conj),
        };
        let filter = filter.permute(&moved_last(filter.rank(), &own_axes));
        let batch = &filter.shape[..filter.rank() - axes.len()];
        let lengths = tilings.iter().map(|tiling| tiling.len);
        let shape: Dims = batch.iter().copied().chain(lengths.clone()).collect();
        checked_len(&shape)?;
        let scale = (lengths.product::<usize>() as f64).recip();
        let spectrum = if in_passes {
            let [kind, _] = fft_kinds(filter.element);
            let axes: Dims = (batch.len()..shape.len()).collect();
            (filter.passes(kind, &axes, &shape[batch.len()..])?).with_real(BinaryOp::Mul, scale)
        } else {
            let padded = filter.resize(&shape).with_real(BinaryOp::Mul, scale);
            forward(&padded, axes.len())
        };
        Ok(Self {
            name,
            from_end,
            tilings,
            in_passes,
            filter_shape,
            spectrum,
        })
    }

    pub(crate) fn apply(&self, signal: &Expr) -> Result<Expr> {
        let (name, count) = (self.name, self.tilings.len());
        signal.require_same_device(name, &self.spectrum)?;
        let extent = |back: &usize| Some(signal.shape[signal.rank().checked_sub(*back)?]);
        let expected = self.tilings.iter().map(|tiling| tiling.signal);
        require!(
            self.from_end
                .iter()
                .map(extent)
                .eq(expected.clone().map(Some)),
            "{name}: the filter was prepared for extents {:?} along axes {:?}, \
             but the signal has shape {:?}",
            expected.collect::<Dims>(),
            self.from_end
                .iter()
                .map(|&back| -(back as isize))
                .collect::<Vec<_>>(),
            signal.shape
        );
        let given = &signal.shape;
        let rank = signal.rank().max(self.spectrum.rank());
        let ones = |count: usize| std::iter::repeat_n(1, count);
        let shape: Dims = ones(rank - signal.rank())
            .chain(given.iter().copied())
            .collect();
        let axes: Dims = self.from_end.iter().map(|back| rank - back).collect();
        let order = moved_last(rank, &axes);
        let whole = signal.relabel(&shape);
        let signal = whole.permute(&order);
        let (filter_batch, spectrum) = self.spectrum.shape.split_at(self.spectrum.rank() - count);
        require!(
            broadcast(&signal.shape[..rank - count], filter_batch).is_some(),
            "{name}: the other axes of a signal of shape {given:?} and a filter of shape {:?} \
             do not broadcast together",
            self.filter_shape
        );

        if self.in_passes {
            let shape = ones(rank - self.spectrum.rank()).chain(self.spectrum.shape.clone());
            let spectrum = self
                .spectrum
                .relabel(&shape.collect::<Dims>())
                .unpermute(&order);
            return self.filter_by_passes(whole, &spectrum, &axes);
        }
        let tiles = self.cut(&signal)?;
        let cut_axes = ones(tiles.rank() - rank);
        let shape: Dims = filter_batch.iter().copied().chain(cut_axes).collect();
        let filter = self.spectrum.relabel(&[&shape[..], spectrum].concat());
        let product = forward(&tiles, count).binary(name, BinaryOp::Mul, &filter)?;
        let filtered = match signal.element.is_complex() {
            true => product.complex_fft(FftKind::Inverse, product.rank() - count..product.rank()),
            false => product.real_inverse_fft(count, self.tilings[count - 1].len),
        };
        Ok(self.reassemble(&filtered, rank - count).unpermute(&order))
    }

    /// Filters along `axes`, where the `spectrum`'s axes are in the signal's order. Between the passes,
    /// the tiles of a cut axis are an axis just before it.
    fn filter_by_passes(&self, mut array: Expr, spectrum: &Expr, axes: &[usize]) -> Result<Expr> {
        let [mut forward, last_inverse] = fft_kinds(array.element);
        let mut filter_shape = spectrum.shape.clone();
        for (&axis, tiling) in axes.iter().zip(&self.tilings).rev() {
            if Some(&axis) != axes.last() {
                (array, forward) = (array.arranged(), FftKind::Forward);
            }
            let mut shape = with_extent(&array.shape, axis, tiling.len);
            if tiling.tiles > 1 {
                shape.insert(axis, tiling.tiles);
                filter_shape.insert(axis, 1);
            }
            checked_len(&shape)?;
            let added = shape.len() - array.rank();
            let moved = |each: usize| each + if each >= axis { added } else { 0 };
            let rows = (0..array.rank()).map(|each| row(shape.len(), moved(each), 1, 0));
            let mut rows: Rows = rows.collect();
            rows[axis].offset = tiling.origin;
            rows[axis].steps[axis] += (added * tiling.hop) as i64;
            let tiles = array.view(&shape, rows, Some(Scalar::zero(array.element)));
            array = tiles.pass(forward, axis + added, tiling.len, Route::Generated)?;
        }

        array = array.binary(self.name, BinaryOp::Mul, &spectrum.relabel(&filter_shape))?;
        for (&axis, tiling) in axes.iter().zip(&self.tilings) {
            let (is_last, added) = (Some(&axis) == axes.last(), usize::from(tiling.tiles > 1));
            let kind = if is_last {
                last_inverse
            } else {
                FftKind::Inverse
            };
            let tiles = array.pass(kind, axis + added, tiling.len, Route::Generated)?;
            let good = tiles.slice_axis(axis + added, Run::range(tiling.skip, tiling.hop));
            let mut shape = with_extent(&good.shape, axis + added, tiling.tiles * tiling.hop);
            shape.drain(axis..axis + added);
            array = (good.relabel(&shape)).slice_axis(axis, Run::range(0, tiling.output));
            if !is_last {
                array = array.arranged();
            }
        }
        Ok(array)
    }

    /// `[batch.., signal..]` to `[batch.., tiles.., len..]`, with a tile axis for each cut axis.
    fn cut(&self, signal: &Expr) -> Result<Expr> {
        let batch = signal.rank() - self.tilings.len();
        let mut shape = Dims::from_slice(&signal.shape[..batch]);
        shape.extend(
            self.tilings
                .iter()
                .map(|tiling| tiling.tiles)
                .filter(|&tiles| tiles > 1),
        );
        let first_len = shape.len();
        shape.extend(self.tilings.iter().map(|tiling| tiling.len));
        checked_len(&shape)?;

        let mut rows: Rows = (0..batch)
            .map(|axis| row(shape.len(), axis, 1, 0))
            .collect();
        let mut tile_axis = batch;
        for (axis, tiling) in self.tilings.iter().enumerate() {
            let mut form = row(shape.len(), first_len + axis, 1, tiling.origin);
            if tiling.tiles > 1 {
                form.steps[tile_axis] = tiling.hop as i64;
                tile_axis += 1;
            }
            rows.push(form);
        }
        Ok(signal.view(&shape, rows, Some(Scalar::zero(signal.element))))
    }

    /// `[batch.., tiles.., len..]` to `[batch.., output..]`.
    fn reassemble(&self, tiles: &Expr, batch: usize) -> Expr {
        let first_len = tiles.rank() - self.tilings.len();
        let tiling = |axis: usize, first: usize| Some(self.tilings[axis.checked_sub(first)?]);
        let good = tiles.slice_by(|axis, _| {
            tiling(axis, first_len).map(|tiling| Run::range(tiling.skip, tiling.hop))
        });

        let mut order: Dims = (0..batch).collect();
        let mut shape = Dims::from_slice(&tiles.shape[..batch]);
        let mut tile_axes = batch..;
        for (axis, tiling) in self.tilings.iter().enumerate() {
            order.extend(tile_axes.by_ref().take(usize::from(tiling.tiles > 1)));
            order.push(first_len + axis);
            shape.push(tiling.tiles * tiling.hop);
        }
        let joined = good.permute(&order).relabel(&shape);
        joined.slice_by(|axis, _| tiling(axis, batch).map(|tiling| Run::range(0, tiling.output)))
    }
}

/// The tiling of each axis, whose `sizes` are the signal's and the filter's, and whether the
/// transforms are generated.
fn choose_tilings(
    filter: &Expr,
    signal: &[usize],
    sizes: &[(usize, usize)],
    mode: Mode,
) -> (Vec<Tiling>, bool) {
    let each_axis = |choose: &dyn Fn(bool, Tilings) -> Tiling| -> Vec<_> {
        // Each axis that is cut becomes two.
        let mut spare = MAX_RANK - signal.len().max(filter.rank());
        let tilings = (1..).zip(sizes).map(|(number, &(n, m))| {
            let tiling = choose(number == sizes.len(), Tilings::new(n, m, mode, spare > 0));
            spare -= usize::from(tiling.tiles > 1);
            tiling
        });
        tilings.collect()
    };
    if let Some(generator) = filter.fft_generator() {
        let (complex, is_real) = (complex_of(filter.element), !filter.element.is_complex());
        let fits = |is_last: bool, len: usize| {
            len == 1 || generator.limits().fits(len, is_real && is_last, complex)
        };
        let tilings = each_axis(&|is_last, tilings| {
            // Along any other axis, a group holds several lines at once.
            let easy_bytes = if is_last { 16 << 10 } else { 2 << 10 };
            tilings.for_passes(easy_bytes / complex.size(), |len| fits(is_last, len))
        });
        let all_fit = (1..)
            .zip(&tilings)
            .all(|(at, one)| fits(at == sizes.len(), one.len));
        let is_large = signal.iter().product::<usize>().max(filter.len) >= FEWEST_POINTS;
        if (all_fit && is_large) || !generator.has_library() {
            (tilings.iter()).for_each(|tiling| generator.lengths().grant(tiling.len));
            return (tilings, true);
        }
    }
    (each_axis(&|_, tilings| tilings.for_library()), false)
}

/// The unscaled transform over the last `count` axes; half of it for real numbers.
fn forward(array: &Expr, count: usize) -> Expr {
    match array.element.is_complex() {
        true => array.complex_fft(FftKind::Forward, array.rank() - count..array.rank()),
        false => array.real_fft(count),
    }
}
