//! Each kind of job as CUDA C. `array-conformance` checks what they compute.

use cuda_kernel_ir::ScalarType::{ComplexF32, F32, I32, I64, U8};
use cuda_kernel_ir::jobs::{Compact, Job, Lines, Scan, ScanOp, Scatter, Search, Sort, Source};
use cuda_kernel_ir::launch::compiler_options;
use cuda_kernel_ir::{BinaryOp, Dialect, Profile};
use cuda_nvrtc::{Arch, Options, Program};
use test_support::Outcome;

fn nvrtc_compiles_each_kind_of_job_without_a_warning() -> Outcome {
    let (long, table) = (Lines::along(&[1 << 33], 0), Lines::along(&[500, 3], 0));
    let scan = |op, element, lines| {
        Job::Scan(Scan {
            op,
            from: element,
            element,
            lines,
        })
    };
    let sort = |element, len| {
        Job::Sort(Sort {
            element,
            rows: 2,
            len,
            descending: false,
            elements: true,
            positions: true,
            only: None,
        })
    };
    let scatter = |element, source, adds| {
        Job::Scatter(Scatter {
            element,
            lines: table,
            index: I32,
            count: 1 << 22,
            wraps: true,
            source,
            adds,
        })
    };
    let jobs = [
        scan(ScanOp::Fold(BinaryOp::Add), F32, long),
        scan(ScanOp::Recurrence, F32, table),
        sort(F32, 1 << 20),
        sort(U8, 100),
        scatter(I64, Source::One, true),
        scatter(ComplexF32, Source::Same, true),
        scatter(U8, Source::Each, false),
        Job::Search(Search {
            element: F32,
            len: 9,
            count: 9,
            after: true,
        }),
        Job::Compact(Compact {
            element: Some(F32),
            len: 9,
            kept: 1,
        }),
    ];
    let flags = compiler_options(Dialect::Cuda).iter();
    let options = flags.fold(
        Options::new().arch(Arch::sm(90)).cache(None),
        |all, &flag| all.raw(flag),
    );
    for job in jobs {
        let source = job.schedule(&Profile::CUDA)?.print(Dialect::Cuda).source;
        let log = match Program::new(&source).compile(&options) {
            Ok(compiled) => compiled.log().trim().to_owned(),
            Err(error) => error.to_string(),
        };
        assert!(log.is_empty(), "{log}\n{source}");
    }
    Ok(())
}

test_support::register!(needs: [Nvrtc]; nvrtc_compiles_each_kind_of_job_without_a_warning);
