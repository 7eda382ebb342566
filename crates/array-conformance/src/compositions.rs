//! Fixed checks of the operations that are written with others.

use cuda_array::{Array, ArrayDevice, Element, Random, Result, s};

use crate::Verdict;
use crate::host::for_each_place;

/// The comparisons that have failed.
#[derive(Default)]
pub(crate) struct Faults(pub(crate) Vec<String>);

impl Faults {
    /// Compares as text, so that NaN and the sign of zero count.
    pub(crate) fn same<T: Element>(
        &mut self,
        what: &str,
        array: Result<Array<T>>,
        shape: &[usize],
        expected: &[T],
    ) {
        let actual = array.and_then(|array| Ok((array.shape().to_vec(), array.to_vec()?)));
        let [actual, expected] =
            [actual, Ok((shape.to_vec(), expected.to_vec()))].map(|x| format!("{x:?}"));
        if actual != expected {
            self.0.push(format!("{what} gave {actual}, not {expected}"));
        }
    }

    fn near(&mut self, what: &str, array: Result<Array<f64>>, expected: &[f64]) {
        let actual = array.and_then(Array::into_vec);
        let close = |(a, b): (&f64, &f64)| {
            a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= 1e-14 * b.abs()
        };
        if !(actual.as_ref())
            .is_ok_and(|all| all.len() == expected.len() && all.iter().zip(expected).all(close))
        {
            self.0
                .push(format!("{what} gave {actual:?}, not {expected:?}"));
        }
    }

    pub(crate) fn of(check: impl FnOnce(&mut Self) -> Result<()>) -> Verdict {
        let mut faults = Self::default();
        check(&mut faults).map_err(|error| error.to_string())?;
        faults.0.is_empty().then_some(()).ok_or(faults.0.join("\n"))
    }
}

/// Triangles, diagonals, repetitions and moved axes.
pub fn rearrangements_match(device: &ArrayDevice) -> Verdict {
    Faults::of(|faults| {
        let a = Array::arange(device, 1, 7, 1)?.reshape([2, 3])?;
        faults.same(
            "eye",
            Array::eye_with(device, [2, 3], 1),
            &[2, 3],
            &[0u8, 1, 0, 0, 0, 1],
        );
        faults.same("tril", a.tril(-1), &[2, 3], &[0, 0, 0, 4, 0, 0]);
        faults.same("triu", a.triu(isize::MIN), &[2, 3], &[1, 2, 3, 4, 5, 6]);
        faults.same("diagonal", a.diagonal(1), &[2], &[2, 6]);
        faults.same("a far diagonal", a.diagonal(isize::MIN), &[0], &[]);
        faults.same(
            "diagonals",
            a.reshape([3, 2, 1])?.diagonal(-1),
            &[3, 1],
            &[2, 4, 6],
        );
        faults.same(
            "tile",
            a.slice(s![.., ..1])?.tile([2, 1, 2]),
            &[2, 2, 2],
            &[1, 1, 4, 4, 1, 1, 4, 4],
        );
        faults.same("tile by 0", a.tile([0]), &[2, 0], &[]);
        faults.same(
            "repeat",
            a.slice(s![.., 1..])?.repeat(0, 2),
            &[4, 2],
            &[2, 3, 2, 3, 5, 6, 5, 6],
        );
        let counts = Array::from_slice(device, [3], &[2u8, 0, 1])?;
        faults.same(
            "repeat_by",
            a.repeat_by(1, &counts),
            &[2, 3],
            &[1, 1, 3, 4, 4, 6],
        );
        faults.same("diff", (&a * &a).diff(-1), &[2, 2], &[3, 5, 9, 11]);
        faults.same(
            "move_axis",
            a.reshape([1, 2, 3])?.move_axis(-1, 0),
            &[3, 1, 2],
            &[1, 4, 2, 5, 3, 6],
        );
        faults.same(
            "matrix_transpose",
            a.matrix_transpose(),
            &[3, 2],
            &[1, 4, 2, 5, 3, 6],
        );
        faults.same(
            "reshape_inferring",
            a.reshape_inferring([-1, 2]),
            &[3, 2],
            &[1, 2, 3, 4, 5, 6],
        );
        faults.same("count_nonzero", (&a % 2).count_nonzero(1), &[2], &[2, 1]);
        faults.same("average", a.average(1), &[2], &[2.0, 5.0]);
        faults.same(
            "clip",
            a.clip(counts.cast::<i32>() * 2, 5),
            &[2, 3],
            &[4, 2, 3, 4, 5, 5],
        );
        faults.same(
            "a sum of arrays",
            Ok(a.unstack(0)?.iter().sum()),
            &[3],
            &[5, 7, 9],
        );
        Ok(())
    })
}

