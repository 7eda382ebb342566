//! Linear algebra on the CPU, and what does not depend on the device.

use cuda_array::linalg::{Iteration, MatrixNorm, SparseArray};
use cuda_array::{Array, ArrayDevice, Complex, ErrorKind, s};
use test_support::Outcome;

use crate::linalg::dense::Input::*;
use crate::linalg::dense::{Case, factorisations_hold};
use crate::linalg::iterative::{METHODS, solutions_reach_the_tolerance};
use crate::linalg::sparse::products_match_the_triplets;
use crate::linalg::{failures, iterative};
use crate::refused;

const CASES: &[Case] = &[
    ([2, 1, 1], Random),
    ([3, 5, 5], Strided),
    ([2, 7, 3], Random),
    ([2, 3, 7], Strided),
    ([2, 12, 12], IllConditioned),
    ([1, 18, 18], Deficient),
    ([1, 20, 5], Deficient),
    ([1, 4, 4], Huge),
    ([0, 3, 3], Random),
    ([2, 0, 0], Random),
    ([2, 3, 0], Random),
    ([2, 0, 3], Random),
];

#[test]
fn factorisations_hold_in_each_type() -> Outcome {
    factorisations_hold::<f32>(&ArrayDevice::cpu(), CASES)?;
    factorisations_hold::<Complex<f64>>(&ArrayDevice::cpu(), CASES)?;
    factorisations_hold::<f32>(&ArrayDevice::cpu(), &[([2, 33, 33], Random)])
}

#[test]
fn one_large_matrix_is_shared_among_threads() -> Outcome {
    let a = Array::<f64>::normal(&ArrayDevice::cpu(), [170, 170], 1)?;
    let b = a.sum(1)?;
    assert!((a.solve(&b)? - 1.0).abs().max(..)?.item()? < 1e-10);
    let qr = a.qr()?;
    assert!((qr.q().matmul(qr.r())? - &a).abs().max(..)?.item()? < 1e-12);
    Ok(())
}

#[test]
fn a_large_symmetric_matrix_is_diagonalised_panel_by_panel() -> Outcome {
    let (device, n) = (ArrayDevice::cpu(), 163);
    let noise = Array::<f64>::normal(&device, [n, n], 1)?;
    // The zeros leave some columns with nothing to reflect.
    let block = noise.slice(s![..100, ..100])?.pad([(0, 63); 2], 0.0)?;
    for a in [noise, block].map(|a| &a + a.transpose()) {
        let eigen = a.tril(0)?.eigh()?;
        let (values, v) = (eigen.values(), eigen.vectors());
        let errors = [
            a.matmul(v)? - v * values,
            v.transpose().matmul(v)? - Array::<f64>::eye(&device, n)?,
            a.eigenvalues_hermitian()? - values,
        ];
        for error in errors {
            assert!(error.abs().max(..)?.item()? < 1e-12);
        }
    }
    Ok(())
}

#[test]
fn a_matrix_times_a_vector_is_exact_for_whole_numbers() -> Outcome {
    for [m, k] in [[7, 4135], [1030, 5]] {
        let whole = |shape: &[usize]| {
            Array::<f32>::normal(&ArrayDevice::cpu(), shape, 1)?
                .round()
                .eval()
        };
        let x = whole(&[k, 2])?;
        let x = || x.slice(s![.., 1]);
        for (stored, order) in [(whole(&[m, k])?, [0, 1]), (whole(&[k, m])?, [1, 0])] {
            let a = stored.permute(order)?;
            let wanted = (&a * x()?).sum(1)?.to_vec()?;
            assert_eq!(a.matmul(&x()?)?.to_vec()?, wanted);
            assert_eq!(x()?.matmul(&a.transpose())?.to_vec()?, wanted);
        }
    }
    Ok(())
}

#[test]
fn a_residual_that_grows_is_said_to_have_grown() -> Outcome {
    let a = matrix([[1.0, 0.0], [0.0, 1e4]]);
    let b = Array::from_nested(a.device(), &[10.0, 1.0])?;
    let error = Iteration::new()
        .max_steps(1)
        .conjugate_gradients(&a, &b)
        .unwrap_err();
    assert!(error.to_string().contains("has grown"), "{error}");
    Ok(())
}

