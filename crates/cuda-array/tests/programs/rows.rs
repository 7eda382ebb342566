//! Seeded programs of reductions and the work that reads their results.
//!
//! All elements are small whole numbers, so a device that fuses them agrees exactly with the CPU
//! when that evaluates every operation alone.

use std::ops::Range;

use cuda_array::{Array, ArrayDevice, Complex, Keep, Result, eval_all};
use test_support::Random;

type Numbers = Array<f32>;
/// A shape, and the axes that are reduced.
pub(crate) type Case = (&'static [usize], &'static [usize]);

/// Rows of a thread, of part of a warp, of several warps and of too many, and columns likewise.
pub(crate) const SMALL: &[Case] = &[
    (&[7, 3], &[1]),
    (&[5, 1, 44], &[2]),
    (&[3, 700], &[1]),
    (&[37, 9], &[0]),
    (&[4, 6, 5], &[1]),
    (&[4, 6, 5], &[0, 2]),
    (&[9, 11], &[0, 1]),
    (&[2, 40_001], &[1]),
];

/// The same kinds, with enough points for a GPU to specialise its code and the CPU to take slabs.
pub(crate) const LARGE: &[Case] = &[
    (&[23_001, 3], &[1]),
    (&[701, 100], &[1]),
    (&[69, 1001], &[1]),
    (&[3, 5, 4800], &[2]),
    (&[3, 24_000], &[1]),
    (&[2, 40_004], &[1]),
    (&[21, 3300], &[0]),
    (&[3, 500, 47], &[1]),
    (&[5000, 16], &[0]),
    (&[11, 50, 128], &[0, 2]),
    (&[264, 260], &[0, 1]),
    (&[70_003], &[0]),
    (&[200, 250], &[0, 1]),
];

/// Draws one program. Two of these with one seed draw the same.
struct Author {
    random: Random,
    device: ArrayDevice,
    eager: bool,
    case: Case,
}

impl Author {
    fn below(&mut self, end: usize) -> usize {
        self.random.index(0..end)
    }

    fn done(&self, array: Numbers) -> Result<Numbers> {
        if self.eager { array.eval() } else { Ok(array) }
    }

    fn input(&mut self, shape: &[usize]) -> Result<Numbers> {
        let len = shape.iter().product();
        let numbers = Vec::from_iter((0..len).map(|_| self.below(29) as f32));
        Array::from_slice(&self.device, shape, &numbers)
    }

    fn reduced(&mut self, a: &Numbers) -> Result<Numbers> {
        let axes = || Keep(self.case.1);
        let result = match self.random.index(0..9) {
            0 => a.max(axes())?,
            1 => a.cast::<u8>().min(axes())?.cast(),
            2 => a.argmax(axes())?.cast(),
            3 => a.cast::<i16>().argmin(axes())?.cast(),
            4 => a.greater(26.0)?.any(axes())?.cast(),
            5 => a.cast::<f64>().sum(axes())?.cast(),
            6 => (a.cast::<Complex<f32>>() * Complex::new(1.0, 2.0))
                .sum(axes())?
                .imag(),
            _ => a.sum(axes())?,
        };
        let result = self.done(result)?;
        self.done(result % 17.0)
    }

    /// Another array of the whole shape, which is mostly read where it is needed.
    fn operand(&mut self, points: &[Numbers]) -> Result<Numbers> {
        let (a, shape) = (&points[self.below(points.len())], self.case.0);
        let last = shape.len() - 1;
        let result = match self.below(12) {
            0 => self.input(&shape[last..])?,
            1 => self.input(&[])?,
            2 => a.roll(last, 4)?,
            3 => points[0].translate(vec![1; shape.len()], 3.0)?,
            4 => self
                .input(&Vec::from_iter(shape.iter().copied().rev()))?
                .transpose(),
            _ => a.clone(),
        };
        self.done(result)
    }

    fn program(&mut self) -> Result<Vec<Vec<f32>>> {
        let (mut points, mut rows) = (vec![self.input(self.case.0)?], Vec::new());
        for _ in 0..1 + self.below(3) {
            let latest = points[points.len() - 1].clone();
            let mut row = self.reduced(&latest)?;
            if self.below(3) == 0 {
                let other = match self.below(2) {
                    0 => self.input(row.shape())?,
                    _ => self.reduced(&points[0])?,
                };
                row = self.done((row * 2.0 + other) % 13.0)?;
            }
            let other = self.operand(&points)?;
            points.push(self.done((&latest * &row + other) % 29.0)?);
            rows.push(row);
        }
        if self.below(3) == 0 {
            rows.push(self.reduced(&points[points.len() - 1])?);
            points.push(rows[rows.len() - 1].clone());
        }
        let mut wanted = vec![points.pop().expect("a result")];
        let others = points.into_iter().skip(1).chain(rows);
        wanted.extend(others.filter(|_| self.below(4) == 0));
        eval_all(&Vec::from_iter(wanted.iter().map(|array| array as _)))?;
        wanted.iter().map(Array::to_vec).collect()
    }
}

/// Checks a program for each seed. The seeds take the cases in turn.
pub(crate) fn check(device: &ArrayDevice, cases: &[Case], seeds: Range<u64>) -> Result<()> {
    for seed in seeds {
        let case = cases[seed as usize % cases.len()];
        let run = |device: &ArrayDevice, eager| {
            let (random, device) = (Random::new(seed), device.clone());
            Author {
                random,
                device,
                eager,
                case,
            }
            .program()
        };
        let agree = run(device, false)? == run(&ArrayDevice::cpu(), true)?;
        assert!(agree, "seed {seed}, of {case:?}");
    }
    Ok(())
}
