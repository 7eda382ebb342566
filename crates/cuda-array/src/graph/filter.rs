//! Filters over small windows.
//!
//! A filter pads its input and combines shifted slices of that, its *taps*. Those are views, so the
//! arithmetic fuses with whatever comes after. One that is separable takes its axes in turn.

use cuda_kernel_ir::jobs::ScanOp;
use cuda_kernel_ir::types::is_half;
use cuda_kernel_ir::{BinaryOp, CompareOp, ReduceOp, Scalar, UnaryOp};

use super::network::middle;
use super::view::{Rows, row};
use super::{Boundary, Expr};
use crate::backend::HostVec;
use crate::device::DeviceKind;
use crate::error::{Result, require};
use crate::shape::{Dims, MAX_RANK, checked_len, dense_steps};
use crate::slice::Run;

/// Up to this many terms of a correlation are written out. More are a reduction.
const WRITTEN_TERMS: usize = 25;
/// An array of this many elements is worth the planning and the compiling of this many terms.
const LARGE: (usize, usize) = (1 << 20, 256);
/// A GPU runs a separable filter with up to this many taps as one kernel.
const FUSED_TAPS: usize = 27;
/// Up to this many elements of a window are combined one by one.
const WRITTEN_WINDOW: usize = 9;
/// Up to this many are combined by doubling. More are combined by scans, whose work is constant.
const DOUBLED_WINDOW: usize = 128;
/// A median of up to this many elements is a network of comparisons. One of more is a sort.
const NETWORK: usize = 49;
/// The most elements of windows that are sorted at once.
const SORTED_AT_ONCE: usize = 1 << 26;
/// A Gaussian is cut off this many standard deviations from its middle, as in SciPy.
const TRUNCATION: f64 = 4.0;
/// The greatest standard deviation. Its filter has half a million weights.
const MOST_SIGMA: f64 = 65_536.0;

/// What a filter makes of the elements of a window.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Window {
    Mean,
    Minimum,
    Maximum,
    Median,
}

/// The elements before and after its middle that a window takes. It is public only for `cuda-sharded`.
pub fn window_margins(size: usize) -> (usize, usize) {
    (size / 2, size.saturating_sub(1) / 2)
}

/// The elements on each side of its middle that a Gaussian takes. It is public only for `cuda-sharded`.
pub fn gaussian_radius(sigma: f64) -> Result<usize> {
    require!(
        (0.0..=MOST_SIGMA).contains(&sigma),
        "gaussian_filter: sigma must be from 0 to {MOST_SIGMA}, not {sigma}"
    );
    Ok((TRUNCATION * sigma + 0.5) as usize)
}

impl Expr {
    /// Pads for a window with these sizes along each axis.
    fn padded_for(&self, sizes: &[usize], boundary: Boundary) -> Result<Self> {
        let widths: Vec<_> = sizes.iter().copied().map(window_margins).collect();
        self.pad_with(&widths, boundary)
    }

    /// For each place in a window, in row-major order, the slice of this padded node that has it.
    fn taps(&self, sizes: &[usize]) -> impl Iterator<Item = Self> {
        let steps = dense_steps(sizes);
        (0..sizes.iter().product()).map(move |tap: usize| {
            self.slice_by(|axis, extent| {
                let first = tap / steps[axis] as usize % sizes[axis];
                Some(Run::range(first, extent + 1 - sizes[axis]))
            })
        })
    }

    /// This padded node's windows, with a further axis for each size above 1, if that many fit.
    fn windows(&self, sizes: &[usize]) -> Option<Self> {
        let extents = self.shape.iter().zip(sizes);
        let mut shape: Dims = extents.map(|(extent, size)| extent + 1 - size).collect();
        shape.extend(sizes.iter().copied().filter(|&size| size > 1));
        checked_len(&shape).ok()?;
        let mut rows: Rows = (0..self.rank())
            .map(|axis| row(shape.len(), axis, 1, 0))
            .collect();
        let moving = rows.iter_mut().zip(sizes).filter(|(_, size)| **size > 1);
        (moving.zip(self.rank()..)).for_each(|((form, _), axis)| form.steps[axis] = 1);
        Some(self.view(&shape, rows, None))
    }

