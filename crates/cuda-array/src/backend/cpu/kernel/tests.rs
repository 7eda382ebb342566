//! Random layouts, guards and quotients, against a loop over single points.

use bytemuck::{cast_slice, cast_slice_mut};
use cuda_kernel_ir::ScalarType::{Bool, I32, I64};
use cuda_kernel_ir::fused::{Form, FusedKernel, Load, Operation, Output, Quotient};
use cuda_kernel_ir::{BinaryOp, ReduceOp, Scalar};

use crate::shape::{Dims, Steps};

const PADDING: i32 = -77;

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    fn of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn domain(&mut self) -> Dims {
        loop {
            let axes = 0..1 + self.below(4);
            let domain: Dims = axes
                .map(|_| self.of(&[2, 3, 7, 20, 64, 70, 300, 1100, 20_000]))
                .collect();
            if domain.iter().product::<usize>() <= self.of(&[3000, 3000, 8000, 60_000]) {
                return domain;
            }
        }
    }

    /// A view of a dense array, with its axes in any order, strided, flipped or broadcast.
    fn address(&mut self, domain: &[usize], quotients: usize) -> Form {
        let mut steps: Steps = domain.iter().map(|_| 0).collect();
        let (mut axes, mut step): (Vec<_>, _) = ((0..domain.len()).rev().collect(), 1);
        let permuted = self.below(2);
        while !axes.is_empty() {
            let axis = axes.remove(permuted * self.below(axes.len()));
            steps[axis] = step * self.of(&[1, 1, 1, 1, 1, 0, -1, 2]);
            step = step.max(steps[axis].abs() * domain[axis] as i64);
        }
        steps.extend((0..quotients).map(|_| self.of(&[0, 1, -5])));
        Form { offset: 0, steps }
    }

    /// A form with small steps on the first `used` of `all` coordinates.
    fn small(&mut self, used: usize, all: usize) -> Form {
        let steps = (0..all).map(|axis| self.of(&[0, 0, 0, 1, 1, -1, 3]) * i64::from(axis < used));
        let steps = steps.collect();
        Form {
            offset: self.of(&[0, -1, 5, 40]),
            steps,
        }
    }
}

/// `pad(a[form 0]) * b[form 1] - form 2`, with two nested guards on forms 3 and 4. The padding is
/// part of the load, or a choice of its own.
fn random_kernel(dice: &mut Dice) -> FusedKernel {
    let (domain, quotients) = (dice.domain(), dice.of(&[0, 0, 1, 2]));
    let (rank, all) = (domain.len(), domain.len() + quotients);
    let mut kernel = FusedKernel::default();
    kernel
        .forms
        .extend([(); 2].map(|()| dice.address(&domain, quotients)));
    kernel.forms.extend([(); 3].map(|()| dice.small(all, all)));
    for index in 0..quotients {
        kernel.forms.push(dice.small(rank + index, all));
        kernel.divisors.push(dice.of(&[2, 3, 50, 700]));
        kernel.structure.quotients.push(Quotient {
            fold: None,
            dividend: 5 + index,
        });
    }
    kernel.domain = domain;
    let outer = kernel.push_guard(None, 3, dice.of(&[60, 1500, 1 << 20]));
    let inner = kernel.push_guard(Some(outer), 4, dice.of(&[3, 250, 1 << 20]));
    let guard = dice.of(&[outer, outer, inner]);
    kernel.structure.inputs.extend([I32.into(); 2]);
    kernel.parameters.push(Scalar::from(PADDING));

    let load = |input, guard| {
        Operation::Load(Load {
            input,
            address: input,
            guard,
            padding: None,
        })
    };
    let instructions = [
        (I32, load(0, Some(guard))),
        (I32, Operation::Parameter(0)),
        (Bool, Operation::Holds(guard)),
        (I32, Operation::Binary(BinaryOp::Or, [0, 0])),
        (I32, Operation::Select([2, dice.of(&[0, 3]), 1])),
        (I32, load(1, None)),
        (I32, Operation::Binary(BinaryOp::Mul, [4, 5])),
        (I64, Operation::Index(2)),
        (I32, Operation::Cast(7)),
        (I32, Operation::Binary(BinaryOp::Sub, [6, 8])),
        (I32, Operation::Cast(2)),
    ];
    for (element, operation) in instructions {
        kernel.push(element.into(), operation);
    }
    let structure = &mut kernel.structure;
    structure.reduced_axes = (dice.below(2) * (1 + dice.below(rank))) as u8;
    for value in [9, dice.of(&[0, 4, 5, 6, 9, 10])] {
        let op = dice.of(&[
            ReduceOp::Sum,
            ReduceOp::Sum,
            ReduceOp::Min,
            ReduceOp::ArgMax,
        ]);
        let reduction = (structure.reduced_axes > 0).then_some(op);
        structure.outputs.push(Output::new(value, reduction));
    }
    kernel
}

