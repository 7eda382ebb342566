//! `.npy` files, against those of the single array.

use std::fs;

use cuda_sharded::Sharded;
use cuda_sharded::cuda_array::{Array, ArrayDevice, NpyReader, NpyWriter};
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

/// A file of shape `(3, 2, 4)`, whose elements in its own order are 0, 1, 2 and so on.
fn counting(version: u8, descr: &str, is_fortran: &str) -> Vec<u8> {
    let text =
        format!("{{'shape': (3L, 2, 4), 'fortran_order': {is_fortran}, 'descr': '{descr}'}}");
    let len = (text.len() as u32).to_le_bytes();
    let len = &len[..if version == 1 { 2 } else { 4 }];
    let elements = (0..24u16).flat_map(|n| match descr {
        ">u2" => n.to_be_bytes(),
        _ => n.to_le_bytes(),
    });
    let start = [b"\x93NUMPY", &[version, 0][..], len, text.as_bytes()].concat();
    start.into_iter().chain(elements).collect()
}

#[test]
fn each_order_and_version_loads_along_each_axis() -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a.npy");
    let numbers = Array::<u16>::arange(&ArrayDevice::cpu(), 0, 24, 1)?;
    let by_rows = numbers.reshape([3, 2, 4])?;
    let by_columns = numbers.reshape([4, 2, 3])?.permute([2, 1, 0])?;
    for (bytes, whole) in [
        (counting(1, ">u2", "False"), &by_rows),
        (counting(2, "<u2", "True"), &by_columns),
        (counting(3, ">u2", "True"), &by_columns),
    ] {
        fs::write(&path, bytes)?;
        for axis in 0..3 {
            on(3, &|ranks| {
                Sharded::load_npy(ranks, &path, axis).map(|it| same(&it, whole))
            })?;
        }
    }
    Ok(())
}

#[test]
fn truth_values_and_long_rows_are_saved_and_loaded() -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a.npy");
    let whole = Array::<f32>::uniform(&ArrayDevice::cpu(), [3, 5000], 1)?.less(0.5)?;
    on(2, &|ranks| {
        Sharded::from_whole(ranks, &whole, 1)?.save_npy(&path)?;
        Sharded::load_npy(ranks, &path, 1).map(|it| same(&it, &whole))
    })?;
    close(&Array::load_npy(whole.device(), &path)?, &whole, "saved");
    Ok(())
}

#[test]
fn a_wrong_or_short_file_is_refused_on_every_rank() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (path, good) = (folder.path().join("a.npy"), counting(1, "<u2", "False"));
    for (bytes, axis, cause) in [
        (&counting(1, "<i2", "False")[..], 0, "it holds i16, not u16"),
        (&good[..good.len() - 1], 0, "ends too soon"),
        (&good[..20], 0, "ends too soon"),
        (&[0; 64], 0, "does not start as a .npy"),
        (&good, 3, "no axis 3"),
    ] {
        fs::write(&path, bytes)?;
        for error in on(2, &|ranks| {
            Ok(Sharded::<u16>::load_npy(ranks, &path, axis).unwrap_err())
        })? {
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
    Ok(())
}

#[test]
fn a_save_that_fails_on_one_rank_fails_on_all_and_keeps_the_old_file() -> Outcome {
    let folder = tempfile::tempdir()?;
    let [path, other] = ["a.npy", "b.npy"].map(|name| folder.path().join(name));
    fs::write(&path, "old")?;
    let errors = on(2, &|ranks| {
        let (device, zeros) = (ranks.device(), Sharded::<f64>::zeros(ranks, [4], 0)?);
        // The index of rank 1 is out of range, which shows when its shard is computed.
        let indices = Array::full(device, [2], 9 * ranks.rank() as i64)?;
        let bad = zeros.map_shards(|zeros| zeros.take(0, &indices))?;
        Ok([
            bad.save_npy(&path),
            zeros.save_npy([&path, &other][ranks.rank()]),
        ])
    })?;
    let causes = [
        ["rank 1 failed in save_npy", "disagree"],
        ["index 9", "disagree"],
    ];
    let echo = errors[0][0].as_ref().unwrap_err().to_string();
    assert!(echo.contains("index 9"), "{echo}");
    for (error, cause) in errors.concat().into_iter().zip(causes.concat()) {
        let error = error.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(fs::read(&path)?, b"old");
    assert_eq!(fs::read_dir(folder.path())?.count(), 1);
    Ok(())
}

#[test]
fn a_part_outside_its_file_is_refused_and_an_unfinished_draft_goes() -> Outcome {
    let (folder, device) = (tempfile::tempdir()?, ArrayDevice::cpu());
    let (path, old) = (folder.path().join("a.npy"), counting(1, "<u2", "False"));
    fs::write(&path, &old)?;
    let mut reader = NpyReader::<u16>::open(&path)?;
    let mut writer = NpyWriter::<u16>::create(&path, [4, 2])?;
    let square = Array::zeros(&device, [2, 2])?;
    for (error, cause) in [
        (reader.read(&device, 0, 2..4).err(), "no positions 2..4"),
        (reader.read(&device, 3, 0..0).err(), "along axis 3"),
        (writer.write(0, 3, &square).err(), "no positions 3..5"),
        (writer.write(0, usize::MAX, &square).err(), "no positions"),
        (writer.write(1, 0, &square).err(), "no part of [4, 2]"),
        (
            NpyWriter::<u8>::join(&path, writer.draft_name()).err(),
            "holds u16",
        ),
        (
            NpyWriter::<u16>::join(&path, "a.npy").err(),
            "no draft's name",
        ),
    ] {
        let error = error.expect(cause).to_string();
        assert!(error.contains(cause), "{error}");
    }
    drop(writer);
    assert_eq!(
        (fs::read(&path)?, fs::read_dir(folder.path())?.count()),
        (old, 1)
    );
    Ok(())
}
