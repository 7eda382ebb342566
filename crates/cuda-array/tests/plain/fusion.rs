//! What is fused, what is shared, and that neither shows in the results.

use cuda_array::{Array, ArrayDevice, Complex, Keep, Mode, Sampling, eval_all, explain_all, s};

use crate::{Outcome, counting, steps};

fn count_in_source<T>(array: &Array<T>, text: &str) -> usize {
    let explanation = array.explain().unwrap();
    explanation
        .kernels()
        .map(|source| source.matches(text).count())
        .sum()
}

#[test]
fn arithmetic_views_and_a_reduction_are_one_kernel() -> Outcome {
    let (a, b) = (counting(&[2, 3]), counting(&[3, 2]));
    let total = (a.transpose() * 2.0 + b.flip(0)?)
        .translate([1, 0], 100.0)?
        .sum(1)?;
    assert_eq!(steps(&total), 1);
    assert_eq!(total.to_vec()?, [200.0, 15.0, 15.0]);
    assert_eq!(steps(&total), 0);
    assert_eq!(total.explain()?.to_string(), "// nothing to compute\n");
    Ok(())
}

#[test]
fn explaining_computes_nothing_and_names_each_step() -> Outcome {
    let power = (counting(&[4, 8]) + 1.0).rfft(1)?.norm_sqr().sum(0)?;
    let text = power.explain()?.to_string();
    for expected in [
        "// step 1: kernel over [32], writes 32 f32",
        "// step 2: RealToComplex FFT of [8], batch 4, reads steps [1], writes 20 Complex<f32>",
        "// step 3: kernel over [5], reducing [4], reads steps [2], writes 5 f32",
    ] {
        assert!(text.contains(expected), "{text}");
    }
    assert!(!power.is_evaluated());
    Ok(())
}

#[test]
fn new_numbers_give_the_same_source() -> Outcome {
    let source = |n: usize| -> cuda_array::Result<Vec<String>> {
        let a = counting(&[5 + n % 7, 9]);
        let turned = a.affine(
            &[[0.5, n as f64, 0.0], [0.1, 1.0, 2.0]],
            a.shape(),
            Sampling::Linear,
            0.0,
        )?;
        let result = turned * n as f32 + a.translate([1 + n as isize % 3, 0], 1.0)? + 1.0;
        Ok(result.explain()?.kernels().map(str::to_owned).collect())
    };
    let first = source(0)?;
    assert_eq!(first.len(), 1);
    for n in 1..1000 {
        assert_eq!(source(n)?, first);
    }
    Ok(())
}

#[test]
fn a_shared_node_is_computed_once() -> Outcome {
    let shared = counting(&[8, 8]).sin();
    let in_one_place = &shared * &shared + shared.transpose().transpose();
    assert_eq!(
        (steps(&in_one_place), count_in_source(&in_one_place, "sin(")),
        (1, 1)
    );
    let in_two_places = &shared + shared.transpose();
    assert_eq!(
        (
            steps(&in_two_places),
            count_in_source(&in_two_places, "sin(")
        ),
        (2, 1)
    );
    let in_two_kernels = &shared - shared.mean(Keep(1))?;
    assert_eq!(count_in_source(&in_two_kernels, "sin("), 1);
    let broadcast = shared.broadcast([100, 8, 8])? + 1.0;
    assert_eq!(steps(&broadcast), 2);

    let _ = in_two_places.eval()?;
    assert!(shared.is_evaluated(), "what had to be stored is kept");
    Ok(())
}

#[test]
fn interleaved_samples_convert_in_one_kernel() -> Outcome {
    let iq = Array::<i16>::from_nested(&ArrayDevice::cpu(), &[[2, -4], [6, 8]])?;
    let scaled = iq.cast::<f32>() * 0.5;
    let samples = Array::from_parts(&scaled.slice(s![.., 0])?, scaled.slice(s![.., 1])?)?;
    let weighted = 2.0 * samples * counting(&[2]) + Complex::new(0.0, 1.0);
    assert_eq!(steps(&weighted), 1);
    assert_eq!(
        weighted.to_vec()?,
        [Complex::new(0.0, 1.0), Complex::new(6.0, 9.0)]
    );
    Ok(())
}

#[test]
fn several_results_share_one_pass() -> Outcome {
    let a = counting(&[2, 2]);
    let doubled = &a * 2.0;
    let (more, large) = (&doubled + 1.0, doubled.greater(3.0)?);
    assert_eq!(
        explain_all(&[&more, &doubled, &large, &more])?.step_count(),
        1
    );
    eval_all(&[&more, &doubled, &large, &more])?;
    assert!(more.is_evaluated() && doubled.is_evaluated() && large.is_evaluated());
    assert_eq!(more.to_vec()?, [1.0, 3.0, 5.0, 7.0]);
    assert_eq!(large.to_vec()?, [false, false, true, true]);

    let squares = &a * &a;
    let (least, most, place) = (squares.min(..)?, squares.max(..)?, squares.argmax(..)?);
    assert_eq!(explain_all(&[&least, &most, &place])?.step_count(), 1);
    eval_all(&[&least, &most, &place])?;
    assert_eq!((least.item()?, most.item()?, place.item()?), (0.0, 9.0, 3));
    Ok(())
}

