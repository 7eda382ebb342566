//! Linear algebra on CUDA, and its generated kernels on OpenCL.

use cuda_array::linalg::SparseArray;
use cuda_array::{Array, ArrayDevice, Complex, ErrorKind};
use test_support::{Outcome, register};

use crate::linalg::dense::Input::*;
use crate::linalg::dense::{Case, factorisations_hold};
use crate::linalg::iterative::{METHODS, failures_say_which, solutions_reach_the_tolerance};
use crate::linalg::{failures, sparse};

/// Sizes that have generated kernels.
const SMALL: &[Case] = &[
    ([45, 3, 3], Random),
    ([3, 3, 3], Huge),
    ([9, 16, 16], Strided),
    ([2, 16, 16], IllConditioned),
    ([2, 16, 16], Deficient),
    ([3, 32, 32], Random),
    ([5, 9, 4], Strided),
    ([5, 4, 9], Random),
    ([2, 1, 1], Random),
    ([2, 3, 0], Random),
    ([2, 0, 3], Random),
    ([2, 0, 0], Random),
    ([0, 3, 3], Random),
];

/// Sizes that cuSOLVER takes, one matrix at a time or together.
const LARGE: &[Case] = &[
    ([1, 70, 70], Random),
    ([2, 65, 65], Strided),
    ([4, 40, 40], Strided),
    ([1, 40, 40], IllConditioned),
    ([4, 40, 40], Deficient),
    ([1, 40, 40], Deficient),
    ([1, 40, 40], Huge),
    ([2, 60, 35], Random),
    ([2, 35, 60], Strided),
    ([2, 40, 1], Random),
    ([0, 40, 40], Random),
    ([2, 40, 0], Random),
    ([2, 0, 40], Random),
];

/// One case for each of the kernels' and cuSOLVER's routes, which is all that a sanitizer has time for.
const FEW: &[Case] = &[
    ([11, 5, 5], Strided),
    ([3, 6, 4], Deficient),
    ([3, 33, 33], Strided),
    ([1, 34, 35], Deficient),
];

macro_rules! factorisations {
    ($($test:ident: $number:ty, $cases:ident $(, $heavy:ident)?;)*) => {$(
        fn $test() -> Outcome {
            factorisations_hold::<$number>(&ArrayDevice::cuda(0)?, $cases)
        }
        register!(needs: [Gpu, Nvrtc, Cublas, Cusolver] $(, $heavy)?; $test);
    )*};
}
factorisations! {
    small_factorisations_hold_in_f32: f32, SMALL, heavy;
    small_factorisations_hold_in_f64: f64, SMALL, heavy;
    small_factorisations_hold_in_complex_f64: Complex<f64>, SMALL, heavy;
    large_factorisations_hold_in_f32: f32, LARGE, heavy;
    large_factorisations_hold_in_f64: f64, LARGE, heavy;
    large_factorisations_hold_in_complex_f64: Complex<f64>, LARGE, heavy;
    each_route_factorises_in_f64: f64, FEW;
    each_route_factorises_in_complex_f32: Complex<f32>, FEW;
}

fn errors_name_the_matrix_and_the_pivot() -> Outcome {
    failures::errors_name_the_matrix_and_the_pivot(&ArrayDevice::cuda(0)?, &[3, 40])
}

fn sparse_products_match_the_triplets() -> Outcome {
    sparse::products_match_the_triplets::<f32>(&ArrayDevice::cuda(0)?)?;
    sparse::products_match_the_triplets::<f64>(&ArrayDevice::cuda(0)?)?;
    sparse::products_match_the_triplets::<Complex<f64>>(&ArrayDevice::cuda(0)?)
}

fn iterations_reach_the_tolerance_in_f64() -> Outcome {
    solutions_reach_the_tolerance::<f64>(&ArrayDevice::cuda(0)?, &METHODS)
}

fn iterations_reach_the_tolerance_in_other_types() -> Outcome {
    solutions_reach_the_tolerance::<f32>(&ArrayDevice::cuda(0)?, &METHODS)?;
    solutions_reach_the_tolerance::<Complex<f64>>(&ArrayDevice::cuda(0)?, &METHODS)
}

fn failed_iterations_say_why() -> Outcome {
    failures_say_which(&ArrayDevice::cuda(0)?)
}

