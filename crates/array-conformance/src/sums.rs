//! Sums that are large enough to be run as something other than a reduction. The terms are small whole
//! numbers, so every order of adding them gives the same bits.

use cuda_array::{Array, ArrayDevice, Keep, s};

use crate::Verdict;
use crate::compositions::Faults;

fn whole(device: &ArrayDevice, shape: &[usize]) -> cuda_array::Result<(Array<f32>, Vec<f32>)> {
    let values = (0..shape.iter().product()).map(|at: usize| (at * at % 251 % 9) as f32 - 4.0);
    let values = Vec::from_iter(values);
    Ok((Array::from_slice(device, shape, &values)?, values))
}

/// Two summed axes, a batch axis between the others, and a factor that is a view of a pending array.
pub fn sums_of_broadcast_products_are_matrix_products(device: &ArrayDevice) -> Verdict {
    let [rows, first, batch, second, columns] = [67, 5, 3, 7, 601];
    Faults::of(|faults| {
        let (a, left) = whole(device, &[rows, first, batch, second, 1])?;
        let (b, right) = whole(device, &[columns, second, batch, first])?;
        let sums = (a * (b * 2.0).transpose()).sum(Keep([1, 3]))?;
        let expected = (0..rows * batch * columns).map(|at| {
            let (row, item, column) = (at / columns / batch, at / columns % batch, at % columns);
            let term = |at: usize| {
                let (i, j) = (at / second, at % second);
                left[((row * first + i) * batch + item) * second + j]
                    * (2.0 * right[((column * second + j) * batch + item) * first + i])
            };
            (0..first * second)
                .map(term)
                .fold(0.0, |sum, term| sum + term)
        });
        let (shape, expected) = ([rows, 1, batch, 1, columns], Vec::from_iter(expected));
        faults.same(
            "a part",
            sums.slice(s![-1]),
            &shape[1..],
            &expected[(rows - 1) * batch * columns..],
        );
        faults.same("the sums", Ok(sums), &shape, &expected);
        Ok(())
    })
}

/// The forces between all pairs of points, in which the differences are used twice.
pub fn sums_over_coordinates_fuse(device: &ArrayDevice) -> Verdict {
    let count = 151;
    Faults::of(|faults| {
        let (x, host) = whole(device, &[count, 3])?;
        let apart = x.insert_axis(0)? - x.insert_axis(1)?;
        let forces = (&apart * apart.square().sum(Keep(-1))?).sum(1)?;
        let expected = (0..3 * count).map(|at| {
            let apart =
                |other: usize, axis: usize| host[3 * other + axis] - host[at / 3 * 3 + axis];
            let square = |other| (0..3).map(|axis| apart(other, axis).powi(2)).sum::<f32>();
            (0..count).fold(0.0, |sum, other| sum + apart(other, at % 3) * square(other))
        });
        faults.same(
            "the forces",
            Ok(forces),
            &[count, 3],
            &Vec::from_iter(expected),
        );
        Ok(())
    })
}
