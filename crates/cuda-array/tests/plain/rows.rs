//! Reductions that share a kernel with the work around them.

use cuda_array::{Array, ArrayDevice, Keep, eval_all, explain_all};

use crate::programs::rows::{LARGE, SMALL, check};
use crate::{Outcome, Tally, counting, steps};

fn occurrences(array: &Array<f32>, text: &str) -> usize {
    array.explain().unwrap().to_string().matches(text).count()
}

#[test]
fn a_normalisation_along_any_axes_is_one_step_that_writes_only_its_result() -> Outcome {
    let x = counting(&[3, 4, 5]);
    for axes in [&[2][..], &[0], &[0, 2]] {
        let powers = (&x - x.max(Keep(axes))?).exp();
        let written_out = &powers / powers.sum(Keep(axes))?;
        let scaled = (&x - x.mean(Keep(axes))?) / (x.variance(Keep(axes), 0)? + 1e-5).sqrt();
        for result in [written_out, x.softmax(axes)?, scaled * counting(&[5]) + 1.0] {
            let tally = Tally::of(&result.explain()?);
            assert_eq!((tally.steps, tally.elements), (1, 60), "{axes:?}");
        }
    }
    Ok(())
}

#[test]
fn arithmetic_on_a_result_is_no_step_of_its_own() -> Outcome {
    let x = counting(&[4, 3]);
    let range = (x.max(0)? - x.min(0)?) * counting(&[3]);
    for result in [&range, &x.mean(1)?, &x.std(.., 1)?, &x.logsumexp(0)?] {
        assert_eq!(steps(result), 1);
    }
    assert_eq!(range.to_vec()?, [0.0, 9.0, 18.0]);
    Ok(())
}

#[test]
fn what_is_written_twice_is_computed_once() -> Outcome {
    let x = counting(&[4, 3]);
    let powers = || Ok::<_, cuda_array::Error>((&x - x.max(Keep(1))?).exp());
    let result = powers()? / powers()?.sum(Keep(1))?;
    assert_eq!(
        (occurrences(&result, "exp("), occurrences(&result, "max(")),
        (1, 1)
    );
    assert_eq!(
        occurrences(&(x.transpose().sin() + x.transpose().sin()), "sin("),
        1
    );
    // Equal scalars stay apart, so that other values give the same kernel.
    assert_eq!(
        occurrences(&((&x * 2.0).sin() + (&x * 2.0).sin()), "sin("),
        2
    );
    Ok(())
}

#[test]
fn a_step_of_conjugate_gradients_is_one_kernel() -> Outcome {
    let [x, r, p] = [(); 3].map(|()| counting(&[6]));
    let squares = (&r * &r).sum(..)?.eval()?;
    let q = &p * 2.0 - p.translate([1], 0.0)?;
    let alpha = &squares / (&p * &q).sum(..)?;
    let (x, r) = (x + &alpha * &p, r - &alpha * &q);
    let next = (&r * &r).sum(..)?;
    let p = &r + &next / &squares * p;
    assert_eq!(explain_all(&[&x, &r, &p, &next])?.step_count(), 1);
    eval_all(&[&x, &r, &p, &next])?;
    assert_eq!(x.to_vec()?[1], 1.0 + 55.0 / 70.0);
    Ok(())
}

#[test]
fn a_result_that_the_program_holds_is_kept_but_a_row_is_not() -> Outcome {
    let x = counting(&[2, 4]);
    let greatest = x.max(Keep(1))?;
    let lowered = &x - &greatest;
    let shares = (&lowered / lowered.sum(Keep(1))?).eval()?;
    assert!(greatest.is_evaluated() && !lowered.is_evaluated());
    assert_eq!(
        (greatest.to_vec()?, shares.to_vec()?[4]),
        (vec![3.0, 7.0], 0.5)
    );
    Ok(())
}

#[test]
fn a_result_that_is_read_along_another_axis_is_stored_first() -> Outcome {
    let x = counting(&[2, 2]);
    let crossed = &x - x.sum(1)?;
    assert_eq!(
        (steps(&crossed), crossed.to_vec()?),
        (2, vec![-1.0, -4.0, 1.0, -2.0])
    );
    Ok(())
}

#[test]
fn random_programs_of_rows_match_eager_ones() -> Outcome {
    check(&ArrayDevice::cpu(), &SMALL[..7], 0..350)?;
    check(&ArrayDevice::cpu(), LARGE, 0..12)
}