#[test]
fn errors_name_the_matrix_and_the_pivot() -> Outcome {
    failures::errors_name_the_matrix_and_the_pivot(&ArrayDevice::cpu(), &[5])
}

#[test]
fn sparse_products_match_the_triplets() -> Outcome {
    products_match_the_triplets::<f32>(&ArrayDevice::cpu())?;
    products_match_the_triplets::<Complex<f64>>(&ArrayDevice::cpu())
}

#[test]
fn iterations_reach_the_tolerance() -> Outcome {
    solutions_reach_the_tolerance::<f32>(&ArrayDevice::cpu(), &METHODS)?;
    solutions_reach_the_tolerance::<Complex<f64>>(&ArrayDevice::cpu(), &METHODS)
}

#[test]
fn failed_iterations_say_why() -> Outcome {
    iterative::failures_say_which(&ArrayDevice::cpu())
}

fn matrix<const M: usize, const N: usize>(rows: [[f32; N]; M]) -> Array<f32> {
    Array::from_nested(&ArrayDevice::cpu(), &rows).unwrap()
}

#[test]
fn norms_and_powers_have_their_textbook_values() -> Outcome {
    // Its singular values are 3 √5 and √5.
    let (a, root) = (matrix([[3.0, 0.0], [-4.0, 5.0]]), 5f32.sqrt());
    for (norm, wanted) in [
        (MatrixNorm::Frobenius, 50f32.sqrt()),
        (MatrixNorm::Nuclear, 4.0 * root),
        (MatrixNorm::One, 7.0),
        (MatrixNorm::MinusOne, 5.0),
        (MatrixNorm::Two, 3.0 * root),
        (MatrixNorm::MinusTwo, root),
        (MatrixNorm::Infinity, 9.0),
        (MatrixNorm::MinusInfinity, 3.0),
    ] {
        assert!(
            (a.matrix_norm(norm)?.item()? - wanted).abs() < 1e-5,
            "{norm:?}"
        );
    }
    for (p, wanted) in [
        (0.0, 3.0),
        (1.0, 12.0),
        (3.0, 6.0),
        (-1.0, 0.0),
        (f64::NEG_INFINITY, 0.0),
    ] {
        assert!((a.vector_norm(.., p)?.item()? - wanted).abs() < 1e-5, "{p}");
    }
    let shear = matrix([[1.0, 1.0], [0.0, 1.0]]);
    for power in -5..=6 {
        assert_eq!(
            shear.matrix_power(power)?.to_vec()?,
            [1.0, power as f32, 0.0, 1.0]
        );
    }
    let columns = matrix([[1.0, 0.0], [2.0, 0.0], [3.0, 1.0]]);
    let crossed = columns.cross(0, &matrix([[4.0], [5.0], [6.0]]))?;
    assert_eq!(crossed.to_vec()?, [-3.0, -5.0, 6.0, 4.0, -3.0, 0.0]);
    Ok(())
}

#[test]
fn a_long_batch_of_tiny_products_is_one_kernel() -> Outcome {
    let (a, b) = (
        crate::counting(&[70, 2, 3]),
        crate::counting(&[4, 3]).transpose(),
    );
    let product = a.matmul(&b)? + 1.0;
    assert_eq!(crate::steps(&product), 1);
    let by_integers = a.cast::<i32>().matmul(&b.cast())? + 1;
    assert_eq!(product.to_vec()?, by_integers.cast::<f32>().to_vec()?);
    Ok(())
}

#[test]
fn a_determinant_survives_partial_products_that_do_not() -> Outcome {
    let diagonal = |d: [f32; 4]| {
        matrix::<4, 4>([0, 1, 2, 3].map(|i| [0, 1, 2, 3].map(|j| d[i] * f32::from(i == j))))
    };
    assert!(
        (diagonal([1e30, 1e30, -1e-30, 1e-30])
            .determinant()?
            .item()?
            + 1.0)
            .abs()
            < 1e-4
    );
    assert_eq!(diagonal([1e30, 1e30, 0.0, 1.0]).determinant()?.item()?, 0.0);
    Ok(())
}

