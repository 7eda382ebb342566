//! The examples that need no GPU.

#[path = "../support/array_examples.rs"]
mod array_examples;
mod sharpen;
mod sparse_solve;

use test_support::Outcome;

use crate::array_examples::checks_itself;

#[test]
fn heat_matches_the_exact_solution() -> Outcome {
    checks_itself("heat", "cpu")
}

#[test]
fn clusters_finds_the_centres() -> Outcome {
    checks_itself("clusters", "cpu")
}

#[test]
fn align_finds_the_shift() -> Outcome {
    checks_itself("align", "cpu")
}

#[test]
fn kmeans_finds_the_clouds() -> Outcome {
    array_examples::kmeans_finds_the_clouds("cpu")
}

#[test]
fn sharded_poisson_matches_the_exact_solution_on_any_number_of_ranks() -> Outcome {
    array_examples::sharded_poisson_checks_itself("cpu", "1")?;
    array_examples::sharded_poisson_checks_itself("cpu", "3")
}
