//! Programs that exercise the planner, for any device. Each seeded one runs lazily there, and must
//! give what the CPU gives when every operation is evaluated alone.
//!
//! All elements are small whole numbers, so the two agree exactly.

pub(crate) mod rows;

use std::ops::Range;

use cuda_array::{Array, ArrayDevice, Keep, Mode, Result, Sampling, Slice, eval_all};
use test_support::Random;

type Numbers = Array<f64>;

/// Draws one program. Two of these with one seed draw the same.
struct Author {
    random: Random,
    device: ArrayDevice,
    eager: bool,
}

impl Author {
    fn done(&self, array: Numbers) -> Result<Numbers> {
        if self.eager { array.eval() } else { Ok(array) }
    }

    fn below(&mut self, end: usize) -> usize {
        self.random.index(0..end)
    }

    fn input(&mut self, shape: &[usize]) -> Result<Numbers> {
        let noise = Numbers::uniform(&self.device, shape, self.random.u64())?;
        let numbers = (noise * 7.0).floor();
        match self.below(2) {
            0 => numbers.eval(),
            _ => self.done(numbers),
        }
    }

    fn arithmetic(&mut self, a: &Numbers, b: &Numbers) -> Result<Numbers> {
        let result = match self.below(6) {
            0 => (a + b) % 19.0,
            1 => (a * b + 3.0) % 23.0,
            2 => a.minimum(b)?,
            3 => a.maximum(b)?,
            4 => a.less(b)?.select(b - a, 5.0)?.abs(),
            _ => (a.cast::<i32>() ^ b.cast::<i32>()).cast() % 29.0,
        };
        self.done(result)
    }

    /// An array of the same square shape that is no element-wise function of `a`.
    fn mixed(&mut self, a: &Numbers) -> Result<Numbers> {
        let result = match self.below(8) {
            0 => a.transpose(),
            1 => a.roll(0, 1)?,
            2 => a.translate([1, -1], 2.0)?,
            3 => (a + a.sum(Keep(1))?) % 13.0,
            4 => a.matmul(a)? % 11.0,
            5 => a.rfft(1)?.irfft(1)?.round(),
            6 => a.affine(
                &[[0.5, 0.0, 0.0], [0.0, 1.0, 0.0]],
                a.shape(),
                Sampling::Truncate,
                1.0,
            )?,
            _ => Array::concatenate(0, [&a.slice_axis(0, 1..)?, &a.slice_axis(0, ..1)?])?,
        };
        self.done(result)
    }

    /// Replaces one of `values` by a function of some of them.
    fn assign(&mut self, values: &mut [Numbers], mix_one_in: usize) -> Result<()> {
        let [to, a, b] = [(); 3].map(|()| self.below(values.len()));
        let a = match self.below(mix_one_in) {
            0 => self.mixed(&values[a])?,
            _ => values[a].clone(),
        };
        let combined = self.arithmetic(&a, &values[b])?;
        values[to] = self.done((combined + &values[to]) % 31.0)?;
        Ok(())
    }

    fn long_expression(&mut self) -> Result<Vec<f64>> {
        let count = [1, 2, 3, 8, 40][self.below(5)];
        let mut values = (0..count)
            .map(|_| self.input(&[4, 4]))
            .collect::<Result<Vec<_>>>()?;
        let mix_one_in = [4, 30, 1000][self.below(3)];
        for _ in 0..40 + self.below(160) {
            self.assign(&mut values, mix_one_in)?;
        }
        values.truncate(1 + self.below(count));
        values.push(values[0].sum(0)?);
        if self.below(2) == 0 {
            eval_all(&values.iter().map(|value| value as _).collect::<Vec<_>>())?;
        }
        let results = values.iter().map(Array::to_vec);
        Ok(results.collect::<Result<Vec<_>>>()?.concat())
    }

    fn loop_without_eval(&mut self) -> Result<Vec<f64>> {
        let count = 1 + self.below(3);
        let mut values = (0..count)
            .map(|_| self.input(&[4, 4]))
            .collect::<Result<Vec<_>>>()?;
        let (body, mut read, mut earlier) = (self.random.u64(), Vec::new(), Vec::new());
        for step in 0..14 {
            self.random = Random::new(body);
            for _ in 0..count {
                self.assign(&mut values, 3)?;
            }
            read.extend(match self.below(4) {
                0 => values[0].sum(..)?.to_vec()?,
                1 => values[0].max(1)?.to_vec()?,
                2 => values[0].slice_axis(0, step % 4)?.to_vec()?,
                _ => (&values[0] * 2.0).to_vec()?,
            });
            if step % 5 == 0 {
                earlier.push(values[0].clone());
            }
        }
        for value in earlier.iter().chain(&values) {
            read.extend(value.to_vec()?);
        }
        Ok(read)
    }

    /// A slice of an axis that takes at most `most` elements.
    fn slice(&mut self, extent: usize, most: usize) -> Slice {
        let (len, step) = (1 + self.below(most.min(extent)), 1 + self.below(5));
        let span = ((len - 1) * step + 1).min(extent);
        let first = self.below(extent - span + 1);
        Slice::from(first..first + span).step(step as isize * [1, -1][self.below(2)])
    }

