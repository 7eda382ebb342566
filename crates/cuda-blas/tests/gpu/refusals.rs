//! Bad operands are refused, with their sizes, before cuBLAS sees them.

use cuda_blas::Layout::{ColumnMajor, RowMajor};
use cuda_blas::{
    BandMatrix, Blas, Complex, ErrorKind, Matrix, MatrixMut, Result, Side, Triangle, Vector,
};
use test_support::{Outcome, register};

use crate::cases::setup;

#[track_caller]
fn refused<T>(result: Result<T>, words: &str) {
    let Err(error) = result else {
        panic!("accepted where `{words}` was expected");
    };
    assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
    assert!(
        error.to_string().contains(words),
        "`{error}` lacks `{words}`"
    );
}

fn views_that_leave_their_buffer_are_refused() -> Outcome {
    let (_, stream) = setup()?;
    let mut data = stream.zeros::<f32>(11)?;
    refused(Vector::strided(&data, 12, 1), "holds 11 elements");
    refused(Vector::strided(&data, 2, -11), "needs 12");
    refused(Vector::strided(&data, 2, 0), "stride of 0");
    refused(Vector::strided(&data, 3, isize::MIN), "overflows");
    refused(Matrix::new(&data, 3, 4, RowMajor), "needs 12");
    refused(Matrix::new(&data, 1 << 32, 1 << 32, RowMajor), "overflows");
    refused(Matrix::strided(&data, 2, 3, RowMajor, 9), "needs 12");
    refused(
        Matrix::strided(&data, 3, 2, ColumnMajor, 2),
        "at least 3, not 2",
    );
    refused(BandMatrix::new(&data, 9, 4, 1, 1, ColumnMajor), "needs 12");
    refused(
        BandMatrix::new(&data, 2, 9, 1, 1, RowMajor)?.with_leading(2),
        "at least 3",
    );
    refused(Triangle::packed_lower(&data, 5, RowMajor), "needs 15");

    let a = Matrix::new(&data, 2, 3, RowMajor)?;
    refused(a.batch(2, 6), "needs 12");
    refused(a.block(1..2, 1..3)?.batch(2, 6), "needs 12");
    refused(a.batch(usize::MAX, 2), "overflows");
    refused(a.block(0..3, 0..1), "not within");
    refused(a.row(2), "not within");
    refused(a.column(usize::MAX), "not within");
    refused(
        MatrixMut::new(&mut data, 2, 3, RowMajor)?.batch(2, 5),
        "overlap",
    );
    Ok(())
}

fn sizes_that_disagree_are_refused() -> Outcome {
    let (blas, stream) = setup()?;
    let (s, data, mut out) = (
        &stream,
        stream.zeros::<f32>(12)?,
        stream.upload(&[1.0; 12])?,
    );
    let (wide, x) = (Matrix::new(&data, 2, 3, RowMajor)?, data.slice(..3));
    let (square, packed) = (
        wide.block(0..2, 0..2)?,
        Triangle::packed_upper(&data, 2, RowMajor)?,
    );
    refused(blas.axpy(s, 1.0, x, &mut out), "y is a vector of length 12");
    refused(blas.dot(s, x, &data), "equal length");
    refused(blas.scal(s, &data, &mut out), "holds 12");
    refused(blas.scal(s, data.slice(..0), &mut out), "holds 0");
    refused(blas.nrm2_into(s, x, out.slice_mut(..0)), "holds 0");
    refused(
        blas.gemv(s, 1.0, wide, x, 0.0, out.slice_mut(..3)),
        "2 x 3 row-major",
    );
    refused(
        blas.symv(s, 1.0, wide.upper(), x, 0.0, out.slice_mut(..2)),
        "n x n",
    );
    refused(blas.trsv(s, wide.lower(), out.slice_mut(..2)), "n x n");

    let mut c = MatrixMut::new(&mut out, 2, 2, ColumnMajor)?;
    refused(blas.ger(s, 1.0, x, x, c.view_mut()), "ger needs");
    refused(
        blas.syr2(s, 1.0, x.slice(..2), x, c.view_mut().upper()),
        "syr2 needs",
    );
    refused(
        blas.gemm(s, 1.0, wide, wide, 0.0, c.view_mut()),
        "gemm needs",
    );
    refused(
        blas.geam(s, 1.0, square, 1.0, wide, c.view_mut()),
        "geam needs",
    );
    refused(
        blas.syrk(s, 1.0, wide.t(), 0.0, c.view_mut().upper()),
        "syrk needs",
    );
    refused(
        blas.syr2k(s, 1.0, wide, square, 0.0, c.view_mut().upper()),
        "syr2k needs",
    );
    refused(
        blas.trsm(s, Side::Left, 1.0, wide.upper(), c.view_mut()),
        "trsm needs",
    );
    refused(
        blas.trmm(s, Side::Left, 1.0, packed, c.view_mut()),
        "full matrix",
    );
    refused(
        blas.symm(s, Side::Left, 1.0, square.upper(), wide, 0.0, c.view_mut()),
        "one size",
    );
    let unit = square.upper().unit_diagonal();
    refused(
        blas.hemm(s, Side::Left, 1.0, unit, square, 0.0, c.view_mut()),
        "unit diagonal",
    );
    let (two, three) = (square.batch(2, 1)?, c.batch(3, 4)?);
    refused(
        blas.gemm_batched(s, 1.0, two, square, 0.0, three),
        "A is 2 times",
    );
    assert_eq!(stream.download(&out)?, [1.0; 12]);
    Ok(())
}

fn what_cublas_cannot_do_is_refused() -> Outcome {
    let (blas, stream) = setup()?;
    refused(
        Blas::builder().workspace_bytes(1).build(blas.context()),
        "at least 16384",
    );
    let (floats, one) = (stream.zeros::<f32>(7)?, Complex::<f32>::ONE);
    let misaligned = floats.slice(1..).cast::<Complex<f32>>();
    refused(misaligned.and_then(|x| blas.nrm2(&stream, x)), "align");

    let (data, mut y) = (stream.upload(&[one; 3])?, stream.upload(&[one; 2])?);
    refused(
        Matrix::new(&data, 1, 3, RowMajor)?.h().column(0),
        "conjugated",
    );
    let packed = Triangle::packed_upper(&data, 2, RowMajor)?;
    let error = blas
        .symv(&stream, one, packed, data.slice(..2), one, &mut y)
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    Ok(())
}

fn an_output_that_overlaps_an_input_is_refused() -> Outcome {
    const PTX: &str =
        ".version 7.0\n.target sm_52\n.address_size 64\n.visible .global .align 4 .f32 data[8];";
    let (blas, stream) = setup()?;
    let module = stream.context().load_ptx(PTX)?;
    let (x, mut y) = (module.global::<f32>("data")?, module.global::<f32>("data")?);
    stream.fill(&mut y, 1.0)?;
    refused(
        blas.axpy(&stream, 2.0, x.slice(..4), y.slice_mut(3..7)),
        "overlap",
    );
    blas.axpy(&stream, 2.0, x.slice(..4), y.slice_mut(4..))?;
    assert_eq!(
        stream.download(&x)?,
        [1.0, 1.0, 1.0, 1.0, 3.0, 3.0, 3.0, 3.0]
    );
    Ok(())
}

register!(
    needs: [Gpu, Cublas];
    views_that_leave_their_buffer_are_refused,
    sizes_that_disagree_are_refused,
    what_cublas_cannot_do_is_refused,
    an_output_that_overlaps_an_input_is_refused,
);
