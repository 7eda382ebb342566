//! Scans, sorts and what is built on them. Axes arrive resolved.

use cuda_kernel_ir::ScalarType::{self, Bool, F32, F64, I32, I64};
use cuda_kernel_ir::jobs::ScanOp;
use cuda_kernel_ir::types::is_half;
use cuda_kernel_ir::{BinaryOp, CompareOp, UnaryOp};

use super::Expr;
use super::reduce::Over;
use crate::element::{computed, inexact_scalar};
use crate::error::{Result, require};
use crate::host;
use crate::routines::JobRoutine;
use crate::shape::{checked_len, moved_last};
use crate::slice::Run;

/// The most bins of a histogram, whose edges are computed on the host.
const MOST_BINS: usize = 1 << 28;

impl Expr {
    /// The running results along `axis`, of type `element`.
    pub(crate) fn scan(&self, op: ScanOp, element: ScalarType, axis: usize) -> Self {
        if is_half(element) {
            return self.narrow(self.scan(op, F32, axis));
        }
        Self::apply(JobRoutine::Scan(op, element, axis), &[self]).remove(0)
    }

    /// `y[i] = factors[i] * y[i - 1] + self[i]` along `axis`.
    pub(crate) fn recurrence(&self, axis: usize, factors: &Self) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.recurrence(axis, &factors.widened()));
        }
        self.require_same_device("recurrence", factors)?;
        let factors = factors.broadcast(&self.shape)?;
        let routine = JobRoutine::Scan(ScanOp::Recurrence, self.element, axis);
        Ok(Self::apply(routine, &[&factors, self]).remove(0))
    }

    /// The elements sorted along `axis`, and the positions along it that they came from.
    pub(crate) fn sort(&self, axis: usize, descending: bool) -> [Self; 2] {
        let order = moved_last(self.rank(), &[axis]);
        let routine = JobRoutine::Sort {
            descending,
            only: None,
        };
        let both = Self::apply(routine, &[&self.permute(&order)]);
        [0, 1].map(|output| both[output].unpermute(&order))
    }

    fn sorted(&self, axis: usize) -> Self {
        let [sorted, _] = self.sort(axis, false);
        sorted
    }

    /// Where `values` would go in this sorted row: before their equals, or `after` them.
    pub(crate) fn search(&self, name: &str, values: &Self, after: bool) -> Result<Self> {
        self.require_same_device(name, values)?;
        require!(
            self.rank() == 1,
            "{name}: the sorted array must have one axis, but has shape {:?}",
            self.shape
        );
        Ok(Self::apply(JobRoutine::Search { after }, &[self, values]).remove(0))
    }

    /// Whether each element equals one of `others`.
    pub(crate) fn is_in(&self, others: &Self) -> Result<Self> {
        self.require_same_device("is_in", others)?;
        if others.len == 0 {
            return Ok(self.filled(false.into()));
        }
        let sorted = others.flatten().sorted(0);
        let at = sorted.search("is_in", self, false)?;
        let nearest = sorted.take(0, &at.with_whole(BinaryOp::Min, others.len as i64 - 1))?;
        self.compare("is_in", CompareOp::Eq, &nearest)
    }

    /// Whether each element of this sorted row differs from the one before. NaN does not differ from
    /// NaN.
    fn run_starts(&self) -> Result<Self> {
        let rest = self.len.saturating_sub(1);
        let [earlier, later] = [0, 1].map(|first| self.slice_axis(0, Run::range(first, rest)));
        let differs = earlier.compare("unique", CompareOp::Ne, &later)?;
        let is_number = earlier.compare("unique", CompareOp::Eq, &earlier)?;
        let starts = differs.with(BinaryOp::And, &is_number);
        Ok(starts.place(&[self.len], &[1], true.into()))
    }

    pub(crate) fn unique(&self) -> Result<Self> {
        let sorted = self.flatten().sorted(0);
        sorted.run_starts()?.compact(Some(&sorted))
    }

    /// The distinct values, where each first occurs, how often it does, and each element's number
    /// among them.
    pub(crate) fn unique_all(&self) -> Result<[Self; 4]> {
        let [sorted, order] = self.flatten().sort(0, false);
        crate::planner::evaluate(&[&sorted, &order])?;
        let starts = sorted.run_starts()?.compact(None)?;
        let values = sorted.take(0, &starts)?;
        let ends = starts.translate(&[-1], (self.len as i64).into())?;
        let (counts, inverse) = (
            ends.with(BinaryOp::Sub, &starts),
            values.search("unique", self, false)?,
        );
        Ok([values, order.take(0, &starts)?, counts, inverse])
    }

    /// NumPy's default quantile of floats, or without a share the median.
    pub(crate) fn quantile(&self, over: &Over, share: Option<f64>) -> Result<Self> {
        let q = share.unwrap_or(0.5);
        require!(
            (0.0..=1.0).contains(&q),
            "quantile: {q} is not from 0 to 1; divide a percentile by 100"
        );
        let (count, nan) = (over.count, inexact_scalar(self.element, f64::NAN));
        if count == 0 {
            return Ok(Self::constant(&self.device, &over.shape, nan));
        }
        let rows = self.permute(&moved_last(self.rank(), &over.axes));
        let place = q * (count - 1) as f64;
        let routine = JobRoutine::Sort {
            descending: false,
            only: Some(place as usize),
        };
        let sorted = Self::apply(routine, &[&rows.relabel(&[self.len / count, count])]).remove(0);
        let nth = |n: usize| {
            sorted
                .slice_axis(1, Run::range(n, 1))
                .relabel(&over.shape)
                .widened()
        };
        let (low, weight) = (nth(place as usize), place.fract());
        let between = if weight == 0.0 {
            low
        } else {
            let high = nth(place as usize + 1);
            let rise = |by: f64| high.with(BinaryOp::Sub, &low).with_real(BinaryOp::Mul, by);
            match share {
                None => low.with(BinaryOp::Add, &high).with_real(BinaryOp::Mul, 0.5),
                Some(_) if weight < 0.5 => low.with(BinaryOp::Add, &rise(weight)),
                Some(_) => high.with(BinaryOp::Sub, &rise(1.0 - weight)),
            }
        };
        let between = self.narrow(between);
        nth(count - 1)
            .unary(UnaryOp::IsNan)
            .select(&between.filled(nan), &between)
    }

    /// For each number below `len`, how many of these integers are that, or the sum of their weights.
    pub(crate) fn count(&self, name: &str, len: usize, weights: Option<&Self>) -> Result<Self> {
        checked_len(&[len])?;
        self.require_room_for(name, len)?;
        let Some(weights) = weights else {
            return Ok(Self::apply(JobRoutine::Count(len), &[self]).remove(0));
        };
        self.require_same_device(name, weights)?;
        require!(
            weights.shape == self.shape,
            "{name}: the weights have shape {:?}, but the array has {:?}",
            weights.shape,
            self.shape
        );
        weights.unrounded(|own| Ok(Self::apply(JobRoutine::Count(len), &[self, own]).remove(0)))
    }

    /// NumPy's histogram. As there, arithmetic gives a bin that is at most one off, and a comparison
    /// with its edges corrects that.
    pub(crate) fn histogram(
        &self,
        bins: usize,
        [low, high]: [f64; 2],
        weights: Option<&Self>,
    ) -> Result<Self> {
        require!(
            (1..=MOST_BINS).contains(&bins),
            "histogram: there must be 1 to 2^{} bins, not {bins}",
            MOST_BINS.ilog2()
        );
        require!(
            low <= high && (high - low).is_finite(),
            "histogram: the range {low}..={high} must be finite and not run backward"
        );
        let [low, high] = if low == high {
            [low - 0.5, high + 0.5]
        } else {
            [low, high]
        };
        let element = if computed(self.element) == F32 {
            F32
        } else {
            F64
        };
        let step = (high - low) / bins as f64;
        let edge = |n: usize| {
            if n == bins {
                high
            } else {
                n as f64 * step + low
            }
        };
        let rounded = |n: usize| crate::element::rounded(element, edge(n));
        require!(
            (0..bins).all(|n| rounded(n) < rounded(n + 1))
                && (rounded(bins) - rounded(0)).is_finite(),
            "histogram: {element} cannot tell {bins} bins apart in {low}..={high}"
        );
        let backend = self.device.backend();
        let edges = match element == F32 {
            true => {
                let edges = host::collect("histogram", (0..=bins).map(|n| edge(n) as f32))?;
                backend.upload(F32, bytemuck::cast_slice(&edges))
            }
            false => {
                let edges = host::collect("histogram", (0..=bins).map(edge))?;
                backend.upload(F64, bytemuck::cast_slice(&edges))
            }
        };
        let edges = Self::stored(&self.device, element, &[bins + 1], edges?);

        let (x, last) = (self.cast(element), bins as i64 - 1);
        let test = |op, edge: &Self| x.compare("histogram", op, edge);
        let guess = (x
            .with_real(BinaryOp::Sub, low)
            .with_real(BinaryOp::Div, high - low))
        .with_real(BinaryOp::Mul, bins as f64)
        .cast(I32)
        .cast(I64);
        let guess = guess
            .with_whole(BinaryOp::Max, 0)
            .with_whole(BinaryOp::Min, last);
        let below = test(CompareOp::Lt, &edges.take(0, &guess)?)?;
        let above = test(
            CompareOp::Ge,
            &edges.take(0, &guess.with_whole(BinaryOp::Add, 1))?,
        )?;
        let bin =
            (guess.with(BinaryOp::Sub, &below.cast(I64))).with(BinaryOp::Add, &above.cast(I64));
        let bound = |value| x.filled(inexact_scalar(element, value));
        let inside = test(CompareOp::Ge, &bound(low))?
            .with(BinaryOp::And, &test(CompareOp::Le, &bound(high))?);
        debug_assert_eq!(inside.element, Bool);
        // What is outside goes to one more bin, which is left out.
        let bin = inside.select(
            &bin.with_whole(BinaryOp::Min, last),
            &bin.filled((last + 1).into()),
        )?;
        let counts = bin.cast(I32).count("histogram", bins + 1, weights)?;
        Ok(counts.slice_axis(0, Run::range(0, bins)))
    }
}
