//! Traced loops against plain ones with the same step, whose operations the other checks cover.
//!
//! Sums are of integers, so that all results must have the same bits.

use cuda_array::{Array, ArrayDevice, Element, Loop, LoopState, Random, Result, s};

use crate::Verdict;
use crate::compositions::Faults;

/// The lengths of successive runs: too short for a graph, long, and with every remainder of a short one.
const RUNS: [usize; 7] = [0, 1, 2, 75, 41, 42, 3];

/// A state that can be compared.
trait Shown: LoopState {
    /// Evaluates it.
    fn shown(&self) -> Result<String>;
}

impl<T: Element> Shown for Array<T> {
    fn shown(&self) -> Result<String> {
        Ok(format!("{:?}{:?}", self.shape(), self.to_vec()?))
    }
}

impl Shown for Random {
    fn shown(&self) -> Result<String> {
        self.clone().uniform::<u32>([2])?.shown()
    }
}

impl<S: Shown> Shown for Vec<S> {
    fn shown(&self) -> Result<String> {
        self.iter().map(S::shown).collect()
    }
}

impl<A: Shown, B: Shown> Shown for (A, B) {
    fn shown(&self) -> Result<String> {
        Ok(self.0.shown()? + &self.1.shown()?)
    }
}

impl<A: Shown, B: Shown, C: Shown> Shown for (A, B, C) {
    fn shown(&self) -> Result<String> {
        Ok(self.0.shown()? + &self.1.shown()? + &self.2.shown()?)
    }
}

type Step<'a, S> = &'a dyn Fn(S, &Array<i64>) -> Result<S>;
type Condition<'a, S> = &'a dyn Fn(&S, &Array<i64>) -> Result<Array<bool>>;

struct Checker<'a> {
    device: &'a ArrayDevice,
    faults: &'a mut Faults,
}

impl Checker<'_> {
    fn of(device: &ArrayDevice, check: impl FnOnce(&mut Checker<'_>) -> Result<()>) -> Verdict {
        Faults::of(|faults| check(&mut Checker { device, faults }))
    }

    fn counted<S: Shown>(&mut self, what: &str, start: S, step: Step<'_, S>) -> Result<()> {
        self.compare(what, start, step, None, &RUNS)
    }

    /// States are read only at the end, to show that later runs leave them alone.
    fn compare<S: Shown>(
        &mut self,
        what: &str,
        start: S,
        step: Step<'_, S>,
        condition: Option<Condition<'_, S>>,
        runs: &[usize],
    ) -> Result<()> {
        let mut traced = Loop::new(start.clone(), step)?;
        if let Some(condition) = condition {
            traced = traced.until(condition)?;
        }
        let number = |steps: usize| Array::scalar(self.device, steps as i64);
        let is_over = |state: &S, steps| match condition {
            Some(condition) => condition(state, &number(steps))?.item(),
            None => Ok(false),
        };
        let (mut plain, mut steps, mut expected) = (start.clone(), 0, Vec::new());
        for &run in runs {
            for _ in 0..run {
                if !is_over(&plain, steps)? {
                    plain = step(plain, &number(steps))?;
                    plain.shown()?;
                    steps += 1;
                }
            }
            expected.push((steps, is_over(&plain, steps)?, plain.shown()?));
        }
        let mut results = Vec::new();
        for _ in 0..2 {
            for &run in runs {
                let state = traced.run(run)?.clone();
                results.push((traced.steps(), traced.is_over(), state));
            }
            traced.restart(start.clone())?;
        }
        for ((steps, is_over, state), expected) in results.into_iter().zip(expected.iter().cycle())
        {
            let actual = (steps, is_over, state.shown()?);
            if actual != *expected {
                let [actual, expected] = [&actual, expected].map(|one| format!("{one:?}"));
                (self.faults.0).push(format!("{what} gave {actual:.400}, not {expected:.400}"));
                break;
            }
        }
        Ok(())
    }

    fn noise<T: cuda_array::Real>(&self, shape: &[usize], seed: u64) -> Result<Array<T>> {
        Array::uniform(self.device, shape, seed)
    }
}

/// Steps that fuse with each other: mixed types, the step's number, and constants that are still lazy.
pub fn element_wise_loops_match(device: &ArrayDevice) -> Verdict {
    Checker::of(device, |check| {
        let [x, y, z] = [1, 2, 3].map(|seed| check.noise::<f64>(&[64], seed));
        check.counted("Lorenz", (x?, y?, z?), &|(x, y, z), _| {
            let rates = [(&y - &x) * 10.0, &x * (28.0 - &z) - &y, &x * &y - &z * 2.5];
            let [dx, dy, dz] = rates.map(|rate| rate * 0.01);
            Ok((x + dx, y + dy, z + dz))
        })?;
        let gain = check.noise::<f32>(&[5, 1], 4)?.sqrt();
        let start = (check.noise::<f32>(&[5, 7], 5)?, check.noise::<u8>(&[7], 6)?);
        check.counted("mixed types", start, &|(a, bytes), number| {
            let a = (a * &gain + bytes.cast::<f32>()).eval()?;
            Ok((a, bytes * 3 + number.cast::<u8>()))
        })
    })
}

