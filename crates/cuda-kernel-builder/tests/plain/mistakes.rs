use cuda_kernel_builder::{
    ErrorKind, KernelBuilder, Matrix, ReduceOp, Result, Sampling, ScalarType, Target, Term, UnaryOp,
};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn the_first_mistake_in_an_expression_is_reported_by_build() -> Result<()> {
    type Make = fn(&KernelBuilder) -> Term<'_>;
    let cases: [(Make, &str); 7] = [
        (
            |k| (k.parameter(1f32) + 1i32) & 1u8,
            "Add is not defined for f32 and i32",
        ),
        (
            |k| k.parameter(1u8).unary(UnaryOp::Sin),
            "Sin is not defined for u8",
        ),
        (|k| k.parameter(1u8).lane(1), "no lane 1"),
        (|k| k.vector(&[]), "1 to 4"),
        (
            |k| k.vector(&[k.parameter(1u8); 2]) + k.vector(&[k.parameter(1u8); 3]),
            "[u8; 2]",
        ),
        (|k| k.coordinates()[0].quotient(0).term(), "not by 0"),
        (
            |k| k.index(1, [(k.coordinates()[0], i64::MAX)]).term(),
            "2^62",
        ),
    ];
    for (make, words) in cases {
        let builder = KernelBuilder::new(&[4])?;
        builder.output(make(&builder));
        assert_refused(
            builder.build(&Target::cuda()),
            ErrorKind::InvalidArgument,
            words,
        );
    }
    Ok(())
}

#[test]
fn terms_of_two_builders_do_not_mix() -> Result<()> {
    let (one, other) = (KernelBuilder::new(&[4])?, KernelBuilder::new(&[4])?);
    one.output(one.parameter(1u8) + (other.parameter(1u8) + 1u8));
    assert_refused(
        one.build(&Target::cuda()),
        ErrorKind::InvalidArgument,
        "another",
    );
    assert_refused(
        other.build(&Target::cuda()),
        ErrorKind::InvalidArgument,
        "no output",
    );
    Ok(())
}

#[test]
fn bad_shapes_matrices_and_paddings_are_refused_at_once() -> Result<()> {
    let kind = ErrorKind::InvalidArgument;
    assert_refused(KernelBuilder::new(&[1; 9]), kind, "9 axes");
    assert_refused(KernelBuilder::new(&[usize::MAX; 3]), kind, "2^62");
    assert_refused(Matrix::translation(&[f64::NAN]), kind, "NaN");
    assert_refused(Matrix::new(2, 2, &[0.0; 4]), kind, "2 × 3");
    assert_refused(Matrix::permutation(&[0, 0]), kind, "[0, 0]");
    let builder = KernelBuilder::new(&[4])?;
    let view = builder.input(ScalarType::I64).view(&[4])?;
    assert_refused(
        view.transform(&Matrix::permutation(&[1, 0])?),
        kind,
        "2 rows",
    );
    assert_refused(view.clone().with_sampling(Sampling::Linear), kind, "i64");
    assert_refused(
        view.clone().with_padding(builder.parameter(0f32)),
        kind,
        "f32",
    );
    assert_refused(
        view.with_padding(builder.coordinates()[0].term()),
        kind,
        "every point",
    );

    let empty = KernelBuilder::reducing(&[3], &[0])?;
    empty.reduce(ReduceOp::ArgMax, empty.parameter(1f32));
    assert_refused(empty.build(&Target::cuda()), kind, "at least one value");
    Ok(())
}

#[test]
fn a_kernel_beyond_the_devices_limits_is_unsupported() -> Result<()> {
    let builder = KernelBuilder::new(&[4])?;
    builder.output((0..200).fold(builder.parameter(0.0), |sum, n| sum + f64::from(n)));
    builder.build(&Target::cuda())?;
    assert_refused(
        builder.build(&Target::opencl()),
        ErrorKind::Unsupported,
        "allows 1024",
    );
    assert_refused(
        builder.build(&Target::cuda().has_f64(false)),
        ErrorKind::Unsupported,
        "f64",
    );

    let huge = KernelBuilder::new(&[1 << 30, 1 << 30])?;
    huge.output(huge.parameter(1u8));
    assert_refused(
        huge.build(&Target::cuda()),
        ErrorKind::Unsupported,
        "groups",
    );
    Ok(())
}
