//! The arithmetic that places a fused kernel's reads, and bounds on its values.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Dims, FormId, FusedKernel, GuardId, Steps};

/// `offset + Σ steps[i] * coordinate[i]`, over the domain's coordinates and then the quotients.
///
/// No partial sum exceeds [`MAX_INDEX`](super::MAX_INDEX) in size, at any point of the domain.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Form {
    /// The value where every coordinate is 0.
    pub offset: i64,
    /// They have any sign. Those beyond the end are 0.
    pub steps: Steps,
}

impl Form {
    /// The step of one coordinate.
    #[inline]
    pub fn step(&self, coordinate: usize) -> i64 {
        self.steps.get(coordinate).copied().unwrap_or(0)
    }

    /// The steps without trailing zeros.
    pub fn significant_steps(&self) -> &[i64] {
        let last = self.steps.iter().rposition(|&step| step != 0);
        &self.steps[..last.map_or(0, |last| last + 1)]
    }

    /// The same function with `width` steps, of which any added or removed are 0.
    #[inline]
    pub fn widened(&self, width: usize) -> Self {
        let mut form = self.clone();
        form.steps.resize(width, 0);
        form
    }

    /// A bound on the form's partial sums, given a bound on each coordinate.
    #[inline]
    pub fn reach(&self, largest: &[u64]) -> u64 {
        let terms = self.steps.iter().zip(largest);
        terms.fold(self.offset.unsigned_abs(), |sum, (step, &coordinate)| {
            sum.saturating_add(step.unsigned_abs().saturating_mul(coordinate))
        })
    }
}

/// The coordinate `dividend / divisor`, rounded down.
///
/// Where the dividend is negative it may be anything, so a guard hides all that depends on it there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quotient {
    /// It uses only the domain and earlier quotients.
    pub dividend: FormId,
    /// If present, the coordinate is instead the dividend folded into `0..divisor`.
    pub fold: Option<Fold>,
}

impl Quotient {
    /// One that divides.
    pub fn of(dividend: FormId) -> Self {
        Self {
            dividend,
            fold: None,
        }
    }
}

/// Which element of an axis `a b c d` stands for a coordinate beyond its ends.
///
/// Where the coordinate is further beyond them than the axis is long less one, the result may be
/// anything, so a guard hides all that depends on it there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// `a a | a b c d | d d`
    Nearest,
    /// `b a | a b c d | d c`
    Reflect,
    /// `c b | a b c d | c b`
    Mirror,
    /// `c d | a b c d | a b`
    Wrap,
}

impl Fold {
    /// Outside an axis of `len`, coordinate `x` becomes `slope * x + offset`. This is that slope, and
    /// the offset below and above the axis, each as a multiple of `len` and a constant.
    pub fn lines(self) -> (i64, [[i64; 2]; 2]) {
        match self {
            Self::Nearest => (0, [[0, 0], [1, -1]]),
            Self::Reflect => (-1, [[0, -1], [2, -1]]),
            Self::Mirror => (-1, [[0, 0], [2, -2]]),
            Self::Wrap => (1, [[1, 0], [-1, 0]]),
        }
    }

    /// What `x` becomes in an axis of `len`, and how that changes with `x`.
    pub fn apply(self, x: i64, len: i64) -> (i64, i64) {
        if (0..len).contains(&x) {
            return (x, 1);
        }
        let (slope, offsets) = self.lines();
        let [times, constant] = offsets[usize::from(x > 0)];
        (slope * x + times * len + constant, slope)
    }
}

/// Holds where its parent holds and `0 <= form < extent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    /// An earlier guard.
    pub parent: Option<GuardId>,
    /// What is bounded.
    pub form: FormId,
}

/// One row of an affine matrix: its factors and its offset.
pub type Row<'a> = (&'a [f64], f64);

/// Whether a row holds only integers.
pub fn is_whole((factors, offset): Row<'_>) -> bool {
    let mut entries = factors.iter().chain([&offset]);
    entries.all(|entry| entry.fract() == 0.0)
}

