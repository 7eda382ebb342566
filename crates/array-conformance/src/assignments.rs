//! Assignments whose source is computed from other parts of the target.

use cuda_array::{Array, ArrayDevice, Complex, s};

use crate::Verdict;
use crate::compositions::Faults;

/// Rows that are and are not aligned, read from before, after and across the part that is written.
pub fn assignments_read_their_target_first(device: &ArrayDevice) -> Verdict {
    Faults::of(|faults| {
        for width in [1, 1001, 2048] {
            let shape = [6, width];
            let start: Vec<i32> = (0..6 * width as i32).collect();
            let bytes: Vec<u8> = start.iter().map(|&n| (n % 251) as u8).collect();
            let mut a = Array::from_slice(device, shape, &start)?;
            let (clone, b) = (a.clone(), Array::from_slice(device, shape, &bytes)?);
            let mut expected = start.clone();
            for (to, from) in [(1, 0), (2, 1), (4, 5), (0, 1), (3, 3), (5, 2)] {
                let (own, other) = (a.slice(s![from])?, b.slice(s![to])?);
                a.assign(s![to], own * 3 + other.cast::<i32>())?;
                for x in 0..width {
                    let (to, from) = (to * width + x, from * width + x);
                    expected[to] = expected[from] * 3 + i32::from(bytes[to]);
                }
            }
            // These overlap, and the last is only a view.
            for (to, from) in [(2, 1), (3, 4)] {
                a.assign(s![to..to + 2], -a.slice(s![from..from + 2])?)?;
                expected.copy_within(from * width..(from + 2) * width, to * width);
                (expected[to * width..][..2 * width].iter_mut()).for_each(|x| *x = -*x);
            }
            a.assign(s![0, ..1], a.slice(s![5, -1..])?)?;
            expected[0] = expected[6 * width - 1];
            faults.same("the target", Ok(a), &shape, &expected);
            faults.same("its clone", Ok(clone), &shape, &start);
        }
        Ok(())
    })
}

/// Numbers, and slices of the target and of another array, which are pasted without a kernel of their own.
pub fn assignments_of_plain_slices_match(device: &ArrayDevice) -> Verdict {
    // The columns that are written and those that are read, each as its first, its step and their number.
    type Columns = (usize, isize, usize);
    const PAIRS: [[Columns; 2]; 7] = [
        [(8, 1, 1), (7, 1, 1)],
        [(0, 1, 3), (5, -1, 3)],
        [(6, 2, 2), (0, 1, 1)],
        [(0, 2, 4), (1, 2, 4)],
        [(2, 1, 3), (0, 1, 3)],
        [(4, -1, 3), (4, 2, 3)],
        [(3, 1, 1), (3, 1, 1)],
    ];
    let column = |(first, step, len): Columns, n: usize| {
        first.wrapping_add_signed((n % len) as isize * step)
    };
    let slice = |columns: Columns| {
        let ends = [columns.0, column(columns, columns.2 - 1)];
        s![.., ends[0].min(ends[1])..ends[0].max(ends[1]) + 1;columns.1]
    };
    Faults::of(|faults| {
        let start: Vec<i16> = (0..45).collect();
        let other = Array::from_slice(device, [5, 9], &start)?;
        for [to, from] in PAIRS {
            for origin in ["itself", "itself, held", "another", "a number"] {
                let mut a = (&other * 2).eval()?;
                let (source, factor) = match origin {
                    "another" => (other.slice(slice(from))?, 1),
                    "a number" => (Array::scalar(device, 0), 0),
                    _ => (a.slice(slice(from))?, 2),
                };
                let held = (origin == "itself, held").then(|| source.clone());
                a.assign(slice(to), source)?;
                let mut expected: Vec<i16> = start.iter().map(|n| 2 * n).collect();
                for (row, n) in (0..45)
                    .step_by(9)
                    .flat_map(|row| (0..to.2).map(move |n| (row, n)))
                {
                    expected[row + column(to, n)] = factor * start[row + column(from, n)];
                }
                faults.same(
                    &format!("{to:?} from {from:?} of {origin}"),
                    Ok(a),
                    &[5, 9],
                    &expected,
                );
                if let Some(held) = held {
                    let old = (other.slice(slice(from))? * 2).into_vec()?;
                    faults.same("the slice that is held", Ok(held), &[5, from.2], &old);
                }
            }
        }
        let (zero, value) = (Complex::new(0.0, 0.0), Complex::new(-0.0, f64::INFINITY));
        let mut wide = Array::full(device, [3], zero)?;
        wide.assign(s![1], value)?;
        faults.same("a complex number", Ok(wide), &[3], &[zero, value, zero]);
        Ok(())
    })
}
