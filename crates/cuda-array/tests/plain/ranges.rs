//! How many elements a range of floats has.

use cuda_array::{Array, ArrayDevice};

use crate::Outcome;

#[test]
fn decimal_ranges_stop_short_and_count_as_numpy_does() -> Outcome {
    let cpu = ArrayDevice::cpu();
    for (start, end, step, len) in [
        (0.0, 1.0, 0.01, 100),
        (0.0, 0.3, 0.1, 3),
        (-1.0, 1.0, 0.02, 100),
        (1.0, 0.0, -0.01, 100),
        (0.0, 1.005, 0.01, 101),
        (100.0, 100.3, 0.1, 3),
        (0.0, 10.0, 1e-4, 100_000),
        (0.0, 1e7, 3.0, 3_333_334),
        (0.5, 0.5, 0.1, 0),
        // NumPy has one more, which is not short of the end.
        (1.0, 1.3, 0.1, 3),
    ] {
        let double = Array::<f64>::arange(&cpu, start, end, step)?;
        let single = Array::arange(&cpu, start as f32, end as f32, step as f32)?;
        for (range, end) in [(double, end), (single.cast(), f64::from(end as f32))] {
            assert_eq!(range.len(), len, "from {start} to {end} by {step}");
            if len > 0 {
                let last = range.slice_axis(0, -1)?.item()?;
                assert!((end - last) / step > 0.0, "{last} is not short of {end}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_range_finer_than_its_type_keeps_its_count() -> Outcome {
    let tiny = 0.5f32.powi(26);
    for (start, end, step, len) in [
        (0.0, 134_217_728.0, 1.0, 1 << 27),
        (0.0, 67_108_864.0, 3.0, 22_369_622),
        (0.0, 1.0, tiny, 1 << 26),
        (0.0, 1e6, 0.01, 100_000_000),
        (1e8, 1e8 + 16.0, 1.0, 16),
    ] {
        let range = Array::arange(&ArrayDevice::cpu(), start, end, step)?;
        assert_eq!(range.len(), len, "from {start} to {end} by {step}");
    }
    Ok(())
}