/// The two addresses at a point, the first only if its guard holds, and the index.
fn indexes(kernel: &FusedKernel, mut number: usize) -> (Option<i64>, i64, i64) {
    let (rank, mut point) = (kernel.domain.len(), [0; 6]);
    for axis in (0..rank).rev() {
        point[axis] = (number % kernel.domain[axis]) as i64;
        number /= kernel.domain[axis];
    }
    let value = |form: usize, point: &[i64]| {
        let Form { offset, steps } = &kernel.forms[form];
        offset
            + steps
                .iter()
                .zip(point)
                .map(|(step, at)| step * at)
                .sum::<i64>()
    };
    for (index, divisor) in kernel.divisors.iter().enumerate() {
        point[rank + index] = value(5 + index, &point).div_euclid(*divisor);
    }
    let nested = *kernel.operation(2) == Operation::Holds(1);
    let holds = |guard: usize| (0..kernel.extents[guard]).contains(&value(3 + guard, &point));
    let inside = holds(0) && (!nested || holds(1));
    (
        inside.then(|| value(0, &point)),
        value(1, &point),
        value(2, &point),
    )
}

/// Data that holds exactly the given addresses, and the least of them.
fn input(dice: &mut Dice, addresses: impl Iterator<Item = i64> + Clone) -> (Vec<i32>, i64) {
    let (least, greatest) = (
        addresses.clone().min().unwrap_or(0),
        addresses.max().unwrap_or(-1),
    );
    (
        (least..=greatest)
            .map(|_| dice.below(2000) as i32 - 1000)
            .collect(),
        least,
    )
}

fn reduced(reduction: Option<ReduceOp>, row: &[i32]) -> i64 {
    let greatest = row.iter().max();
    match reduction {
        Some(ReduceOp::ArgMax) => row
            .iter()
            .position(|value| Some(value) == greatest)
            .unwrap() as i64,
        Some(ReduceOp::Min) => i64::from(*row.iter().min().unwrap()),
        _ => i64::from(row.iter().fold(0i32, |sum, &value| sum.wrapping_add(value))),
    }
}

#[test]
fn blocks_agree_with_single_points() {
    for seed in 0..200 {
        let dice = &mut Dice(seed);
        let mut kernel = random_kernel(dice);
        let points: Vec<_> = (0..kernel.points() as usize)
            .map(|point| indexes(&kernel, point))
            .collect();
        let (a, least_a) = input(dice, points.iter().filter_map(|point| point.0));
        let (b, least_b) = input(dice, points.iter().map(|point| point.1));
        (kernel.forms[0].offset, kernel.forms[1].offset) = (-least_a, -least_b);

        let mut results = [
            vec![0i64; kernel.output_len()],
            vec![0; kernel.output_len()],
        ];
        let buffers = results.iter_mut().zip(&kernel.structure.outputs);
        let mut buffers: Vec<&mut [u8]> = buffers
            .map(|(words, output)| {
                &mut cast_slice_mut(words)
                    [..kernel.output_len() * kernel.output_element(output).size()]
            })
            .collect();
        super::run(&kernel, &[cast_slice(&a), cast_slice(&b)], &mut buffers).unwrap();

        for (bytes, output) in buffers.iter().zip(&kernel.structure.outputs) {
            let values = points.iter().map(|&(at_a, at_b, index)| {
                let read = at_a.map(|at| a[(at - least_a) as usize]);
                let a = read.unwrap_or(PADDING);
                let b = b[(at_b - least_b) as usize];
                match output.value {
                    0 => read.unwrap_or(0),
                    4 => a,
                    5 => b,
                    6 => a * b,
                    9 => a * b - index as i32,
                    _ => read.is_some().into(),
                }
            });
            let values: Vec<_> = values.collect();
            for (at, row) in values
                .chunks(values.len() / kernel.output_len())
                .enumerate()
            {
                let got = match kernel.output_element(output).scalar_type() {
                    I64 => cast_slice::<_, i64>(bytes)[at],
                    _ => cast_slice::<_, i32>(bytes)[at].into(),
                };
                assert_eq!(
                    got,
                    reduced(output.reduction, row),
                    "seed {seed}, element {at} of {output:?} in {kernel:?}"
                );
            }
        }
    }
}
