//! Cuts, checkpoints and parts on a GPU.

use std::collections::BTreeSet;

use cuda_array::{Array, ArrayDevice, s};
use cuda_driver::Context;
use test_support::{Outcome, register};

use crate::programs;

fn long_expressions_match_the_cpu() -> Outcome {
    Ok(programs::long_expressions(&ArrayDevice::cuda(0)?, 0..2)?)
}

fn loops_without_eval_match_the_cpu() -> Outcome {
    Ok(programs::loops_without_eval(&ArrayDevice::cuda(0)?, 0..2)?)
}

fn programs_of_rows_match_the_cpu() -> Outcome {
    let device = ArrayDevice::cuda(0)?;
    programs::rows::check(&device, programs::rows::SMALL, 0..16)?;
    Ok(programs::rows::check(
        &device,
        programs::rows::LARGE,
        0..26,
    )?)
}

fn stencils_match_the_cpu() -> Outcome {
    Ok(crate::stencils::check(&ArrayDevice::cuda(0)?, 0..28)?)
}

fn a_median_network_takes_few_kernels() -> Outcome {
    Ok(programs::median_networks(&ArrayDevice::cuda(0)?)?)
}

fn a_recurrence_of_two_values_takes_full_kernels() -> Outcome {
    let iterate = |device: &ArrayDevice| -> cuda_array::Result<_> {
        let c = Array::from_slice(device, [3], &[-0.4f32, -0.1, 0.2])?;
        let (mut a, mut b) = (c.clone(), c.clone());
        for _ in 0..100 {
            (a, b) = (&a * &a - &b * &b + &c, 2.0 * &a * &b + &c);
        }
        Ok((a.explain()?.step_count(), a.to_vec()?))
    };
    let (_, expected) = iterate(&ArrayDevice::cpu())?;
    assert_eq!(iterate(&ArrayDevice::cuda(0)?)?, (4, expected));
    Ok(())
}

fn a_loop_without_eval_compiles_four_kernels() -> Outcome {
    let mut a = Array::from_slice(&ArrayDevice::cuda(0)?, [64], &[0f32; 64])?;
    let (mut element, mut sources) = (0f32, BTreeSet::new());
    for _ in 0..100 {
        (a, element) = (a * 0.5 + 1.0, element * 0.5 + 1.0);
        let largest = a.max(..)?;
        sources.extend(largest.explain()?.kernels().map(str::to_owned));
        assert_eq!(largest.item()?, element);
    }
    assert!(sources.len() <= 4, "{} sources", sources.len());
    Ok(())
}

fn slices_of_huge_results_compute_only_their_rows() -> Outcome {
    let read = |device: &ArrayDevice| -> cuda_array::Result<Vec<f64>> {
        let huge = (Array::<f64>::uniform(device, [1 << 40, 4], 1)? * 9.0).floor();
        let square = huge.slice(s![..4])?;
        let results = [huge.sum(1)?, huge.fft(1)?.real(), huge.matmul(&square)?];
        let mut read = Vec::new();
        for result in results {
            read.extend(result.slice(s![..2])?.round().to_vec()?);
            read.extend(result.slice(s![..;-(1 << 38)])?.round().to_vec()?);
        }
        Ok(read)
    };
    assert_eq!(read(&ArrayDevice::cuda(0)?)?, read(&ArrayDevice::cpu())?);
    Ok(())
}

fn a_loop_of_eval_into_keeps_its_state_unless_it_is_captured() -> Outcome {
    let (device, stream) = (ArrayDevice::cuda(0)?, Context::new(0)?.new_stream()?);
    let mut buffer = stream.upload(&[0i32; 4])?;
    let mut states = vec![Array::from_slice(&device, [4], &[0, 1, 2, 3])?];
    let step = |states: &mut Vec<Array<i32>>| states.push(&states[states.len() - 1] + 1);
    let stored = |states: &[Array<i32>]| states[1..].iter().filter(|a| a.is_evaluated()).count();
    for _ in 0..8 {
        step(&mut states);
        states[states.len() - 1].eval_into(&stream, &mut buffer)?;
    }

    // The next step outside a capture would store a state.
    step(&mut states);
    let graph = stream.capture(|stream| states[9].eval_into(stream, &mut buffer))?;
    assert_eq!(stored(&states), 0);
    graph.launch(&stream)?;
    assert_eq!(stream.download(&buffer)?, [9, 10, 11, 12]);

    step(&mut states);
    states[10].eval_into(&stream, &mut buffer)?;
    assert_eq!(stream.download(&buffer)?, [10, 11, 12, 13]);
    assert!(stored(&states) == 1 && !states[10].is_evaluated());
    assert_eq!(states[8].to_vec()?, [8, 9, 10, 11]);
    Ok(())
}

register!(needs: [Gpu, Nvrtc, Cufft, Cublas];
    long_expressions_match_the_cpu,
    loops_without_eval_match_the_cpu,
    programs_of_rows_match_the_cpu,
    stencils_match_the_cpu,
    a_median_network_takes_few_kernels,
    a_recurrence_of_two_values_takes_full_kernels,
    a_loop_without_eval_compiles_four_kernels,
    slices_of_huge_results_compute_only_their_rows,
    a_loop_of_eval_into_keeps_its_state_unless_it_is_captured,
);
