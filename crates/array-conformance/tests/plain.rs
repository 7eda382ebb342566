//! The CPU back end.

use array_conformance::random::{self, Budget, Check};
use array_conformance::{conformance_suite, jobs_suite, loops_suite};
use cuda_array::ArrayDevice;
use test_support::{Outcome, register};

fn main() {
    test_support::main()
}

conformance_suite!(needs: [], ArrayDevice::cpu());
jobs_suite!(needs: [], ArrayDevice::cpu());
loops_suite!(needs: [], ArrayDevice::cpu());
jobs_suite!([], ArrayDevice::cpu(); a_stray_index_fails_one_read);
array_conformance::transforms_suite!(
    [], ArrayDevice::cpu();
    each_kind_of_transform_is_accurate,
    a_spectrum_that_is_needed_again_is_kept,
    cosine_and_sine_transforms_match,
    short_time_transforms_match
);

fn random_programs_match_the_reference() -> Outcome {
    let coverage = random::run(&ArrayDevice::cpu(), Check::Fused, 0, Budget::Programs(1000))?;
    assert_eq!(coverage.missing(), [""; 0]);
    assert!(
        coverage.decided_share() > 0.97,
        "{}",
        coverage.decided_share()
    );
    Ok(())
}

fn windows_of_huge_views_match() -> Outcome {
    Ok(array_conformance::huge::run(&ArrayDevice::cpu(), 0..600)?)
}

register!(needs: []; random_programs_match_the_reference, windows_of_huge_views_match);
