use std::{collections::HashSet, error::Error, io};

use cuda_fft::{C2cPlan, CudaFftError, ErrorKind, FftStatus, PlanCache, WorkArea};

fn source_text(error: &CudaFftError) -> Option<String> {
    error.source().map(ToString::to_string)
}

#[test]
fn errors_and_plans_cross_threads() {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(CudaFftError, C2cPlan<f32>, PlanCache, WorkArea)>();
}

#[test]
fn a_code_gives_its_name_explanation_and_kind() {
    let error = CudaFftError::from(FftStatus::ALLOC_FAILED);
    assert_eq!(error.code(), Some(FftStatus::from_raw(2)));
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    let explanation = FftStatus::ALLOC_FAILED.explanation();
    assert_eq!(
        error.to_string(),
        format!("CUFFT_ALLOC_FAILED (2): {explanation}")
    );
    assert_eq!(
        (error.function(), error.message(), source_text(&error)),
        (None, None, None)
    );
}

#[test]
fn every_code_of_cuda_12_and_13_has_its_own_name_and_explanation() {
    let codes = || (0..=20).map(FftStatus::from_raw);
    let names: HashSet<_> = codes().filter_map(FftStatus::name).collect();
    let explanations: HashSet<_> = codes().map(FftStatus::explanation).collect();
    assert_eq!((names.len(), explanations.len()), (21, 21));
    for code in codes() {
        if let Some(name) = cuda_sys::cufft::cufftResult(code.as_raw()).name() {
            assert_eq!(code.name(), Some(name));
        }
    }
}

#[test]
fn an_unknown_code_keeps_its_number() {
    let error = CudaFftError::from_code(FftStatus::from_raw(4711));
    assert_eq!(error.code().map(FftStatus::as_raw), Some(4711));
    assert_eq!(error.kind(), ErrorKind::Library);
    assert!(error.to_string().contains("4711"), "{error}");
}

#[test]
fn a_message_has_no_code_and_is_printed_alone() {
    let error = CudaFftError::from_message("the antenna fell off");
    assert_eq!(error.code(), None);
    assert_eq!(error.to_string(), "the antenna fell off");
}

#[test]
fn an_error_without_a_code_never_speaks_of_success() {
    for error in [CudaFftError::default(), CudaFftError::from_message("")] {
        assert_eq!(error.code(), None);
        assert_eq!(error.to_string(), "an FFT operation failed");
        assert!(!format!("{error:?}").to_lowercase().contains("success"));
    }
}

#[test]
fn a_source_keeps_its_type() {
    let cause = io::Error::new(io::ErrorKind::NotFound, "no samples");
    let error = CudaFftError::from_message("cannot read")
        .with_source(cause)
        .clone();
    let source = error.source().unwrap().downcast_ref::<io::Error>();
    assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::NotFound));
    assert_eq!((error.code(), error.message()), (None, Some("cannot read")));
}

fn with_everything() -> CudaFftError {
    CudaFftError::from_code(FftStatus::EXEC_FAILED)
        .with_message("block 7")
        .with_source(io::Error::other("lost the link"))
}

#[test]
fn a_code_a_message_and_a_source_go_together() {
    let error = with_everything();
    assert_eq!(error.code(), Some(FftStatus::EXEC_FAILED));
    assert!(
        error
            .to_string()
            .starts_with("block 7: CUFFT_EXEC_FAILED (6): "),
        "{error}"
    );
    assert_eq!(source_text(&error).as_deref(), Some("lost the link"));
}

#[test]
fn a_missing_library_is_an_error_that_names_it() {
    if !test_support::in_child() {
        test_support::rerun(&[("MANAGED_CUDA_LIB_CUFFT", "/absent/libcufft.so")]).unwrap();
        return;
    }
    assert!(!cuda_fft::is_available());
    let error = cuda_fft::version().unwrap_err();
    assert_eq!(
        (error.kind(), error.code()),
        (ErrorKind::NotInstalled, None)
    );
    assert!(error.to_string().contains("libcufft.so"), "{error}");
}

#[cfg(feature = "serde")]
#[test]
fn serde_keeps_the_kind_the_code_the_message_and_the_sources_text() {
    let facts = |error: &CudaFftError| {
        (
            error.kind(),
            error.code(),
            error.to_string(),
            source_text(error),
        )
    };
    for error in [
        with_everything(),
        CudaFftError::default(),
        CudaFftError::from_message("only words"),
        CudaFftError::from_code(FftStatus::from_raw(99)),
        cuda_fft::FftLayout::new([0])
            .validate(cuda_fft::FftKind::C2c)
            .unwrap_err(),
    ] {
        let json = serde_json::to_string(&error).unwrap();
        assert_eq!(
            facts(&serde_json::from_str(&json).unwrap()),
            facts(&error),
            "{json}"
        );
    }
}

#[cfg(feature = "serde")]
#[test]
fn an_error_stored_by_the_first_release_is_read_whole() {
    let json =
        r#"{"kind":"device_fault","code":6,"call":"cufftXtExec","message":"m","source":"s"}"#;
    let error: CudaFftError = serde_json::from_str(json).unwrap();
    assert_eq!(error.kind(), ErrorKind::DeviceFault);
    assert_eq!(serde_json::to_string(&error).unwrap(), json);
}
