//! Copies of matrices that are large enough to go tile by tile.

use cuda_blas::{Blas, ErrorKind, Layout, Matrix, MatrixMut};
use cuda_driver::Stream;
use test_support::{Outcome, register};

use crate::cases::{Case, setup};
use crate::operands::LAYOUTS;
use crate::reference::Tested;

for_all_numbers! {
    a_batched_copy_is_exact_between_any_layouts: copy;
}

fn copy<T: Tested>(case: &mut Case, blas: &Blas, stream: &Stream) -> Outcome {
    let (m, n) = (64 + case.size("m - 64") % 40, 64 + case.size("n - 64") % 40);
    let (from, to) = (case.each("from", &LAYOUTS), case.each("to", &LAYOUTS));
    let (conjugated, leading) = (case.any("conjugated", &[false, true]), m.max(n) + 1);
    let stride = leading * leading;
    let host: Vec<T> = (0..2 * stride)
        .map(|_| T::round(case.value::<T>()))
        .collect();
    let (source, mut target) = (stream.upload(&host)?, stream.upload(&host)?);
    let a = Matrix::strided(&source, m, n, from, leading)?.batch(2, stride)?;
    let b = MatrixMut::strided(&mut target, m, n, to, leading)?.batch(2, stride)?;
    blas.copy_batched(stream, if conjugated { a.conj() } else { a }, b)?;

    let mut wanted: Vec<_> = host.iter().map(|value| value.exact()).collect();
    for at in 0..2 * m * n {
        let place = |layout| match (layout, at / n % m, at % n) {
            (Layout::RowMajor, i, j) => at / (m * n) * stride + i * leading + j,
            (_, i, j) => at / (m * n) * stride + j * leading + i,
        };
        let value = host[place(from)].exact();
        wanted[place(to)] = if conjugated { value.conj() } else { value };
    }
    match (stream.download(&target)?.iter().zip(wanted))
        .position(|(found, wanted)| found.exact() != wanted)
    {
        Some(at) => Err(format!("element {at} of the buffer is wrong").into()),
        None => Ok(()),
    }
}

fn an_infinity_in_any_tile_of_a_batched_input_is_named() -> Outcome {
    let (blas, stream) = setup()?;
    for (i, j) in [(40, 3), (3, 63), (33, 34), (64, 0)] {
        let mut host = vec![1.0f32; 2 * 65 * 65];
        host[(65 + i) * 65 + j] = f32::INFINITY;
        let values = stream.upload(&host)?;
        let a = Matrix::new(&values, 65, 65, Layout::RowMajor)?.batch(2, 65 * 65)?;
        let error = blas.lu_batched(&stream, a).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFinite, "[{i}, {j}]");
        assert!(error.to_string().contains("matrix 1 of"), "{error}");
    }
    Ok(())
}

register!(needs: [Gpu, Cublas]; an_infinity_in_any_tile_of_a_batched_input_is_named);
