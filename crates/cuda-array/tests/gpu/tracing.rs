//! Traced loops as graphs. `array-conformance` compares more of their results.

use cuda_array::{Array, ArrayDevice, Loop, LoopState, Result, s};
use test_support::{Outcome, register};

fn is_in_graph<S: LoopState + std::fmt::Debug>(traced: &Loop<S>) -> bool {
    format!("{traced:?}").contains("in_graph: true")
}

fn libraries_and_updates_run_in_the_graph() -> Outcome {
    let device = ArrayDevice::cuda(0)?;
    let shift = Array::<f32>::eye(&device, 6)?.roll(0, 1)?;
    let step = |mut x: Array<f32>, _: &Array<i64>| {
        x.assign(s![.., 0], x.slice(s![.., 1])?)?;
        Ok((shift.matmul(&x)?.sort(1)? + 1.0)
            .rfft(1)?
            .irfft(1)?
            .round())
    };
    let start = Array::zeros(&device, [6, 22])?;
    let mut counted = Loop::new(start.clone(), step)?;
    assert_eq!(counted.run(101)?.to_vec()?, [101.0; 132]);
    assert!(is_in_graph(&counted));

    let mut ending = Loop::new(start, step)?.until(|x, _| x.min(..)?.greater(40.5))?;
    assert_eq!(ending.run_to_end(99)?.to_vec()?, [41.0; 132]);
    assert!(is_in_graph(&ending) || cuda_driver::driver_version()? < (12, 3));
    Ok(())
}

/// Its launches are long enough to take turns in going backward.
fn a_large_loop_matches_the_plain_one() -> Outcome {
    let step = |x: Array<u64>| -> Result<_> {
        let around = x.translate([1, 0], 0)? + x.translate([0, -1], 0)? * 3 + x.roll(0, -1)?;
        Ok(&around + (around.sum(..)? >> 7) + around.max(0)?)
    };
    let mut plain = Array::uniform(&ArrayDevice::cuda(0)?, [1031, 1100], 1)?;
    let mut traced = Loop::new(plain.clone(), |x, _| step(x))?;
    for _ in 0..21 {
        plain = step(plain)?.eval()?;
    }
    assert!(traced.run(21)?.equal(plain)?.all(..)?.item()? && is_in_graph(&traced));
    Ok(())
}

fn a_stray_index_in_a_graph_fails_one_read() -> Outcome {
    let stream = cuda_driver::Context::new(0)?.new_stream()?;
    let device = ArrayDevice::from_stream(&stream)?;
    let (table, zero) = (Array::arange(&device, 0, 50, 1)?, Array::scalar(&device, 0));
    let mut traced = Loop::new(zero.clone(), |sum, n| Ok(sum + table.take(0, n)?))?;
    assert_eq!(traced.run(50)?.item()?, 1225);
    traced.restart(zero.clone())?;
    let error = traced.run(90)?.item().unwrap_err();
    assert!(error.to_string().contains("index 50"), "{error}");
    traced.restart(zero)?;
    assert!(traced.run(50)?.item()? == 1225 && is_in_graph(&traced));
    Ok(())
}

#[cfg(feature = "linalg")]
fn a_step_that_needs_the_host_is_launched_from_there() -> Outcome {
    let device = ArrayDevice::cuda(0)?;
    for order in [3, 200] {
        let half = Array::<f64>::eye(&device, order)? * 0.5;
        let mut traced = Loop::new(Array::ones(&device, [order])?, |x, _| half.solve(&x))?;
        assert_eq!(traced.run(40)?.to_vec()?, vec![2f64.powi(40); order]);
        assert!(!is_in_graph(&traced));
    }
    Ok(())
}

register!(needs: [Gpu, Nvrtc]; a_large_loop_matches_the_plain_one, a_stray_index_in_a_graph_fails_one_read);
// The sanitizer of CUDA 13.0 faults in any while node that holds an if node.
register!(needs: [Gpu, Nvrtc, Cufft, Cublas], heavy; libraries_and_updates_run_in_the_graph);
#[cfg(feature = "linalg")]
register!(needs: [Gpu, Nvrtc, Cusolver]; a_step_that_needs_the_host_is_launched_from_there);
