//! `.npy` files, against those of the single array.

use std::fs;

use cuda_sharded::cuda_array::{Array, ArrayDevice};
use cuda_sharded::{Ranks, Sharded};
use test_support::Outcome;

use crate::compare::{close, same};
use crate::on;

#[test]
fn files_pass_between_sharded_and_single_arrays() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (theirs, ours) = (folder.path().join("a.npy"), folder.path().join("b.npy"));
    for (shape, axis, size) in [
        (&[5, 2, 3][..], 0, 2),
        (&[5, 2, 3], 1, 4),
        (&[5, 2, 3], 2, 3),
        (&[7], 0, 1),
        (&[2, 0], 0, 2),
    ] {
        let whole = Array::<f64>::uniform(&ArrayDevice::cpu(), shape, 1)?;
        whole.save_npy(&theirs)?;
        on(size, &|ranks| {
            let loaded = Sharded::load_npy(ranks, &theirs, axis)?;
            same(&loaded, &whole);
            loaded.save_npy(&ours)
        })?;
        close(&Array::load_npy(whole.device(), &ours)?, &whole, "saved");
    }
    assert_eq!(fs::read_dir(folder.path())?.count(), 2);
    Ok(())
}

#[test]
fn a_wrong_or_short_file_is_refused() -> Outcome {
    let (folder, ranks) = (tempfile::tempdir()?, Ranks::single(&ArrayDevice::cpu()));
    let path = folder.path().join("a.npy");
    Array::<f64>::zeros(ranks.device(), [4])?.save_npy(&path)?;
    let good = fs::read(&path)?;
    let mut other_type = good.clone();
    other_type[good.iter().position(|&byte| byte == b'<').unwrap() + 1] = b'i';
    for (bytes, cause) in [
        (&other_type[..], "<i8"),
        (&good[..good.len() - 1], "needs"),
        (&[0; 64], "not a .npy"),
    ] {
        fs::write(&path, bytes)?;
        let error = Sharded::<f64>::load_npy(&ranks, &path, 0).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    Ok(())
}

#[test]
fn a_save_that_fails_on_one_rank_fails_on_all_and_keeps_the_old_file() -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = |rank| folder.path().join(["a.npy", "absent/a.npy"][rank]);
    fs::write(path(0), "old")?;
    let failed = on(2, &|ranks| {
        Ok(Sharded::<f64>::zeros(ranks, [4], 0)?
            .save_npy(path(ranks.rank()))
            .is_err())
    })?;
    assert_eq!(failed, [true, true]);
    assert_eq!(fs::read(path(0))?, b"old");
    assert_eq!(fs::read_dir(folder.path())?.count(), 1);
    Ok(())
}