/// Each function against Rust's own, or against the definition that NumPy gives.
pub fn derived_functions_match(device: &ArrayDevice) -> Verdict {
    Faults::of(|faults| {
        let numbers = [
            -7.5,
            -2.0,
            -0.0,
            0.0,
            0.1,
            1.0,
            3.0,
            800.0,
            f64::INFINITY,
            f64::NAN,
        ];
        let (len, shape) = (numbers.len(), [numbers.len(); 2]);
        let row = Array::from_slice(device, [len], &numbers)?;
        let column = row.insert_axis(1)?;
        let each = |f: fn(f64) -> f64| numbers.map(f);
        let pairs = |f: fn(f64, f64) -> f64| numbers.map(|a| numbers.map(|b| f(a, b))).concat();
        faults.same("signum", Ok(row.signum()), &[len], &each(f64::signum));
        faults.same("fract", Ok(row.fract()), &[len], &each(f64::fract));
        faults.same("recip", Ok(row.recip()), &[len], &each(f64::recip));
        faults.same(
            "the sign bit",
            row.is_sign_negative().slice(s![1..4]),
            &[3],
            &[true, true, false],
        );
        faults.near("powi", Ok(row.powi(-3)), &each(|x| x.powi(-3)));
        faults.near("to_radians", Ok(row.to_radians()), &each(f64::to_radians));
        faults.near("to_degrees", Ok(row.to_degrees()), &each(f64::to_degrees));
        faults.same(
            "rem_euclid",
            column.rem_euclid(&row),
            &shape,
            &pairs(f64::rem_euclid),
        );
        faults.same(
            "div_euclid",
            column.div_euclid(&row),
            &shape,
            &pairs(f64::div_euclid),
        );
        let [a, b] = [
            [1.0, -7.5, 6.0, -0.0, 1.0, -1.0],
            [0.1, 2.0, -3.0, 5.0, 0.0, f64::INFINITY],
        ]
        .map(|all| Array::from_slice(device, [6], &all));
        let (a, b, infinity) = (a?, b?, f64::INFINITY);
        faults.same(
            "div_floor",
            a.div_floor(&b),
            &[6],
            &[9.0, -4.0, -2.0, -0.0, infinity, -1.0],
        );
        faults.same(
            "rem_floor",
            a.rem_floor(&b),
            &[6],
            &[1.0 % 0.1, 0.5, -0.0, 0.0, f64::NAN, infinity],
        );

        let whole = [i8::MIN, -7, -4, -1, 0, 3, 7];
        let top = Array::from_slice(device, [7], &whole)?;
        let side = top.insert_axis(1)?;
        let table = |f: fn(i32, i32) -> i32| {
            whole
                .map(|a| {
                    whole.map(|b| {
                        if b == 0 {
                            0
                        } else {
                            f(a.into(), b.into()) as i8
                        }
                    })
                })
                .concat()
        };
        fn floor(a: i32, b: i32) -> i32 {
            (f64::from(a) / f64::from(b)).floor() as i32
        }
        faults.same(
            "whole rem_euclid",
            side.rem_euclid(&top),
            &[7, 7],
            &table(i32::rem_euclid),
        );
        faults.same(
            "whole div_euclid",
            side.div_euclid(&top),
            &[7, 7],
            &table(i32::div_euclid),
        );
        faults.same(
            "whole div_floor",
            side.div_floor(&top),
            &[7, 7],
            &table(floor),
        );
        faults.same(
            "whole rem_floor",
            side.rem_floor(&top),
            &[7, 7],
            &table(|a, b| a - floor(a, b) * b),
        );

        let scores = [
            [1000.0, 1001.0],
            [-infinity, -infinity],
            [-infinity, 2.0],
            [infinity, 0.0],
        ];
        let (scores, e) = (Array::from_nested(device, &scores)?, std::f64::consts::E);
        let sums = [1000.0 + e.ln_1p(), -infinity, 2.0, infinity];
        faults.near("logsumexp", scores.logsumexp(1), &sums);
        faults.near(
            "ln_add_exp",
            scores
                .slice(s![.., 0])?
                .ln_add_exp(scores.slice(s![.., 1])?),
            &sums,
        );
        faults.near(
            "softmax",
            scores.slice(s![..;2])?.softmax(1),
            &[1.0 / (1.0 + e), e / (1.0 + e), 0.0, 1.0],
        );
        faults.near("std", scores.slice(s![0])?.std(.., 1), &[0.5f64.sqrt()]);

        let half = Array::from_parts(
            &a.slice(s![..3])?,
            Array::from_slice(device, [3], &[0.0, 2.0, 0.0])?,
        )?;
        faults.near("hfft", half.hfft(0), &[-8.0, -1.0, 22.0, -9.0]);
        faults.near("ihfft", half.hfft(0)?.ihfft(0)?.imag().slice(s![1]), &[2.0]);

        let points = Array::from_slice(device, [4], &[0.5, -2.5, 0.0, 30.0])?;
        let next = [
            0.5f32.next_down(),
            (-2.5f32).next_up(),
            0.0,
            30f32.next_down(),
        ];
        faults.same(
            "next_after",
            points.cast::<f32>().next_after(0.0),
            &[4],
            &next,
        );

        let mut random = Random::new(device, 1);
        let (uniform, normal) = (
            random.uniform::<f32>([40_000])?,
            random.normal::<f32>([40_000])?,
        );
        let covariance = ((uniform - 0.5) * (normal.square() - 1.0)).mean(..)?;
        faults.same("independence", covariance.abs().less(0.01), &[], &[true]);
        Ok(())
    })
}

