//! What lies beyond an array's edges. Padding that is shorter than the array is a view. Longer
//! padding, and sampling, read it by a gather.

use cuda_kernel_ir::ScalarType::{F64, I64};
use cuda_kernel_ir::fused::Fold;
use cuda_kernel_ir::types::is_half;
use cuda_kernel_ir::{BinaryOp, CompareOp, Sampling, Scalar, UnaryOp};

use super::{Expr, Extension, Op};
use crate::error::{Result, require};
use crate::shape::dense_steps;

/// What lies beyond the edges of an array `a b c d`. The modes are those of `scipy.ndimage`.
///
/// ```
/// # use cuda_array::{Array, ArrayDevice, Boundary};
/// let a = Array::from_slice(&ArrayDevice::cpu(), [3], &[1, 2, 3])?;
/// assert_eq!(a.pad_with([(2, 1)], Boundary::Mirror)?.to_vec()?, [3, 2, 1, 2, 3, 2]);
/// # Ok::<(), cuda_array::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Boundary {
    /// `0 0 0 | a b c d | 0 0 0`, which is SciPy's `grid-constant`.
    Zero,
    /// `a a a | a b c d | d d d`, which is `edge` in `np.pad`.
    Nearest,
    /// `c b a | a b c d | d c b`, which is `symmetric` in `np.pad`.
    Reflect,
    /// `d c b | a b c d | c b a`, which is `reflect` in `np.pad`.
    Mirror,
    /// `b c d | a b c d | a b c`, which is SciPy's `grid-wrap`.
    Wrap,
}

impl Expr {
    /// The positions in an axis of `len` elements that these `i64` coordinates stand for. If they
    /// are `near`, none is more than `len - 1` outside it, which spares a division.
    fn folded(&self, len: usize, boundary: Boundary, near: bool) -> Result<Self> {
        use BinaryOp::{Add, Max, Min, Rem, Sub};

        let len = len as i64;
        let period = match boundary {
            Boundary::Reflect => 2 * len,
            Boundary::Mirror if len > 1 => 2 * len - 2,
            Boundary::Wrap => len,
            _ => return Ok(self.with_whole(Max, 0).with_whole(Min, len - 1)),
        };
        let test = |x: &Self, op, bound: i64| x.compare("pad", op, &x.filled(bound.into()));
        let low = match near {
            true => {
                test(self, CompareOp::Ge, period)?.select(&self.with_whole(Sub, period), self)?
            }
            false => self.with_whole(Rem, period),
        };
        let phase = test(&low, CompareOp::Lt, 0)?.select(&low.with_whole(Add, period), &low)?;
        let back_from = |end: i64| phase.with(Min, &phase.filled(end.into()).with(Sub, &phase));
        Ok(match boundary {
            Boundary::Reflect => back_from(period - 1),
            Boundary::Mirror => back_from(period),
            _ => phase,
        })
    }

    pub(crate) fn pad_with(&self, widths: &[(usize, usize)], boundary: Boundary) -> Result<Self> {
        let zeros = self.pad(widths, Scalar::zero(self.element))?;
        let fold = match boundary {
            _ if zeros.len == self.len => return Ok(zeros),
            Boundary::Zero => return Ok(zeros),
            Boundary::Nearest => Fold::Nearest,
            Boundary::Reflect => Fold::Reflect,
            Boundary::Mirror => Fold::Mirror,
            Boundary::Wrap => Fold::Wrap,
        };
        require!(
            self.len > 0,
            "pad_with: shape {:?} has no elements to continue",
            self.shape
        );
        let mut axes = widths.iter().zip(&self.shape);
        if axes.all(|(&(before, after), &len)| before.max(after) < len) {
            let origin = widths.iter().map(|&(before, _)| before as i64).collect();
            return Ok(self.derive(&zeros.shape, Op::Extend(Extension { origin, fold }.into())));
        }
        let (shape, steps) = (&zeros.shape, dense_steps(&self.shape));
        let mut address: Option<Self> = None;
        for (axis, &(before, after)) in widths.iter().enumerate() {
            let (len, mut at) = (
                self.shape[axis],
                Self::positions(&self.device, shape[axis])?,
            );
            if before + after > 0 {
                let moved = at.with_whole(BinaryOp::Sub, before as i64);
                at = moved.folded(len, boundary, before.max(after) < len)?;
            }
            let term = at.with_whole(BinaryOp::Mul, steps[axis]).along(shape, axis);
            address = Some(address.map_or(term.clone(), |sum| sum.with(BinaryOp::Add, &term)));
        }
        self.take_flat(&address.expect("an array that grows has an axis"))
    }

