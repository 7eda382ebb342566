//! The array examples on CUDA.

#[path = "../support/array_examples.rs"]
mod array_examples;

use test_support::Outcome;

use self::array_examples::{checks_itself, sharpen_matches_direct_sums};

fn heat_matches_the_exact_solution() -> Outcome {
    checks_itself("heat", "cuda")
}

fn align_finds_the_shift() -> Outcome {
    checks_itself("align", "cuda")
}

fn sharpen_is_right_on_cuda() -> Outcome {
    sharpen_matches_direct_sums("cuda")
}

test_support::register!(needs: [Gpu, Nvrtc, Cufft]; heat_matches_the_exact_solution, align_finds_the_shift, sharpen_is_right_on_cuda);

fn clusters_finds_the_centres() -> Outcome {
    checks_itself("clusters", "cuda")
}

test_support::register!(needs: [Gpu, Nvrtc]; clusters_finds_the_centres);

fn sharpen_is_right_on_opencl() -> Outcome {
    sharpen_matches_direct_sums("opencl")
}

test_support::register!(needs: [Gpu, Opencl], heavy; sharpen_is_right_on_opencl);

fn kmeans_finds_the_clouds() -> Outcome {
    array_examples::kmeans_finds_the_clouds("cuda")
}

test_support::register!(needs: [Gpu, Nvrtc]; kmeans_finds_the_clouds);

fn sharded_poisson_matches_the_exact_solution() -> Outcome {
    array_examples::sharded_poisson_checks_itself("cuda", "2")
}

test_support::register!(needs: [Gpu, Nvrtc, Cufft], heavy; sharded_poisson_matches_the_exact_solution);