/// A general affine view of a strided array.
///
/// Source coordinate `r` is the `f64` sum `m[r][0] * v[0] + m[r][1] * v[1] + ... + m[r][last]`,
/// from left to right and never contracted, where `v` holds the values of `coordinates`. The
/// element at whole source coordinates `s` is number `offset + Σ strides[r] * s[r]` of the input
/// if every `s[r]` is in `0..shape[r]`, and the padding otherwise.
#[derive(Clone, Debug)]
pub struct Sampler {
    /// The view's coordinates.
    pub coordinates: SmallVec<[FormId; 8]>,
    /// `shape.len()` rows of `coordinates.len() + 1` finite entries.
    pub matrix: Arc<[f64]>,
    /// The source's shape, of rank 0 to 8.
    pub shape: Dims,
    /// The source's step along each axis.
    pub strides: Steps,
    /// Where the source's first element lies.
    pub offset: i64,
}

impl Sampler {
    /// The rows of the matrix.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let rank = self.coordinates.len();
        let rows = self.matrix.chunks(rank + 1);
        rows.map(move |row| (&row[..rank], row[rank]))
    }

    /// A bound on the source's extents and addresses.
    pub fn reach(&self) -> u64 {
        Self::reach_of(&self.shape, &self.strides, self.offset)
    }

    /// The [`reach`](Self::reach) of any sampler with this source.
    pub fn reach_of(shape: &[usize], strides: &[i64], offset: i64) -> u64 {
        let axes = shape.iter().zip(strides);
        let spans = axes
            .map(|(&extent, stride)| stride.unsigned_abs().max(1).saturating_mul(extent as u64));
        spans.fold(offset.unsigned_abs(), u64::saturating_add)
    }
}

/// The values that a kernel's coordinates and forms take, where no dividend is negative.
#[derive(Clone, Debug, Default)]
pub struct Ranges {
    /// The greatest value of each coordinate. The least is 0.
    greatest: Vec<i64>,
}

impl Ranges {
    /// The ranges over a kernel's domain.
    pub fn of(kernel: &FusedKernel) -> Self {
        let axes = kernel.domain.iter();
        let greatest = axes.map(|&n| n.saturating_sub(1) as i64).collect();
        let mut ranges = Self { greatest };
        for (quotient, &divisor) in kernel.structure.quotients.iter().zip(&kernel.divisors) {
            match quotient.fold {
                Some(_) => ranges.greatest.push(divisor - 1),
                None => ranges.add_quotient(&kernel.forms[quotient.dividend], divisor),
            }
        }
        ranges
    }

    /// Takes in the kernel's next quotient.
    pub fn add_quotient(&mut self, dividend: &Form, divisor: i64) {
        let greatest = self.range(dividend).map_or(i64::MAX, |range| range.1);
        self.greatest.push(greatest.max(0) / divisor);
    }

    /// A form's least and greatest value, if both fit.
    pub fn range(&self, form: &Form) -> Option<(i64, i64)> {
        let mut terms = form.steps.iter().zip(&self.greatest);
        terms.try_fold((form.offset, form.offset), |range, (step, &greatest)| {
            let span = step.checked_mul(greatest)?;
            let least = range.0.checked_add(span.min(0))?;
            Some((least, range.1.checked_add(span.max(0))?))
        })
    }

    /// The greatest size of a form's values.
    pub fn reach(&self, form: &Form) -> u64 {
        self.range(form).map_or(u64::MAX, |(least, greatest)| {
            least.unsigned_abs().max(greatest.unsigned_abs())
        })
    }

    /// A bound on the size of the partial sums of a row that is applied to the forms `at`.
    pub fn row_reach(
        &self,
        kernel: &FusedKernel,
        (factors, offset): Row<'_>,
        at: &[FormId],
    ) -> f64 {
        let reach = |form: FormId| self.reach(&kernel.forms[form]).max(1) as f64;
        let terms = factors.iter().zip(at);
        let terms = terms.map(|(factor, &form)| factor.abs() * reach(form));
        terms.sum::<f64>() + offset.abs()
    }
}
