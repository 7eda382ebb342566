//! Seeded stencils and filters, large enough for a GPU to hold their windows in registers.
//!
//! They are exact, or round alike on every device, so each agrees with the CPU to the bit.

use std::ops::Range;

use cuda_array::{Array, ArrayDevice, Boundary, Number, Ordered, Result, eval_all};
use test_support::Random;

/// Lines that are aligned, partly aligned and not, with channels, layers, and no rows at all.
const SHAPES: &[&[usize]] = &[
    &[160, 512],
    &[201, 403],
    &[130, 602],
    &[110, 240, 3],
    &[30, 44, 64],
    &[80_003],
    &[9, 9000],
];
const BOUNDARIES: [Boundary; 5] = [
    Boundary::Zero,
    Boundary::Nearest,
    Boundary::Reflect,
    Boundary::Mirror,
    Boundary::Wrap,
];

/// Draws one program. Two of these with one seed draw the same.
struct Author {
    random: Random,
    /// The axes along which neighbours are read.
    axes: Vec<usize>,
}

impl Author {
    fn below(&mut self, end: usize) -> usize {
        self.random.index(0..end)
    }

    fn boundary(&mut self) -> Boundary {
        BOUNDARIES[self.below(BOUNDARIES.len())]
    }

    /// The array moved by a few places, with some rule for its edges.
    fn moved<T: Number>(&mut self, a: &Array<T>, kind: usize) -> Result<Array<T>> {
        let mut by = vec![0; a.rank()];
        for axis in self.axes.clone() {
            by[axis] = [0, 0, 1, -1, 2, -3, 7][self.below(7)];
        }
        let mut axes = by.iter().copied().enumerate();
        match kind {
            0 => a.translate(&by, T::default()),
            1 => axes.try_fold(a.clone(), |a, (axis, by)| a.roll(axis, by)),
            2 => {
                let ends = [a.slice_axis(0, -7..)?, a.clone(), a.slice_axis(0, ..7)?];
                let with_halo = Array::concatenate(0, &ends)?;
                let mut rolls = (1..3).map(|times| with_halo.roll(0, times * by[0] / 2));
                let sum = rolls.try_fold(with_halo.clone(), |sum, one| one.map(|it| sum + it))?;
                sum.slice_axis(0, 7..7 + a.shape()[0])
            }
            _ => {
                let width = |&by: &isize| (by.max(0) as usize, (-by).max(0) as usize);
                let padded = a.pad_with(Vec::from_iter(by.iter().map(width)), self.boundary())?;
                axes.try_fold(padded, |padded, (axis, by)| {
                    let first = (-by).max(0);
                    padded.slice_axis(axis, first..first + a.shape()[axis] as isize)
                })
            }
        }
    }

    fn program<T: Number + Ordered>(&mut self, a: Array<T>) -> Result<Vec<Vec<f64>>> {
        let (boundary, axes) = (self.boundary(), self.axes.clone());
        let result: Array<f64> = match self.below(8) {
            0 => a.median_filter_over(3, boundary, &axes[..])?.cast(),
            1 => a
                .median_filter_over(2 + self.below(4), boundary, &axes[..axes.len().min(2)])?
                .cast(),
            2 => a
                .maximum_filter_over(2 + self.below(6), boundary, &axes[..])?
                .cast(),
            3 => (a
                .cast::<f32>()
                .gaussian_filter_over(0.5, boundary, &axes[..])?
                * 64.0)
                .floor()
                .cast(),
            _ => {
                let (kind, mut sum) = (self.below(4), a.clone());
                for _ in 0..1 + self.below(4) {
                    sum += self.moved(&a, kind)?;
                }
                match self.below(3) {
                    0 => (sum * a.slice_axis(a.rank() - 1, ..1)?).eval()?.cast(),
                    1 => sum
                        .slice_axis(axes[axes.len() - 1], 1..)?
                        .slice_axis(axes[axes.len() - 1], ..-1)?
                        .eval()?
                        .cast(),
                    _ => sum.cast(),
                }
            }
        };
        let mut wanted = vec![result.sum(..)?, result.max(..)? * 2.0, result];
        wanted.drain([0..0, 0..2, 0..2, 1..3][self.below(4)].clone());
        eval_all(&Vec::from_iter(wanted.iter().map(|array| array as _)))?;
        wanted.iter().map(Array::to_vec).collect()
    }
}

/// Checks a program for each seed. The seeds take the shapes in turn.
pub(crate) fn check(device: &ArrayDevice, seeds: Range<u64>) -> Result<()> {
    for seed in seeds {
        let shape = SHAPES[seed as usize % SHAPES.len()];
        let run = |device: &ArrayDevice| {
            let axes = (0..shape.len()).filter(|&axis| shape[axis] > 3).collect();
            let mut author = Author {
                random: Random::new(seed),
                axes,
            };
            let bytes =
                Vec::from_iter((0..shape.iter().product()).map(|_: usize| author.below(256) as u8));
            let a = Array::from_slice(device, shape, &bytes)?;
            match author.below(5) {
                0 | 1 => author.program(a),
                2 => author.program(a.cast::<i16>().eval()?),
                3 => author.program(a.cast::<f32>().eval()?),
                _ => author.program(a.cast::<f64>().eval()?),
            }
        };
        assert!(
            run(device)? == run(&ArrayDevice::cpu())?,
            "seed {seed}, of {shape:?}"
        );
    }
    Ok(())
}
