//! Refusals, and ranks that disagree, fail or panic.

use std::panic;
use std::sync::Mutex;

use cuda_sharded::cuda_array::{Array, ArrayDevice, Boundary};
use cuda_sharded::{ErrorKind, Ranks, Result, Sharded};

use crate::on;

#[test]
fn bad_arguments_are_refused_with_their_cause() -> Result<()> {
    let ranks = &Ranks::single(&ArrayDevice::cpu());
    let zeros = |shape: &[usize], axis| Sharded::<f64>::zeros(ranks, shape, axis);
    let (a, foreign) = (
        zeros(&[4, 4], 0)?,
        Sharded::zeros(&Ranks::single(ranks.device()), [4, 4], 0)?,
    );
    let add = |a: &Array<f64>, b: &Array<f64>| a.try_add(b);
    for (error, cause) in [
        (zeros(&[4], 1).err(), "no axis 1 in shape [4]"),
        (
            zeros(&[8, 1], 0)?.fft([0]).err(),
            "needs the whole array on one rank",
        ),
        (
            zeros(&[1 << 21, 1], 0)?.reshard(1).err(),
            "one rank would get the whole",
        ),
        (a.zip_shards(a.reshard(1)?, add).err(), "do not line up"),
        (a.zip_shards(&foreign, add).err(), "different sets of ranks"),
        (a.matmul(&foreign).err(), "different sets of ranks"),
        (
            zeros(&[1, 4], 0)?.zip_shards(a.local(), add).err(),
            "does not broadcast",
        ),
        (
            a.map_shards(|a| a.sum(0)).err(),
            "has shape [4, 4], not [4]",
        ),
        (
            a.with_halo(1, Boundary::Wrap, |a| a.sum(0)).err(),
            "turned shape [6, 4] into [4]",
        ),
        (
            a.with_halo(usize::MAX, Boundary::Wrap, Array::eval).err(),
            "too wide",
        ),
        (
            zeros(&[64, 1 << 20], 0)?
                .gaussian_filter(8.0, Boundary::Zero)
                .err(),
            "needs the whole of [64, 1048576]",
        ),
        (
            a.gaussian_filter(f64::NAN, Boundary::Zero).err(),
            "sigma must be",
        ),
        (a.slice_axis(0, 2..5).err(), "no positions 2..5"),
        (a.sum_over([0, 1]).err(), "use `sum`"),
        (a.rfft([1, 1]).err(), "twice"),
        (a.translate([1], 0.0).err(), "one number for each axis"),
        (a.matmul(&zeros(&[3, 4], 0)?).err(), "[4, 4] and [3, 4]"),
        (a.gather(1).err(), "no rank 1 of 1"),
        (
            Sharded::<f64>::scatter(ranks, [4], 0, None, 0).err(),
            "must give an array",
        ),
        (on(0, &|_| Ok(())).err(), "not 0"),
    ] {
        let error = error.expect(cause);
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    }
    Ok(())
}

#[test]
fn ranks_that_disagree_all_get_an_error() {
    let errors = on(3, &|ranks| {
        let a = Sharded::<f64>::zeros(ranks, [6, 6], 0)?;
        Ok(if ranks.rank() == 2 { a.max() } else { a.sum() }.unwrap_err())
    });
    for error in errors.unwrap().iter().map(ToString::to_string) {
        assert!(
            error.contains("sum of [6, 6]") && error.contains("max of [6, 6]"),
            "{error}"
        );
    }
}

#[test]
fn the_error_of_the_rank_that_failed_first_is_returned() {
    let outcome = on(3, &|ranks| {
        Sharded::<f64>::zeros(ranks, [6], ranks.rank() / 2)?
            .sum()
            .map(drop)
    });
    assert!(outcome.unwrap_err().to_string().contains("no axis 1"));
}

#[test]
fn a_rank_that_panics_in_mid_run_fails_the_others() {
    let seen = Mutex::new(Vec::new());
    let work = |ranks: &Ranks| {
        let a = Sharded::<f64>::zeros(ranks, [6], 0)?.roll(0, 1)?;
        assert_ne!(ranks.rank(), 1, "on purpose");
        let error = a.roll(0, 1).unwrap_err().to_string();
        seen.lock()
            .unwrap()
            .push(error.starts_with("rank 1 has failed or left"));
        Ok(())
    };
    assert!(panic::catch_unwind(|| on(3, &work)).is_err());
    assert_eq!(*seen.lock().unwrap(), [true, true]);
}

#[test]
fn a_rank_with_an_empty_shard_refuses_what_the_others_do() -> Result<()> {
    let outcomes = on(4, &|ranks| {
        let empty = Sharded::<f32>::zeros(ranks, [3, 0], 0)?;
        let refusals = [empty.max().is_err(), empty.min_over([1]).is_err()];
        Ok((refusals, Sharded::full(ranks, [5], 0, 2u8)?.sum()?.item()?))
    })?;
    assert_eq!(outcomes, [([true; 2], 10); 4]);
    Ok(())
}