    /// Any operation on `a` that keeps an axis and not many more elements.
    fn reshaping(&mut self, a: &Numbers) -> Result<Numbers> {
        let (rank, axis, mut shape) = (a.rank(), self.below(a.rank()), a.shape().to_vec());
        let extent = shape[axis];
        let result = match self.below(17) {
            0 if rank > 1 => a.sum(axis)? % 97.0,
            1 if rank > 1 => a.argmax(axis)?.cast(),
            2 => a - a.min(Keep(axis))?,
            3 if rank > 2 => a.max([0, rank - 1])?,
            4 => a.fft(axis)?.ifft(axis)?.real().round(),
            5 if rank > 1 && extent <= 64 => {
                let inner = shape[rank - 1];
                a.matmul(&self.input(&[inner, inner.min(6)])?)? % 53.0
            }
            6 if rank > 1 => self.input(&[5, shape[rank - 2]])?.matmul(a)? % 53.0,
            7 => {
                let filter = self.input(&[3])?;
                a.fft_convolve_over(&filter, Mode::Same, -1)?.round() % 59.0
            }
            8 => a.transpose(),
            9 => a.roll(axis, self.below(extent) as isize)?,
            10 => {
                let mut widths = vec![(0, 0); rank];
                widths[axis] = (self.below(4), self.below(4));
                a.pad(widths, 9.0)?
            }
            11 if a.len() < 20_000 => Array::concatenate(axis, [&a.flip(axis)?, &(a + 1.0)])?,
            12 if axis + 1 < rank => {
                shape[axis] *= shape.remove(axis + 1);
                a.reshape(shape)?
            }
            13 => {
                shape.reverse();
                a.reshape(shape)?
            }
            14 if rank < 5 && extent > 3 => a.frames(axis, 3, 2)?,
            15 if rank < 5 && extent % 2 == 0 => {
                shape.splice(axis..=axis, [2, extent / 2]);
                a.reshape(shape)?
            }
            _ => self.arithmetic(a, &a.flip(axis)?)?,
        };
        self.done(result)
    }

    fn slices_of_stored_nodes(&mut self) -> Result<Vec<f64>> {
        let shapes: [&[usize]; 3] = [&[300, 24], &[20, 18, 16], &[6, 12, 10, 9]];
        let shape = shapes[self.below(3)];
        let mut array = self.input(shape)?;
        for _ in 0..2 + self.below(5) {
            array = self.reshaping(&array)?;
        }
        let mut windows = Vec::new();
        for _ in 0..1 + self.below(3) {
            let slices: Vec<_> = array.shape().iter().map(|&n| self.slice(n, 3)).collect();
            let window = array.slice(slices)?;
            windows.push(window.reshape([window.len()])?);
        }
        let all = Array::concatenate(0, &windows)?;
        let held = (self.below(4) == 0).then_some(array);
        let mut read = all.to_vec()?;
        read.extend(held.map_or(Ok(Vec::new()), |whole| whole.to_vec())?);
        Ok(read)
    }
}

fn compare(
    device: &ArrayDevice,
    seeds: Range<u64>,
    run: fn(&mut Author) -> Result<Vec<f64>>,
) -> Result<()> {
    for seed in seeds {
        let [lazy, eager] =
            [(device.clone(), false), (ArrayDevice::cpu(), true)].map(|(device, eager)| {
                let random = Random::new(seed);
                run(&mut Author {
                    random,
                    device,
                    eager,
                })
            });
        assert!(lazy? == eager?, "seed {seed}");
    }
    Ok(())
}

/// Hundreds of operations on up to 40 variables.
pub(crate) fn long_expressions(device: &ArrayDevice, seeds: Range<u64>) -> Result<()> {
    compare(device, seeds, Author::long_expression)
}

/// Loops that read something at each step, and read some earlier states at the end.
pub(crate) fn loops_without_eval(device: &ArrayDevice, seeds: Range<u64>) -> Result<()> {
    compare(device, seeds, Author::loop_without_eval)
}

/// A few small windows of reductions, transforms and products, with views in between.
pub(crate) fn slices_of_stored_nodes(device: &ArrayDevice, seeds: Range<u64>) -> Result<()> {
    compare(device, seeds, Author::slices_of_stored_nodes)
}

/// Two networks for a 5 × 5 median, which must each take at most four kernels.
pub(crate) fn median_networks(device: &ArrayDevice) -> Result<()> {
    const SIDE: usize = 9;
    let pixels = Random::new(1).bytes(SIDE * SIDE);
    let picture = Array::from_slice(device, [SIDE, SIDE], &pixels)?;
    let shifted = |n: isize| picture.translate([n / 5 - 2, n % 5 - 2], 0);
    let window = (0..25).map(shifted).collect::<Result<Vec<_>>>()?;
    let columns = window
        .iter()
        .map(Array::to_vec)
        .collect::<Result<Vec<_>>>()?;
    let median = |at: usize| {
        let mut values: Vec<u8> = columns.iter().map(|column| column[at]).collect();
        *values.select_nth_unstable(12).1
    };
    let expected: Vec<u8> = (0..pixels.len()).map(median).collect();

    let odd_even = (0..25).flat_map(|round| (round % 2..24).step_by(2));
    let bubble = (12..25).rev().flat_map(|end| 0..end);
    for network in [odd_even.collect::<Vec<usize>>(), bubble.collect()] {
        let mut values = (0..25).map(shifted).collect::<Result<Vec<_>>>()?;
        for low in network {
            let (a, b) = (&values[low], &values[low + 1]);
            (values[low], values[low + 1]) = (a.minimum(b)?, a.maximum(b)?);
        }
        let steps = values[12].explain()?.step_count();
        assert!(steps <= 4, "{steps} steps");
        assert_eq!(values[12].to_vec()?, expected);
    }
    Ok(())
}
