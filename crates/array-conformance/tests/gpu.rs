//! The back ends that run on an NVIDIA GPU.

use std::error::Error;

use cuda_array::{ArrayDevice, OpenClDevice};

fn main() {
    // Most of the time goes to compiling kernels and computing references.
    test_support::main_with_gpu_threads(8)
}

/// The first OpenCL GPU. Without one the test is skipped, since the toolkit tier covers PoCL.
fn opencl_gpu() -> Result<ArrayDevice, Box<dyn Error>> {
    match OpenClDevice::all()?.iter().find(|device| device.is_gpu()) {
        Some(gpu) => Ok(gpu.open()?),
        None => Err(test_support::skip("OpenCL lists no GPU").unwrap_err()),
    }
}

/// The suite, and random programs for as many seconds as given: small, large, and step by step.
macro_rules! back_end {
    ($name:ident, $open:expr, needs: $needs:tt, seconds: $seconds:expr) => {
        mod $name {
            use array_conformance::random::{self, Budget, Check, LARGE_SEEDS};
            use test_support::{Outcome, register};

            array_conformance::conformance_suite!(needs: $needs, $open?);
            array_conformance::jobs_suite!(needs: $needs, $open?);
            array_conformance::loops_suite!(needs: $needs, $open?);
            array_conformance::jobs_suite!($needs, $open?; long_scans_match_and_repeat);
            array_conformance::transforms_suite!(
                $needs, $open?;
                each_kind_of_transform_is_accurate,
                transforms_of_many_lengths_are_accurate,
                transforms_fuse_with_their_neighbours,
                longer_chains_of_transforms_match,
                a_spectrum_that_is_needed_again_is_kept,
                repeated_chains_take_their_own_numbers,
                planes_of_long_rows_match,
                cosine_and_sine_transforms_match,
                short_time_transforms_match
            );

            fn run(check: Check, first_seed: u64, seconds: u64) -> Outcome {
                random::run(&$open?, check, first_seed, Budget::Seconds(seconds))?;
                Ok(())
            }

            fn random_programs_agree_with_the_cpu() -> Outcome {
                run(Check::Fused, 0, $seconds[0])
            }

            fn large_random_programs_agree_with_the_cpu() -> Outcome {
                run(Check::Fused, LARGE_SEEDS, $seconds[1])
            }

            fn fusing_random_programs_changes_nothing() -> Outcome {
                run(Check::FusedAndStepwise, 1 << 20, $seconds[2])
            }

            fn generated_kernels_of_random_programs_agree_with_the_cpu() -> Outcome {
                run(Check::GeneratedKernels, 0, 1)?;
                run(Check::GeneratedKernels, LARGE_SEEDS, 1)
            }

            fn windows_of_huge_views_match() -> Outcome {
                Ok(array_conformance::huge::run(&$open?, 0..16 * $seconds[0])?)
            }

            register!(needs: $needs; generated_kernels_of_random_programs_agree_with_the_cpu);
            // Under compute-sanitizer, planning an FFT deadlocks with another thread's module load.
            register!(
                needs: $needs, heavy;
                random_programs_agree_with_the_cpu,
                large_random_programs_agree_with_the_cpu,
            );
            register!(needs: $needs, heavy; fusing_random_programs_changes_nothing, windows_of_huge_views_match);
        }
    };
}

back_end!(cuda, cuda_array::ArrayDevice::cuda(0), needs: [Gpu, Nvrtc, Cufft, Cublas], seconds: [4, 4, 2]);
back_end!(opencl, crate::opencl_gpu(), needs: [Gpu, Opencl], seconds: [2, 2, 1]);

/// A device that no other test reads from.
fn own_stream() -> Result<ArrayDevice, Box<dyn Error>> {
    let shared = ArrayDevice::cuda(0)?;
    let context = shared.stream().ok_or("no stream")?.context();
    Ok(ArrayDevice::from_stream(&context.new_stream()?)?)
}

array_conformance::jobs_suite!([Gpu, Nvrtc], own_stream()?; a_stray_index_fails_one_read);

fn jobs_work_beyond_32_bits() -> test_support::Outcome {
    let device = own_stream()?;
    let probe = cuda_array::Array::<u8>::zeros(&device, [32 << 30])?.compute();
    if probe.is_err_and(|error| error.kind() == cuda_array::ErrorKind::OutOfMemory) {
        return test_support::skip("the device lacks 32 GiB of free memory");
    }
    Ok(array_conformance::jobs::jobs_work_beyond_32_bits(&device)?)
}

test_support::register!(needs: [Gpu, Nvrtc], heavy; jobs_work_beyond_32_bits);