/// Sums of products against a loop over every value of every letter.
pub fn contractions_match(device: &ArrayDevice) -> Verdict {
    // What is given, and the same with each axis spelled out. `u` has extent 1, and `z` 0.
    let cases = [
        ("ij,jk", "ij,jk->ik"),
        ("kj, ji", "kj,ji->ik"),
        ("bij,bkj->bki", "bij,bkj->bki"),
        ("iij->ji", "iij->ji"),
        ("ij,ij->i", "ij,ij->i"),
        ("ij,kb->", "ij,kb->"),
        ("i,j,,k->kji", "i,j,,k->kji"),
        ("ij,jk,kb,bi", "ij,jk,kb,bi->"),
        ("ij,ik,ib->jb", "ij,ik,ib->jb"),
        ("...j,...j->...", "bij,uj->bi"),
        ("i...,...", "ijk,k->jki"),
        ("ij,jk->ik", "iu,jk->ik"),
        ("iz,zk", "iz,zk->ik"),
    ];
    let (letters, extents) = ("bijkuz", [2, 3, 4, 5, 1, 0]);
    let pick = |term: &str, all: &[usize]| -> Vec<usize> {
        (term
            .chars()
            .filter_map(|letter| Some(all[letters.find(letter)?])))
        .collect()
    };
    let offset = |term: &str, place: &[usize]| {
        (pick(term, &extents).iter().zip(pick(term, place)))
            .fold(0, |offset, (n, at)| offset * n + at)
    };
    let element = |operand: usize, at: usize| ((at * at + 3 * operand) % 7) as f32 - 3.0;
    Faults::of(|faults| {
        let make = |(operand, term): (usize, &str)| {
            let shape = pick(term, &extents);
            let all: Vec<_> = (0..shape.iter().product())
                .map(|at| element(operand, at))
                .collect();
            Array::from_slice(device, shape, &all)
        };
        for (given, spelled) in cases {
            let (terms, result) = spelled.split_once("->").expect("an arrow");
            let (terms, shape) = (terms.split(',').enumerate(), pick(result, &extents));
            let mut expected = vec![0.0; shape.iter().product()];
            let used = letters
                .chars()
                .zip(extents)
                .map(|(letter, n)| if spelled.contains(letter) { n } else { 1 });
            for_each_place(&used.collect::<Vec<_>>(), |place| {
                let factors = terms
                    .clone()
                    .map(|(operand, term)| element(operand, offset(term, place)));
                expected[offset(result, place)] += factors.product::<f32>();
            });
            let arrays = terms.map(make).collect::<Result<Vec<_>>>()?;
            let shorter = match spelled {
                "kj,ji->ik" => Some(arrays[1].tensordot(0, &arrays[0], 1)),
                "ij,ij->i" => Some(arrays[0].vecdot(-1, &arrays[1])),
                _ => None,
            };
            for actual in shorter.into_iter().chain([Array::einsum(given, &arrays)]) {
                faults.same(given, actual.map(|sums| sums + 0.0), &shape, &expected);
            }
        }
        Ok(())
    })
}