#[test]
fn a_result_that_needs_all_of_another_waits_for_it() -> Outcome {
    let first = counting(&[4]) + 1.0;
    let (shifted, share) = (first.roll(0, 1)? + &first, &first / first.sum(..)?);
    eval_all(&[&first, &shifted, &share])?;
    assert_eq!(shifted.to_vec()?, [5.0, 3.0, 5.0, 7.0]);
    assert_eq!(share.to_vec()?, [0.1, 0.2, 0.3, 0.4]);
    Ok(())
}

#[test]
fn variance_stores_no_copy_of_its_input() -> Outcome {
    let variance = (counting(&[100]) + 1e6).variance(.., 1)?;
    assert!(!variance.explain()?.to_string().contains("writes 100 "));
    assert!((variance.item()? - 841.6667).abs() < 0.1);
    Ok(())
}

#[test]
fn a_view_shows_padding_where_an_earlier_view_cut() -> Outcome {
    let a = counting(&[6]);
    assert_eq!(
        a.slice(s![2..5])?.translate([1], -1.0)?.to_vec()?,
        [-1.0, 2.0, 3.0]
    );
    let there_and_back = a.translate([2], -1.0)?.translate([-2], -2.0)?;
    assert_eq!(steps(&there_and_back), 1);
    assert_eq!(there_and_back.to_vec()?, [0.0, 1.0, 2.0, 3.0, -2.0, -2.0]);
    Ok(())
}

#[test]
fn reshaping_and_undoing_a_view_copy_nothing() -> Outcome {
    let a = counting(&[2, 3, 4]);
    assert_eq!(steps(&a.reshape([6, 4])?), 0);
    assert_eq!(steps(&a.flip(..)?.transpose().flip(..)?.transpose()), 0);
    assert_eq!(steps(&a.sum(1)?.reshape([8])?), 1);
    assert_eq!(
        count_in_source(&a.transpose().reshape([24])?, "quotient"),
        0
    );
    assert_eq!(
        count_in_source(&a.transpose().reshape([2, 2, 3, 2])?.flip(1)?, "quotient"),
        0
    );
    let merged = a.transpose().reshape([6, 4])?.slice(s![1])?;
    assert_eq!(merged.to_vec()?, [8.0, 20.0, 1.0, 13.0]);
    Ok(())
}

#[test]
fn only_the_part_that_is_read_is_computed() -> Outcome {
    let huge = Array::<i64>::arange(&ArrayDevice::cpu(), 0, 1 << 40, 1)? * 3;
    let end = huge.slice(s![-2..])?;
    assert_eq!((&end + end.flip(0)?).to_vec()?, [(6 << 40) - 9; 2]);
    Ok(())
}

#[test]
fn products_and_samplers_read_views_in_place() -> Outcome {
    let a = counting(&[3, 4]);
    let product = a
        .slice(s![1.., 1..3])?
        .transpose()
        .matmul(&a.slice(s![..2, 2..])?)?;
    assert_eq!(steps(&product), 1);
    assert_eq!(product.to_vec()?, [64.0, 78.0, 72.0, 88.0]);
    let sampled =
        a.flip(1)?
            .transpose()
            .affine(&[[0.5, 0.0], [0.0, 1.0]], [3], Sampling::Linear, 0.0)?;
    assert_eq!(steps(&sampled), 1);
    assert_eq!(sampled.to_vec()?, [7.0, 6.5, 6.0]);
    Ok(())
}

#[test]
fn convolution_fuses_its_padding_and_crop_with_its_neighbours() -> Outcome {
    let (picture, filter) = (counting(&[600, 600]), counting(&[9, 9]));
    let result = (&picture * 2.0).fft_convolve(&filter, Mode::Same)? - &picture;
    // Two pads, three transforms, the product, and the crop.
    assert_eq!(steps(&result), 7);
    Ok(())
}

#[test]
fn threads_may_evaluate_one_graph_at_once() {
    let shared = (0..30).fold(counting(&[16]), |x, _| (&x + x.roll(0, 1).unwrap()) % 97.0);
    let mut expected: Vec<f32> = (0..16u8).map(f32::from).collect();
    for _ in 0..30 {
        expected = (0..16)
            .map(|i| (expected[i] + expected[(i + 15) % 16]) % 97.0)
            .collect();
    }
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!((&shared * 1.0).to_vec().unwrap(), expected));
        }
    });
}

#[test]
fn a_sum_of_broadcast_products_is_a_matrix_product_only_if_both_factors_are_reused() -> Outcome {
    let is_product = |sum: Array<f32>| sum.explain().unwrap().to_string().contains("product");
    let (a, b) = (counting(&[256, 64, 1]), counting(&[64, 256]));
    assert!(is_product((&a * &b).sum(1)?));
    assert!(!is_product((&a * &b).sum(0)?));
    assert!(!is_product((&a + &b).sum(1)?));
    assert!(!is_product((&a * &b).max(1)?));
    Ok(())
}

#[test]
fn forces_between_all_pairs_store_nothing() -> Outcome {
    let x = counting(&[256, 3]);
    let apart = x.insert_axis(0)? - x.insert_axis(1)?;
    let squares = apart.square().sum(Keep(-1))? + 0.01;
    assert_eq!(steps(&(apart / (&squares * squares.sqrt())).sum(1)?), 1);
    Ok(())
}
