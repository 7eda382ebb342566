//! Getting elements in and out.

use cuda_array::{Array, ArrayDevice, Complex};
use cuda_basic_types::{float2, float3};

use crate::{Outcome, counting};

#[test]
fn nested_sequences_give_their_shape() -> Outcome {
    let cpu = ArrayDevice::cpu();
    let a = Array::from_nested(&cpu, &vec![[true, false, true], [false, false, true]])?;
    assert_eq!(a.shape(), [2, 3]);
    let mut elements = [false; 6];
    (!a).read_into(&mut elements)?;
    assert_eq!(elements, [false, true, false, true, true, false]);
    assert_eq!(Array::from_nested(&cpu, &7u8)?.rank(), 0);
    assert_eq!(Array::from_nested(&cpu, &[[0i8; 4]; 0])?.shape(), [0, 4]);
    Ok(())
}

#[test]
fn lanes_of_vectors_are_the_last_axis() -> Outcome {
    let points = [float3::new(1.0, 2.0, 3.0), float3::new(4.0, 5.0, 6.0)];
    let a = Array::from_vectors(&ArrayDevice::cpu(), [2], &points)?;
    assert_eq!(a.shape(), [2, 3]);
    assert_eq!(a.to_vectors::<float3>()?, points);
    assert_eq!(
        a.transpose().to_vectors::<float2>()?[2],
        float2::new(3.0, 6.0)
    );
    assert!(a.to_vectors::<float2>().is_err());
    Ok(())
}

#[test]
fn ranges_stop_short_of_their_end() -> Outcome {
    let cpu = ArrayDevice::cpu();
    assert_eq!(
        Array::arange(&cpu, 127i8, -128, -100)?.to_vec()?,
        [127, 27, -73]
    );
    assert_eq!(
        Array::arange(&cpu, 1.0, 2.0, 0.25)?.to_vec()?,
        [1.0, 1.25, 1.5, 1.75]
    );
    assert!(Array::arange(&cpu, 5u8, 1, 1)?.is_empty());
    let spaced = Array::linspace(&cpu, 0.1f32, 0.7, 7)?.to_vec()?;
    assert_eq!((spaced[0], spaced[6]), (0.1, 0.7));
    Ok(())
}

#[test]
fn display_lines_up_and_shortens() -> Outcome {
    assert_eq!(counting(&[]).to_string(), "0");
    assert_eq!(counting(&[3, 0]).to_string(), "[]");
    assert_eq!(
        (counting(&[2, 2]) * 5.0).to_string(),
        "[[ 0,  5],\n [10, 15]]"
    );
    assert_eq!(counting(&[2, 1, 2]).to_string(), "[[[0, 1]],\n\n [[2, 3]]]");
    assert_eq!(
        format!("{:.1}", counting(&[2]).cast::<Complex<f32>>()),
        "[0.0+0.0i, 1.0+0.0i]"
    );
    let long = Array::arange(&ArrayDevice::cpu(), 0u32, 4_000_000_000, 1)? % 10;
    assert_eq!(long.to_string(), "[0, 1, 2, ..., 7, 8, 9]");
    assert!(format!("{long:?}").starts_with("Array<u32>([4000000000], pending on "));
    Ok(())
}

#[test]
fn display_uses_exponents_for_very_large_and_very_small_floats() -> Outcome {
    let cpu = ArrayDevice::cpu();
    let wide = Array::from_nested(&cpu, &[1e-20f32, 1.5, 3e38])?;
    assert_eq!(wide.to_string(), "[1e-20, 1.5e0,  3e38]");
    assert_eq!(format!("{wide:.1}"), "[1.0e-20,   1.5e0,  3.0e38]");
    let small = Array::from_nested(&cpu, &[Complex::new(1.0, -1e-300)])?;
    assert_eq!(small.to_string(), "[1e0-1e-300i]");
    assert_eq!(format!("{small:.1}"), "[1.0-0.0i]");
    let plain = Array::from_nested(&cpu, &[0.0, 1e-4, f32::INFINITY, f32::NAN])?;
    assert_eq!(plain.to_string(), "[     0, 0.0001,    inf,    NaN]");
    assert_eq!(Array::scalar(&cpu, 1u64 << 40).to_string(), "1099511627776");
    Ok(())
}

#[cfg(feature = "ndarray-017")]
#[test]
fn ndarray_views_of_any_layout_come_and_go() -> Outcome {
    let host = ndarray::array![[1, 2, 3], [4, 5, 6]];
    let a = Array::from_ndarray(&ArrayDevice::cpu(), &host.t())?;
    assert_eq!(a.to_vec()?, [1, 4, 2, 5, 3, 6]);
    assert_eq!(a.transpose().to_ndarray()?, host.into_dyn());
    Ok(())
}