#[test]
fn a_sparse_structure_survives_each_conversion() -> Outcome {
    let dense = matrix([
        [0.0, 2.0, 0.0],
        [0.0, 0.0, 0.0],
        [3.0, 0.0, 4.0],
        [0.0, 5.0, 0.0],
    ]);
    let a = SparseArray::from_dense(&dense)?;
    assert_eq!(
        (a.offsets().to_vec()?, a.columns().to_vec()?),
        (vec![0, 1, 1, 3, 4], vec![1, 0, 2, 1])
    );
    assert_eq!(
        a.transpose()?.to_dense()?.to_vec()?,
        dense.transpose().to_vec()?
    );
    assert_eq!(a.diagonal()?.to_vec()?, [0.0, 0.0, 4.0]);
    let unsorted =
        SparseArray::from_csr(a.device(), [1, 2], &[0, 3], &[1, 0, 1], &[1.0f32, 2.0, 4.0])?;
    assert_eq!(unsorted.to_dense()?.to_vec()?, [2.0, 5.0]);
    Ok(())
}

#[test]
fn bad_shapes_and_structures_are_refused_at_once() -> Outcome {
    let cpu = ArrayDevice::cpu();
    let zeros = |shape: &[usize]| Array::<f32>::zeros(&cpu, shape).unwrap();
    refused(
        zeros(&[3]).qr(),
        "qr: shape [3] has fewer than the two axes",
    );
    refused(
        zeros(&[2, 3]).inverse(),
        "inverse: the matrices of shape [2, 3] are not square",
    );
    refused(zeros(&[3, 3]).solve(&zeros(&[2])), "have 3 and 2 rows");
    refused(zeros(&[5, 3, 3]).solve(&zeros(&[5, 3])), "insert_axis(-1)");
    refused(
        zeros(&[5, 3, 3]).solve(&zeros(&[4, 3, 1])),
        "do not broadcast",
    );
    refused(zeros(&[1 << 30, 1]).qr_full(), "too large");
    refused(zeros(&[2, 2]).pseudo_inverse_with(f64::NAN), "cutoff");
    refused(zeros(&[2, 3]).cross(0, &zeros(&[3])), "extent 3");

    let triplets = |row: i32, column| {
        SparseArray::from_triplets(&cpu, [2, 4], &[0, row], &[0, column], &[1f32; 2])
    };
    refused(
        triplets(1, 4),
        "the column index at position 1 is 4, but the matrix has 4 columns",
    );
    refused(triplets(-1, 0), "the row index at position 1 is -1");
    let csr = |offsets: &[i64]| SparseArray::from_csr(&cpu, [3, 4], offsets, &[0, 1], &[1f32; 2]);
    refused(csr(&[1, 1, 1, 2]), "offset 0 is 1");
    refused(csr(&[0, 2, 1, 2]), "offset 2 is 1");
    refused(csr(&[0, 3, 3, 2]), "offset 1 is 3");
    refused(csr(&[0, 1, 1, 1]), "offset 3 is 1");
    refused(csr(&[0, 2]), "needs 4 offsets");
    let vast = SparseArray::<f32>::from_triplets::<u8>(&cpu, [usize::MAX, 1], &[], &[], &[]);
    assert_eq!(vast.unwrap_err().kind(), ErrorKind::Unsupported);

    let (a, ones) = (triplets(1, 3)?, Array::full(&cpu, [4], 1f32)?);
    refused(a.matmul(&zeros(&[2])), "with 4 rows, not shape [2]");
    refused(a.with_values(&ones), "stores 2 values");
    refused(Iteration::new().gmres(&a, &ones), "product has shape [2]");
    refused(
        Iteration::new().initial(&zeros(&[3])).bicgstab(&a, &ones),
        "first guess has shape [3]",
    );
    refused(
        Iteration::new().tolerance(f64::NAN).gmres(&a, &ones),
        "tolerance",
    );
    refused(
        Iteration::new().check_every(0).gmres(&a, &ones),
        "at least 1",
    );
    Ok(())
}
