//! Expressions that come again, and so take an earlier one's plan.

use cuda_array::{Array, ArrayDevice, eval_all};

use crate::{Outcome, counting};

#[test]
fn a_plan_that_is_reused_takes_the_new_buffers_constants_and_seeds() -> Outcome {
    for round in 0..12u8 {
        // The two constants start out equal, and so do the two buffers.
        let (factor, term) = (f32::from(round / 4), f32::from(round / 3));
        let a = (counting(&[2, 3]) * term).eval()?;
        let b = if round < 4 {
            a.clone()
        } else {
            counting(&[2, 3])
        };
        let noise = || Array::<u8>::uniform(&ArrayDevice::cpu(), [6], round.into());
        let sum = a.flatten().flip(0)? * factor + b.flatten() + term + noise()?.cast::<f32>();

        let (a, b, noise) = (a.to_vec()?, b.to_vec()?, noise()?.cast::<f32>());
        let terms = (0..6).zip(noise.to_vec()?);
        let expected = terms.map(|(at, noise)| a[5 - at] * factor + b[at] + term + noise);
        assert_eq!(sum.to_vec()?, Vec::from_iter(expected), "{round}");
    }
    Ok(())
}

#[test]
fn views_and_routines_that_differ_have_plans_of_their_own() -> Outcome {
    let a = counting(&[4]) + 1.0;
    for _ in 0..4 {
        for (shift, padding, sums, products) in [
            (1, 1.0, [1.0, 2.0, 4.0, 7.0], [1.0, 1.0, 2.0, 6.0]),
            (1, 2.0, [2.0, 3.0, 5.0, 8.0], [2.0, 2.0, 4.0, 12.0]),
            (2, 2.0, [2.0, 4.0, 5.0, 7.0], [2.0, 4.0, 4.0, 8.0]),
        ] {
            let moved = || a.translate([shift], padding);
            assert_eq!(moved()?.cumulative_sum(0)?.to_vec()?, sums);
            assert_eq!(moved()?.cumulative_product(0)?.to_vec()?, products);
        }
    }
    Ok(())
}

#[test]
fn a_plan_that_is_reused_keeps_what_the_first_did() -> Outcome {
    for _ in 0..4 {
        let stored = counting(&[3, 3]).exp();
        let (fused, total) = (stored.transpose() * 2.0, stored.sum(..)?);
        let sum = &fused + &stored;
        eval_all(&[&sum, &total])?;
        assert!(stored.is_evaluated() && total.is_evaluated() && !fused.is_evaluated());
    }
    Ok(())
}