fn a_capture_takes_a_sparse_product_but_no_solve() -> Outcome {
    let device = ArrayDevice::cuda(0)?;
    let stream = device.stream().ok_or("no stream")?.context().new_stream()?;
    let a = SparseArray::from_triplets(&device, [2, 2], &[0, 1], &[1, 0], &[2.0f32, 3.0])?;
    let (x, mut y) = (
        Array::from_slice(&device, [2], &[1.0, 10.0])?,
        stream.zeros::<f32>(2)?,
    );
    let product = a.matmul(&x)?;
    stream
        .capture(|stream| product.eval_into(stream, &mut y))?
        .launch(&stream)?;
    assert_eq!(stream.download(&y)?, [20.0, 3.0]);

    let solution = a.to_dense()?.solve(&product)?;
    let refusal = stream
        .capture(|stream| solution.eval_into(stream, &mut y))
        .err();
    assert_eq!(
        refusal.map(|error| error.kind()),
        Some(ErrorKind::Unsupported)
    );
    solution.eval_into(&stream, &mut y)?;
    assert_eq!(stream.download(&y)?, [1.0, 10.0]);
    Ok(())
}

fn without_cusolver_only_large_factorisations_fail() -> Outcome {
    if !test_support::in_child() {
        let absent = ["MANAGED_CUDA_LIB_CUSOLVER", "MANAGED_CUDA_LIB_CUSPARSE"];
        return test_support::rerun(&absent.map(|name| (name, "absent.so"))).map(drop);
    }
    let device = ArrayDevice::cuda(0)?;
    let twice = |n| Array::<f64>::eye(&device, n).map(|identity| identity * 2.0);
    let error = twice(40)?.inverse()?.eval().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotInstalled);
    assert!(error.to_string().contains("cuSOLVER"), "{error}");
    assert_eq!(twice(4)?.inverse()?.trace()?.item()?, 2.0);
    let sparse = SparseArray::from_dense(&twice(40)?)?;
    assert_eq!(sparse.matmul(&twice(40)?)?.trace()?.item()?, 160.0);
    Ok(())
}

fn kernels_reach_beyond_32_bits() -> Outcome {
    const LEN: usize = (1 << 31) + 18;
    let device = ArrayDevice::cuda(0)?;
    let vast = Array::<f32>::uniform(&device, [LEN], 1)?.eval()?;
    // Reading a view evaluates it, so the one that stays in place is made afresh.
    let far = || vast.slice_axis(0, LEN - 18..)?.reshape([2, 3, 3]);
    let copy = far()?.to_device(&ArrayDevice::cpu())?.to_device(&device)?;
    assert_eq!(far()?.inverse()?.to_vec()?, copy.inverse()?.to_vec()?);

    let last = SparseArray::from_triplets(&device, [1, LEN], &[0], &[LEN as u64 - 1], &[2.0f32])?;
    assert_eq!(last.matmul(&vast)?.item()?, 2.0 * copy.to_vec()?[17]);
    Ok(())
}

register!(needs: [Gpu, Nvrtc], heavy;
    kernels_reach_beyond_32_bits,
    without_cusolver_only_large_factorisations_fail,
    iterations_reach_the_tolerance_in_other_types,
);
register!(needs: [Gpu, Nvrtc, Cublas, Cusolver]; errors_name_the_matrix_and_the_pivot);
register!(needs: [Gpu, Nvrtc];
    sparse_products_match_the_triplets,
    iterations_reach_the_tolerance_in_f64,
    failed_iterations_say_why,
    a_capture_takes_a_sparse_product_but_no_solve,
);

#[cfg(feature = "opencl")]
mod opencl {
    use super::*;

    fn small_factorisations_hold() -> Outcome {
        factorisations_hold::<f32>(&ArrayDevice::opencl(0)?, &[([27, 5, 5], Strided)])
    }

    fn sparse_products_match_the_triplets() -> Outcome {
        sparse::products_match_the_triplets::<f32>(&ArrayDevice::opencl(0)?)
    }

    register!(needs: [Opencl]; small_factorisations_hold, sparse_products_match_the_triplets);

    fn errors_name_the_matrix_and_the_pivot() -> Outcome {
        failures::errors_name_the_matrix_and_the_pivot(&ArrayDevice::opencl(0)?, &[5, 33])
    }

    fn complex_factorisations_hold() -> Outcome {
        factorisations_hold::<Complex<f64>>(
            &ArrayDevice::opencl(0)?,
            &[([3, 4, 4], Huge), ([3, 6, 4], Deficient)],
        )
    }

    fn iterations_reach_the_tolerance() -> Outcome {
        solutions_reach_the_tolerance::<f32>(&ArrayDevice::opencl(0)?, &METHODS)
    }

    register!(needs: [Gpu, Opencl], heavy;
        errors_name_the_matrix_and_the_pivot,
        complex_factorisations_hold,
        iterations_reach_the_tolerance,
    );
}
