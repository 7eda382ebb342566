//! The generated kernels, without a GPU.

use array_conformance::Verdict;
use array_conformance::random::{self, Budget, Check};
use cuda_array::{Array, ArrayDevice};
use cuda_nvrtc::{Arch, Options, Program};
use test_support::{Outcome, register};

fn main() {
    test_support::main()
}

fn compile(source: &str) -> Verdict {
    let options = Options::new().arch(Arch::sm(90)).fmad(false).cache(None);
    let compiled = Program::new(source).compile(&options);
    compiled
        .map(drop)
        .map_err(|error| format!("{error}\n{source}"))
}

/// The test driver is there only so that a CUDA device opens.
fn nvrtc_compiles_random_programs() -> Outcome {
    random::run(
        &ArrayDevice::cuda(0)?,
        Check::Sources(compile),
        0,
        Budget::Programs(60),
    )?;
    Ok(())
}

fn a_thousand_scalars_give_one_source() -> Outcome {
    let x = Array::from_slice(&ArrayDevice::cuda(0)?, [64], &[1f32; 64])?;
    let source = |factor: f32| (&x * factor + 0.5).explain().map(|plan| plan.to_string());
    let first = source(0.25)?;
    assert!(first.contains("__global__"), "{first}");
    for number in -500..500 {
        assert_eq!(source(number as f32)?, first, "{number}");
    }
    Ok(())
}

register!(needs: [TestDriver, Nvrtc]; nvrtc_compiles_random_programs, a_thousand_scalars_give_one_source);

mod opencl {
    use cuda_array::OpenClDevice;

    use super::*;

    array_conformance::conformance_suite!(needs: [Opencl], ArrayDevice::opencl(0)?);
    array_conformance::jobs_suite!([Opencl], ArrayDevice::opencl(0)?; each_kind_of_job_matches, casts_of_halves_round_to_nearest_even);
    // Other limits make another device, which no other test reads from.
    array_conformance::jobs_suite!(
        [Opencl], OpenClDevice::all()?.remove(0).limit_group_size(128).open()?;
        a_stray_index_fails_one_read
    );

    array_conformance::transforms_suite!(
        [Opencl], ArrayDevice::opencl(0)?;
        each_kind_of_transform_is_accurate,
        transforms_fuse_with_their_neighbours,
        a_spectrum_that_is_needed_again_is_kept,
        repeated_chains_take_their_own_numbers
    );
    array_conformance::transforms_suite!(
        [Opencl], OpenClDevice::all()?.remove(0).limit_group_size(4).open()?;
        transforms_beyond_one_group_match
    );

    /// PoCL takes minutes to compile these, so they run only if `MANAGED_CUDA_TEST_SECONDS` is set.
    mod at_length {
        fn open() -> Result<cuda_array::ArrayDevice, Box<dyn std::error::Error>> {
            if std::env::var_os("MANAGED_CUDA_TEST_SECONDS").is_none() {
                test_support::skip("MANAGED_CUDA_TEST_SECONDS is not set")?;
            }
            Ok(cuda_array::ArrayDevice::opencl(0)?)
        }

        array_conformance::jobs_suite!(needs: [Opencl], open()?);
        array_conformance::loops_suite!(needs: [Opencl], open()?);
        array_conformance::jobs_suite!([Opencl], open()?; long_scans_match_and_repeat);
        array_conformance::transforms_suite!(
            [Opencl], open()?;
            transforms_of_many_lengths_are_accurate,
            longer_chains_of_transforms_match,
            planes_of_long_rows_match,
            cosine_and_sine_transforms_match,
            short_time_transforms_match
        );
    }

    fn random_programs_agree_with_the_cpu() -> Outcome {
        random::run(
            &ArrayDevice::opencl(0)?,
            Check::Fused,
            0,
            Budget::Programs(16),
        )?;
        Ok(())
    }

    fn random_programs_fit_a_small_device() -> Outcome {
        let device = OpenClDevice::all()?.remove(0);
        let small = device
            .limit_group_size(24)
            .limit_local_bytes(1024)
            .limit_parameter_bytes(1024);
        random::run(&small.open()?, Check::Fused, 40, Budget::Programs(8))?;
        Ok(())
    }

    fn windows_of_huge_views_match() -> Outcome {
        Ok(array_conformance::huge::run(
            &ArrayDevice::opencl(0)?,
            0..6,
        )?)
    }

    register!(
        needs: [Opencl];
        windows_of_huge_views_match,
        random_programs_agree_with_the_cpu,
        random_programs_fit_a_small_device,
    );
}
