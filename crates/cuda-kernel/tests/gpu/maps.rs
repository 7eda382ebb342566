//! Closures that are mapped over arrays. The reference is the same closure over a `Vec`.
#![forbid(unsafe_code)]

use cuda_array::{Array, ArrayDevice, Element};
use cuda_kernel::prelude::*;
use cuda_kernel::{DeviceFn, ErrorKind};
use test_support::{Outcome, Random};

use crate::support::{array, quietly};

/// Requires that mapping a closure gives what calling it does.
macro_rules! same_as_calling {
    ($device:expr, $elements:expr, $($closure:tt)+) => {{
        let (elements, mapped) = ($elements, device_fn!($($closure)+));
        let expected = Vec::from_iter(elements.iter().copied().map($($closure)+));
        assert_eq!(array($device, &elements)?.map(mapped).to_vec()?, expected);
    }};
}

#[derive(Clone, Copy, DeviceType)]
struct Band {
    ends: [f32; 2],
    outside: Option<i8>,
}

#[device]
fn digits(mut n: u64) -> u8 {
    let mut count = 0;
    while n > 0 {
        (n, count) = (n / 10, count + 1);
    }
    count
}

fn every_kind_of_element_and_capture_arrives(device: &ArrayDevice) -> Outcome {
    let band = Band {
        ends: [-1.0, 2.5],
        outside: Some(-7),
    };
    let (is_on, scale, table) = (true, -0.3f64, [3i16, -1, 4, -1, 5, 9]);
    same_as_calling!(device, [-2.0, 0.5, 3.0], |x: f32| match band.outside {
        Some(mark) if x < band.ends[0] || x > band.ends[1] => mark,
        _ => x as i8,
    });
    same_as_calling!(device, [0, 9, u64::MAX], |n: u64| table
        [digits(n) as usize % 6]);
    same_as_calling!(device, [false, true], |b: bool| b != is_on);
    same_as_calling!(device, [Complex::new(1.5, -2.0)], |z: Complex<f32>| {
        Complex::new(z.im as f64, z.re as f64) * scale
    });
    same_as_calling!(device, [f16::MAX, f16::PI], |h: f16| bf16::from_f32(
        (-h).to_f32()
    ));
    Ok(())
}

fn leaky<T: Floating + Element>(slope: T) -> DeviceFn<(T,), T> {
    device_fn!(|x| if x < T::ZERO { slope * x } else { x })
}

fn closures_fuse_with_views_and_reductions(device: &ArrayDevice) -> Outcome {
    let (rows, columns, mut random) = (300, 1028, Random::new(1));
    let host = random.vec(rows * columns, |random| (9.0 * random.f32()).round());
    let weights = Vec::from_iter((0..rows).map(|row| row as u8));
    let (x, w) = (
        Array::from_slice(device, [rows, columns], &host)?,
        array(device, &weights)?,
    );
    let sums = |slope: f32| {
        let weighted = (&x - 4.0).map(leaky(slope)).map(leaky(2.0)).transpose();
        weighted
            .zip_map(&w, device_fn!(|x, w| x as i64 * w as i64))?
            .sum(1)
    };
    let text = |slope| Ok::<_, cuda_array::Error>(sums(slope)?.explain()?.to_string());
    assert_eq!(sums(3.0)?.explain()?.step_count(), 1);
    assert_eq!(text(3.0)?, text(5.0)?);
    for slope in [3.0, 5.0] {
        let bent = |x: f32| if x < 0.0 { 2.0 * slope * x } else { x };
        let term = |row: usize, column| {
            bent(host[row * columns + column] - 4.0) as i64 * weights[row] as i64
        };
        let expected = (0..columns).map(|column| (0..rows).map(|row| term(row, column)).sum());
        assert_eq!(sums(slope)?.to_vec()?, Vec::<i64>::from_iter(expected));
    }
    let error = x.zip_map(&w, device_fn!(|x, _| x)).unwrap_err();
    assert!(error.to_string().contains("zip_map: shapes"), "{error}");
    Ok(())
}

fn a_closure_does_not_run_on_padding(device: &ArrayDevice) -> Outcome {
    for [rows, columns] in [[2, 3], [5000, 2], [301, 257]] {
        let host = Vec::from_iter((0..rows * columns).map(|k| 1 + k as i32 % 97));
        let x = Array::from_slice(device, [rows, columns], &host)?;
        let padded = |array: &Array<i32>, more| {
            array
                .map(device_fn!(|n| 1000 / n))
                .pad([(0, 1), (0, more)], 0)
        };
        let joined =
            Array::concatenate(1, [&padded(&x, 1)?, &padded(&x.slice_axis(1, 0..1)?, 0)?])?;
        let expected = (0..(rows + 1) * (columns + 2)).map(|k| {
            let (row, column) = (k / (columns + 2), k % (columns + 2) % (columns + 1));
            if row < rows && column < columns {
                1000 / host[row * columns + column]
            } else {
                0
            }
        });
        assert!(expected.eq(joined.to_vec()?));
    }
    Ok(())
}

fn a_panic_is_an_error_of_the_next_read(device: &ArrayDevice) -> Outcome {
    let (x, table) = (array(device, &[0u64, 1 << 40, 1])?, [1.0f32, 2.0]);
    let (lookup, line) = (device_fn!(|k: u64| table[k as usize]), line!());
    let error = quietly(|| x.map(lookup.clone()).sum(..)?.item()).unwrap_err();
    let (text, is_cpu) = (error.to_string(), *device == ArrayDevice::cpu());
    assert_eq!(error.kind(), ErrorKind::KernelPanic);
    assert!(
        text.contains("a mapped closure panicked") && text.contains("1099511627776"),
        "{text}"
    );
    assert!(
        is_cpu || text.contains(&format!("maps.rs:{line}:")),
        "{text}"
    );
    assert_eq!((x & 1u64).map(lookup).to_vec()?, [1.0, 1.0, 2.0]);
    Ok(())
}

fn what_a_device_cannot_do_is_refused(device: &ArrayDevice) -> Outcome {
    let x = array(device, &[1u8])?;
    let prints = device_fn!(|n: u8| {
        println!("{n}");
        n
    });
    let hoards = device_fn!(|n: u8| {
        let mut all = [0u8; 9000];
        all[n as usize] = n;
        all[1]
    });
    for (closure, why) in [(prints, "prints"), (hoards, "needs 9000 bytes")] {
        let error = x.map(closure).to_vec().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.to_string().contains(why),
            "{error}"
        );
    }
    Ok(())
}

fn closures_run_natively_on_the_cpu() -> Outcome {
    let cpu = &ArrayDevice::cpu();
    every_kind_of_element_and_capture_arrives(cpu)?;
    closures_fuse_with_views_and_reductions(cpu)?;
    a_closure_does_not_run_on_padding(cpu)?;
    a_panic_is_an_error_of_the_next_read(cpu)
}

on_devices!(
    every_kind_of_element_and_capture_arrives,
    closures_fuse_with_views_and_reductions,
    a_closure_does_not_run_on_padding,
    a_panic_is_an_error_of_the_next_read,
    what_a_device_cannot_do_is_refused,
);
test_support::register!(needs: []; closures_run_natively_on_the_cpu);