/// Results that are another part of the state, the same as each other, constant or empty.
pub fn loops_that_move_their_arrays_match(device: &ArrayDevice) -> Verdict {
    Checker::of(device, |check| {
        let rows = (0..7).map(|seed| check.noise::<u32>(&[6], seed));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let (a, b, c) = (&rows[0], &rows[1], &rows[2]);
        check.counted("a rotation", rows.clone(), &|mut rows, _| {
            rows.rotate_left(1);
            Ok(rows)
        })?;
        check.counted("a leapfrog", (a.clone(), b.clone()), &|(old, now), _| {
            let new = now.roll(0, 1)? + now.flip(0)? * 3 - old;
            Ok((now, new))
        })?;
        let start = (a.clone(), a.clone(), b.reshape([2, 3])?);
        check.counted("twins", start, &|(x, y, z), _| {
            let sum = x.roll(0, 2)? * 5 + y.flip(0)? + z.flatten();
            Ok((sum.clone(), sum.clone(), sum.reshape([2, 3])?))
        })?;
        let start = (rows[..4].to_vec(), Array::<f32>::zeros(device, [0, 3])?);
        check.counted("parts that stand still", start, &|(rows, empty), _| {
            let moved = rows[0].roll(0, 1)? * &rows[1] + &rows[2];
            Ok((
                vec![moved, rows[1].clone(), c * 2, rows[0].clone()],
                empty + 1.0,
            ))
        })
    })
}

/// Assignments and scatters, to the state and to arrays that the step makes or captures.
pub fn loops_with_updates_match(device: &ArrayDevice) -> Verdict {
    Checker::of(device, |check| {
        check.counted("Jacobi", check.noise::<f32>(&[9, 12], 1)?, &|mut u, _| {
            let across = u.slice(s![1..-1, ..-2])? + u.slice(s![1..-1, 2..])?;
            let down = u.slice(s![..-2, 1..-1])? + u.slice(s![2.., 1..-1])?;
            u.assign(s![1..-1, 1..-1], (across + down) * 0.25)?;
            u.assign(s![.., -1], u.slice(s![.., -2])?)?;
            u.assign(s![0], 1.0)?;
            Ok(u)
        })?;
        let start = (
            check.noise::<i32>(&[5], 2)?,
            Array::zeros(device, [200, 5])?,
        );
        check.counted("a history", start, &|(x, mut history), number| {
            let before = history.take(0, &(number - 1))?;
            history.put(0, number, &x)?;
            Ok((x * 3 + before.flip(0)?, history))
        })?;
        let table = check.noise::<i64>(&[8], 3)?.eval()?;
        let start = (check.noise::<u32>(&[40], 4)?, Array::zeros(device, [8])?);
        check.counted("scatters", start, &|(x, mut counts), _| {
            let (labels, mut sums, old) = (&x >> 29, table.clone(), counts.clone());
            sums.add_at(0, &labels, x.cast::<i64>())?;
            counts.add_at(0, &labels, 1i16)?;
            counts.assign(s![..2], old.slice(s![-2..])?)?;
            let x = x * 69_069 + (sums + old.cast::<i64>()).take(0, &labels)?.cast::<u32>();
            Ok((x, counts))
        })
    })
}

/// Reductions, scans, sorts, products and transforms.
pub fn loops_with_routines_match(device: &ArrayDevice) -> Verdict {
    Checker::of(device, |check| {
        let start = (check.noise::<i64>(&[3, 50], 1)?, Array::scalar(device, 0));
        check.counted("sorts and sums", start, &|(x, total), _| {
            let ranks = x.argsort(1)? + x.sort(1)?.cumulative_sum(1)?;
            Ok((ranks * 77 + &total, x.sum(..)? + total))
        })?;
        let shift = Array::<f32>::eye(device, 4)?.roll(0, 1)?;
        let whole = (check.noise::<f32>(&[4, 16], 2)? * 100.0).round();
        check.counted("a product and a transform", whole, &|x, _| {
            let again = (shift.matmul(&x)? + 1.0).rfft(1)?.irfft(1)?;
            Ok(again.round())
        })
    })
}

/// A generator in the state, which also goes on as it should afterwards.
pub fn loops_draw_what_plain_ones_do(device: &ArrayDevice) -> Verdict {
    Checker::of(device, |check| {
        let start = (
            Array::<f64>::zeros(device, [3, 11])?,
            Random::new(device, 9),
        );
        check.counted("a random walk", start, &|(x, mut random), _| {
            let kick = random.normal::<f64>([3, 11])? + random.uniform::<f64>([11])?;
            Ok((x + kick.translate([0, 1], 0.5)?, random))
        })
    })
}

/// Conditions that hold at once, after odd and even numbers of steps, at a run's limit, and never.
pub fn loops_stop_where_plain_ones_do(device: &ArrayDevice) -> Verdict {
    Checker::of(device, |check| {
        for (end, runs) in [
            (0, &[5][..]),
            (1, &[9]),
            (12, &[50, 5]),
            (13, &[50, 5]),
            (15, &[6, 9, 4]),
            (99, &[7, 8, 2]),
        ] {
            let count = Array::scalar(device, 0i32);
            let pair = (check.noise::<u32>(&[6], 1)?, check.noise::<u32>(&[6], 2)?);
            check.compare(
                &format!("a loop to {end}"),
                (pair, count, Array::zeros(device, [20])?),
                &|((old, now), count, mut history), number| {
                    history.put(0, number, now.sum(..)?)?;
                    Ok(((now.clone(), now.roll(0, 1)? * 3 - old), count + 1, history))
                },
                Some(&|(_, count, _), _| count.equal(end)),
                runs,
            )?;
        }
        let step: Step<'_, Array<f32>> = &|x, _| Ok(x * 0.75);
        let is_small: Condition<'_, Array<f32>> =
            &|x, number| Ok(x.max(..)?.less(1e-3)? & (number % 5).equal(0)?);
        check.compare(
            "decay",
            check.noise(&[300], 3)?,
            step,
            Some(is_small),
            &[100],
        )
    })
}