    /// The sum over each window of this padded node times `weights`, which have its rank. `weight`
    /// gives one of them as a node that broadcasts.
    fn weighted(
        &self,
        weights: impl FnOnce() -> Result<Self>,
        sizes: &[usize],
        weight: impl Fn(usize) -> Self,
    ) -> Result<Self> {
        let most = if self.len >= LARGE.0 {
            LARGE.1
        } else {
            WRITTEN_TERMS
        };
        let is_large = sizes.iter().product::<usize>() > most;
        if let Some(windows) = self.windows(sizes).filter(|_| is_large) {
            let weights = weights()?.relabel(&windows.shape[self.rank()..]);
            let terms = windows.binary("correlate", BinaryOp::Mul, &weights)?;
            let over = terms.over("correlate", (&(self.rank()..terms.rank()), false))?;
            return terms.reduce(ReduceOp::Sum, &over);
        }
        let mut terms = (self.taps(sizes).enumerate())
            .map(|(tap, slice)| slice.binary("correlate", BinaryOp::Mul, &weight(tap)));
        let first = terms.next().expect("a window has an element")?;
        terms.try_fold(first, |sum, term| Ok(sum.with(BinaryOp::Add, &term?)))
    }

    /// SciPy's `correlate`. Axis `i` of `weights` lies along `axes[i]`.
    pub(crate) fn correlate(
        &self,
        weights: &Self,
        axes: &[usize],
        boundary: Boundary,
    ) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.correlate(&weights.widened(), axes, boundary));
        }
        self.require_same_device("correlate", weights)?;
        require!(
            weights.rank() == axes.len() && weights.len > 0,
            "correlate: weights of shape {:?} must have elements, and an axis for each of axes \
             {axes:?} of shape {:?}",
            weights.shape,
            self.shape
        );
        if self.len == 0 {
            return Ok(self.clone());
        }
        let mut sizes: Dims = self.shape.iter().map(|_| 1).collect();
        (axes.iter().zip(&weights.shape)).for_each(|(&axis, &size)| sizes[axis] = size);
        let mut order: Dims = (0..axes.len()).collect();
        order.sort_by_key(|&own| axes[own]);
        let mut weights = weights.permute(&order).flatten();
        if weights.element.is_complex() {
            weights = weights.unary(UnaryOp::Conj);
        }
        let one = |tap| weights.slice_axis(0, Run::range(tap, 1)).relabel(&[]);
        (self.padded_for(&sizes, boundary)?).weighted(|| Ok(weights.clone()), &sizes, one)
    }

    /// The sizes of a window of `size` along each of `axes`.
    fn sizes(&self, size: usize, axes: &[usize]) -> Dims {
        let along = |axis| if axes.contains(&axis) { size } else { 1 };
        (0..self.rank()).map(along).collect()
    }

    /// A stored row of numbers, which have this node's type, on its device.
    fn row_of(&self, numbers: &[Scalar]) -> Result<Self> {
        let mut host = HostVec::zeroed(self.element, numbers.len())?;
        let slots = host.bytes_mut().chunks_mut(self.element.size());
        (slots.zip(numbers)).for_each(|(slot, number)| slot.copy_from_slice(number.as_bytes()));
        let storage = self.device.backend().upload(self.element, host.bytes())?;
        Ok(Self::stored(
            &self.device,
            self.element,
            &[numbers.len()],
            storage,
        ))
    }

    pub(crate) fn gaussian_filter(
        &self,
        sigma: f64,
        axes: &[usize],
        boundary: Boundary,
    ) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.gaussian_filter(sigma, axes, boundary));
        }
        let radius = gaussian_radius(sigma)? as i32;
        if radius == 0 || self.len == 0 {
            return Ok(self.clone());
        }
        let bell = (-radius..=radius).map(|x| (-0.5 * (f64::from(x) / sigma).powi(2)).exp());
        let sum: f64 = bell.clone().sum();
        let weights: Vec<_> = (bell
            .map(|height| crate::element::inexact_scalar(self.element, height / sum)))
        .collect();
        let mut uploaded = None;
        let mut stored = || match &uploaded {
            Some(known) => Ok(Self::clone(known)),
            None => Ok(uploaded.insert(self.row_of(&weights)?).clone()),
        };
        if self.separates_in_registers(weights.len(), axes) {
            let weights = Vec::from_iter(weights.iter().map(|&weight| self.filled(weight)));
            let term = |(tap, weight): (&Self, &Self)| tap.with(BinaryOp::Mul, weight);
            return self.separated(weights.len(), axes, boundary, |taps| {
                combined(BinaryOp::Add, taps.iter().zip(&weights).map(term))
            });
        }
        let one = |tap: usize| Self::constant(&self.device, &[], weights[tap]);
        axes.iter().try_fold(self.clone(), |so_far, &axis| {
            let sizes = self.sizes(weights.len(), &[axis]);
            so_far
                .padded_for(&sizes, boundary)?
                .weighted(&mut stored, &sizes, one)
        })
    }

    /// Whether a separable filter is better [`separated`](Self::separated) than run axis by axis.
    fn separates_in_registers(&self, size: usize, axes: &[usize]) -> bool {
        let taps = size.checked_pow(axes.len() as u32).unwrap_or(usize::MAX);
        self.device.kind() != DeviceKind::Cpu && axes.len() > 1 && taps <= FUSED_TAPS
    }

    /// Applies `combine` to each `size` neighbours along each axis in turn, with a node of its own for
    /// every result that the next axis reads. So none is stored, and a thread that has neighbouring
    /// points computes what they share once.
    fn separated(
        &self,
        size: usize,
        axes: &[usize],
        boundary: Boundary,
        combine: impl Fn(&[Self]) -> Self,
    ) -> Result<Self> {
        let mut sizes = self.sizes(size, axes);
        let mut values = Vec::from_iter(self.padded_for(&sizes, boundary)?.taps(&sizes));
        for &axis in axes {
            values = lines(&values, &sizes, axis)
                .iter()
                .map(|line| combine(line))
                .collect();
            sizes[axis] = 1;
        }
        Ok(values.swap_remove(0))
    }

    /// A filter over windows of `size` along each of `axes`.
    pub(crate) fn window_filter(
        &self,
        (name, window): (&str, Window),
        size: usize,
        axes: &[usize],
        boundary: Boundary,
    ) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.window_filter((name, window), size, axes, boundary));
        }
        require!(size > 0, "{name}: a window must have a size of at least 1");
        if self.len == 0 || size == 1 || axes.is_empty() {
            return Ok(self.clone());
        }
        let sizes = self.sizes(size, axes);
        let slide = |op| match self.separates_in_registers(size, axes) {
            true => self.separated(size, axes, boundary, |taps| {
                combined(op, taps.iter().cloned())
            }),
            false => axes.iter().try_fold(self.clone(), |x, &axis| {
                Ok(x.padded_for(&x.sizes(size, &[axis]), boundary)?
                    .slide(op, axis, size))
            }),
        };
        Ok(match window {
            Window::Mean => slide(BinaryOp::Add)?
                .with_real(BinaryOp::Div, (size as f64).powi(axes.len() as i32)),
            Window::Minimum => slide(BinaryOp::Min)?,
            Window::Maximum => slide(BinaryOp::Max)?,
            Window::Median => self.padded_for(&sizes, boundary)?.window_median(&sizes)?,
        })
    }

    /// Combines each `size` neighbours along `axis`. A longer window is two of half its length.
    fn slide(&self, op: BinaryOp, axis: usize, size: usize) -> Self {
        if size > DOUBLED_WINDOW {
            return self.slide_by_scans(op, axis, size);
        }
        let len = self.shape[axis] + 1 - size;
        let from = |source: &Self, first| source.slice_axis(axis, Run::range(first, len));
        let (so_far, done) = match size {
            ..=WRITTEN_WINDOW => (from(self, 0), 1),
            _ => {
                let half = self.slide(op, axis, size / 2);
                (
                    from(&half, 0).with(op, &from(&half, size / 2)),
                    size / 2 * 2,
                )
            }
        };
        (done..size).fold(so_far, |so_far, first| so_far.with(op, &from(self, first)))
    }

    /// Van Herk's method. With the axis cut into blocks of `size - 1`, each window is the end of one
    /// block and the start of the next.
    fn slide_by_scans(&self, op: BinaryOp, axis: usize, size: usize) -> Self {
        let (block, mut whole) = (size - 1, self.shape.clone());
        whole[axis] = whole[axis].next_multiple_of(block);
        let blocks =
            [&whole[..=axis], &whole[axis + 1..]].map(|part| part.iter().product::<usize>());
        // No window reaches the zeros that fill the last block.
        let blocks = (self.resize(&whole)).relabel(&[blocks[0] / block, block, blocks[1]]);
        let scan = |x: &Self| x.scan(ScanOp::Fold(op), self.element, 1);
        let (starts, ends) = (scan(&blocks), scan(&blocks.flip(&[1])).flip(&[1]));
        let len = self.shape[axis] - block;
        let from = |x: Self, first| x.relabel(&whole).slice_axis(axis, Run::range(first, len));
        from(ends, 0).with(op, &from(starts, block))
    }

    /// The middle element of each window of this padded node, or the upper of two. NaN spreads.
    fn window_median(&self, sizes: &[usize]) -> Result<Self> {
        let count = checked_len(sizes)?;
        if count <= NETWORK {
            // A window along one axis has a column for each tap.
            let mut long = (0..sizes.len()).filter(|&axis| sizes[axis] > 1);
            let taps = self.taps(sizes);
            return Ok(middle(match (long.next(), long.next()) {
                (Some(axis), Some(_)) => lines(&Vec::from_iter(taps), sizes, axis),
                _ => taps.map(|tap| vec![tap]).collect(),
            }));
        }
        let Some(windows) = self.windows(sizes) else {
            return Err(crate::Error::invalid(format!(
                "median_filter: windows of {sizes:?} need more than {MAX_RANK} axes or too many \
                 elements; filter fewer axes or a part at a time"
            )));
        };
        let shape = &windows.shape[..self.rank()];
        let (all, each) = (windows.len / count, (SORTED_AT_ONCE / count).max(1));
        let rows = windows.relabel(&[all, count]);
        let slabs = (0..all).step_by(each).map(|first| {
            let [sorted, _] = rows
                .slice_axis(0, Run::range(first, each.min(all - first)))
                .sort(1, false);
            let [middle, last] =
                [count / 2, count - 1].map(|n| sorted.slice_axis(1, Run::range(n, 1)));
            let slab = last
                .compare("median_filter", CompareOp::Ne, &last)?
                .select(&last, &middle)?;
            // Each slab's windows are freed before the next one's are made.
            if all > each {
                crate::planner::evaluate(&[self, &slab])?;
            }
            Ok(slab)
        });
        Ok(Self::join(&slabs.collect::<Result<Vec<_>>>()?, 0).relabel(shape))
    }
}

/// The lines along `axis` of a box of nodes that has these sizes, in row-major order.
fn lines(all: &[Expr], sizes: &[usize], axis: usize) -> Vec<Vec<Expr>> {
    let step: usize = sizes[axis + 1..].iter().product();
    let blocks = all.chunks(step * sizes[axis]);
    let line =
        |block: &[Expr], first: usize| block[first..].iter().step_by(step).cloned().collect();
    blocks
        .flat_map(|block| (0..step).map(move |first| line(block, first)))
        .collect()
}

fn combined(op: BinaryOp, values: impl Iterator<Item = Expr>) -> Expr {
    let all = values.reduce(|so_far, value| so_far.with(op, &value));
    all.expect("a window has an element")
}
