//! What a traced loop refuses, and what it plans. Its results are compared in `array-conformance`.

use std::cell::{Cell, RefCell};

use cuda_array::{Array, ArrayDevice, ErrorKind, Loop, s};

use crate::{Outcome, counting, refused};

const NO_ELEMENTS: &str = "comes from a loop's state or step number has no elements";

#[test]
fn a_step_cannot_read_what_depends_on_the_state() {
    let a = counting(&[4]);
    let item = Loop::new(a.clone(), |x, _| Ok(&x / x.sum(..)?.item()?));
    refused(item, NO_ELEMENTS);
    let number = Loop::new(a.clone(), |x, step| Ok(x + step.item()? as f32));
    refused(number, NO_ELEMENTS);
    let mask = Loop::new(a.clone(), |x, _| x.compress(&x.less(9.0)?));
    refused(mask, NO_ELEMENTS);
    let reshaped = Loop::new(a.clone(), |x, _| x.reshape([2, 2])?.to_vec().map(|_| x));
    refused(reshaped, NO_ELEMENTS);
    let condition = Loop::new(a, |x, _| Ok(x)).unwrap();
    let condition = condition.until(|x, _| x.min(..)?.less(x.max(..)?.item()?));
    refused(condition, NO_ELEMENTS);
}

#[test]
fn a_step_may_read_constants_and_is_called_once() -> Outcome {
    let (a, calls) = (counting(&[4]), Cell::new(0));
    let mut traced = Loop::new(a.clone(), |x, _| {
        calls.set(calls.get() + 1);
        Ok(x + a.sum(..)?.item()?)
    })?;
    assert_eq!(traced.run(100)?.to_vec()?, [600.0, 601.0, 602.0, 603.0]);
    assert_eq!((calls.get(), a.to_vec()?[3]), (1, 3.0));
    Ok(())
}

#[test]
fn the_state_keeps_its_shapes() -> Outcome {
    let (a, b) = (counting(&[4]), counting(&[]));
    refused(
        Loop::new((a.clone(), b.clone()), |(x, y), _| Ok((x.clone(), x + y))),
        "returns shape [4] for array 1, counting from 0, but the loop carries shape []",
    );
    let longer = Loop::new(vec![a.clone()], |all, _| Ok([&all[..], &all].concat()));
    refused(longer, "returns 2 arrays, but the loop carries 1");
    let nothing = Loop::new(Vec::<Array<f32>>::new(), |all, _| Ok(all));
    refused(nothing, "holds no array");

    let mut traced = Loop::new(a, |x, _| Ok(x + 1.0))?;
    refused(traced.restart(b), "the new state has shape []");
    assert_eq!(traced.run(1)?.to_vec()?, [1.0, 2.0, 3.0, 4.0]);
    refused(traced.run_to_end(5), "has no end");
    refused(traced.until(|x, _| x.less(0.0)), "has shape [4], not one");
    Ok(())
}

#[test]
fn arrays_of_one_step_stay_out_of_other_loops() -> Outcome {
    let (a, leaked) = (counting(&[4]), RefCell::new(None));
    let nested = Loop::new(a.clone(), |x, _| {
        leaked.replace(Some(&x * 2.0));
        Loop::new(x, |y, _| Ok(y * 2.0))?.run(3).cloned()
    });
    refused(nested, "write an inner loop with `for`");
    let leaked = leaked.take().unwrap();
    refused(Loop::new(a, |x, _| Ok(x + &leaked)), "another loop");
    refused(leaked.eval()?.to_vec(), NO_ELEMENTS);
    Ok(())
}

#[test]
fn a_loop_that_reaches_its_limit_can_go_on() -> Outcome {
    let mut traced = Loop::new(counting(&[]), |x, _| Ok(x + 1.0))?.until(|x, _| x.equal(30.0))?;
    let error = traced.run_to_end(20).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoConvergence);
    assert!(error.to_string().contains("after 20 steps"), "{error}");
    assert_eq!(traced.state().item()?, 20.0);
    assert_eq!(traced.run_to_end(usize::MAX)?.item()?, 30.0);

    traced.set_state(counting(&[]))?;
    let mut traced = traced.until(|_, number| number.equal(35))?;
    assert_eq!(traced.run_to_end(5)?.item()?, 5.0);
    Ok(())
}

#[test]
fn a_failed_run_loses_nothing() -> Outcome {
    let mut traced = Loop::new(counting(&[4]), |mut x, number| {
        x.put(0, number, -1.0)?;
        Ok(x)
    })?;
    traced.run(2)?;
    refused(traced.run(9), "index 4");
    assert_eq!(traced.steps(), 2);
    assert_eq!(traced.run(1)?.to_vec()?, [-1.0, -1.0, -1.0, 3.0]);
    Ok(())
}

#[test]
fn costly_constants_are_computed_once() -> Outcome {
    let (a, huge) = (counting(&[4]), [1 << 40, 4]);
    let (wave, twice) = (a.sin(), &a * 2.0);
    let noise = Array::<f32>::uniform(&ArrayDevice::cpu(), huge, 1)?;
    let traced = Loop::new(a, |x, _| Ok(x * &wave + &twice + noise.slice(s![5])?))?;
    assert!(wave.is_evaluated() && !twice.is_evaluated());
    let plan = traced.explain()?.to_string();
    assert!(!plan.contains("sin") && !plan.contains("uniform"), "{plan}");
    Ok(())
}

#[test]
fn a_state_without_elements_takes_steps_too() -> Outcome {
    let mut traced = Loop::new(counting(&[0, 2]), |x, _| Ok(x + 1.0))?;
    assert_eq!(traced.run(7)?.shape(), [0, 2]);
    let mut traced = traced.until(|_, number| number.equal(9))?;
    traced.run_to_end(5)?;
    assert_eq!(traced.steps(), 9);
    Ok(())
}

#[test]
fn a_loop_moves_between_threads() {
    fn assert_shared<T: Send + Sync>() {}
    assert_shared::<Loop<(Array<f32>, cuda_array::Random)>>();
}
