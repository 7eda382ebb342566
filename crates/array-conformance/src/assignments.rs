//! Assignments whose source is computed from other parts of the target.

use cuda_array::{Array, ArrayDevice, s};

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