    /// [`Expr::affine`] on the array that goes on for ever as `boundary` says.
    pub(crate) fn affine_with(
        &self,
        matrix: &[&[f64]],
        shape: &[usize],
        sampling: Sampling,
        boundary: Boundary,
    ) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.affine_with(matrix, shape, sampling, boundary));
        }
        use BinaryOp::{Add, Max, Min, Mul, Sub};

        if boundary == Boundary::Zero || self.rank() == 0 || shape.contains(&0) {
            return self.affine(matrix, shape, sampling, Scalar::zero(self.element));
        }
        self.check_affine(matrix, shape, sampling)?;
        require!(
            self.len > 0,
            "affine_with: shape {:?} has no elements to continue",
            self.shape
        );
        // The address of each element that is read, and the weight of the far side of each axis.
        let (mut corners, mut weights) = (vec![Self::zeros(&self.device, I64, shape)], Vec::new());
        for ((entries, &len), step) in matrix.iter().zip(&self.shape).zip(dense_steps(&self.shape))
        {
            let mut real = Self::zeros(&self.device, F64, shape);
            for (axis, &factor) in entries[..shape.len()].iter().enumerate() {
                let at = Self::coordinates(&self.device, shape, axis)?.cast(F64);
                real = real.with(Add, &at.with_real(Mul, factor));
            }
            let real = real.with_real(Add, entries[shape.len()]);
            let whole = match sampling {
                Sampling::Truncate => real.unary(UnaryOp::Trunc),
                Sampling::Nearest => real.with_real(Add, 0.5).unary(UnaryOp::Floor),
                _ => real.unary(UnaryOp::Floor),
            };
            let near = whole
                .cast(I64)
                .with_whole(Max, -(1 << 62))
                .with_whole(Min, 1 << 62);
            let mut sides = vec![near.folded(len, boundary, false)?];
            if sampling == Sampling::Linear && entries.iter().any(|entry| entry.fract() != 0.0) {
                sides.push(near.with_whole(Add, 1).folded(len, boundary, false)?);
                weights.push(real.with(Sub, &whole).cast(self.element.real()));
            }
            let sides: Vec<_> = sides
                .iter()
                .map(|side| side.with_whole(Mul, step))
                .collect();
            let moved = |corner: &Self| {
                sides
                    .iter()
                    .map(|side| corner.with(Add, side))
                    .collect::<Vec<_>>()
            };
            corners = corners.iter().flat_map(moved).collect();
        }
        let flat = self.flatten();
        let values = corners.iter().map(|corner| flat.take(0, corner));
        let mut values = values.collect::<Result<Vec<_>>>()?;
        for weight in weights.iter().rev() {
            let blends = values.chunks(2).map(|pair| pair[0].blend(&pair[1], weight));
            values = blends.collect::<Result<_>>()?;
        }
        Ok(values.remove(0))
    }

    /// This node moved toward `far` by a real weight, and never beyond either.
    fn blend(&self, far: &Self, weight: &Self) -> Result<Self> {
        use BinaryOp::{Add, Complex, Max, Min, Mul, Sub};

        if self.element.is_complex() {
            let part = |part| self.unary(part).blend(&far.unary(part), weight);
            return Ok(part(UnaryOp::Real)?.with(Complex, &part(UnaryOp::Imag)?));
        }
        let zero = weight.filled(Scalar::zero(weight.element));
        let rest = zero.with_real(Add, 1.0).with(Sub, weight);
        let sum = self.with(Mul, &rest).with(Add, &far.with(Mul, weight));
        let between = sum
            .with(Max, &self.with(Min, far))
            .with(Min, &self.with(Max, far));
        weight
            .compare("affine", CompareOp::Eq, &zero)?
            .select(self, &between)
    }
}
