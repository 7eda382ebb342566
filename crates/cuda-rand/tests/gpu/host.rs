//! Generators on the CPU, which need no GPU until they are compared with one.

use cuda_rand::Algorithm::*;
use cuda_rand::{ErrorKind, Generator, HostGenerator, Ordering, SobolTables};
use test_support::{Outcome, register};

use crate::sequences::{philox, sobol};
use crate::{PSEUDO, QUASI, draw, for_each, settings};

fn they_start_with_the_defined_values() -> Outcome {
    let (mut words, mut points) = ([0u32; 4], [0u64; 2 * 5]);
    HostGenerator::new(Philox, 99)?.bits(&mut words)?;
    assert_eq!(words, philox(99));
    let mut generator = Generator::builder(Sobol64)
        .dimensions(2)
        .offset(3)
        .build_on_host()?;
    generator.bits(&mut points)?;
    let expected = [false, true].map(|second| [3, 4, 5, 6, 7].map(|point| sobol(point, second)));
    assert_eq!(points, expected.as_flattened());
    assert_eq!(
        generator.bits(&mut points[..3]).unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );
    let dynamic = Generator::builder(Philox)
        .ordering(Ordering::Dynamic)
        .build_on_host();
    assert!(
        dynamic
            .unwrap_err()
            .to_string()
            .contains("depends on a GPU")
    );
    Ok(())
}

fn any_slice_is_filled_and_its_neighbours_are_left() -> Outcome {
    const LEN: usize = 4001;
    // The other two take seconds to set up.
    for algorithm in [&[Philox, Xorwow, Mtgp32][..], &QUASI].concat() {
        let (mut generator, mut values) = (
            settings(algorithm).build_on_host()?,
            vec![-99.0f32; LEN + 9],
        );
        // One of the starts is aligned.
        for start in 1..9 {
            values.fill(-99.0);
            generator.normal(&mut values[start..][..LEN], 3.0, 2.0)?;
            let inside = &values[start..][..LEN];
            let mean = inside.iter().sum::<f32>() / LEN as f32;
            assert!(
                (mean - 3.0).abs() < 0.2 && !inside.contains(&-99.0),
                "{algorithm:?}: {mean}"
            );
            assert_eq!((values[start - 1], values[start + LEN]), (-99.0, -99.0));
        }
        let mut counts = vec![0; LEN];
        generator.poisson(&mut counts, 4.5)?;
        let mean = counts.iter().sum::<u32>() as f32 / LEN as f32;
        assert!((mean - 4.5).abs() < 0.2, "{algorithm:?}: {mean}");
    }
    Ok(())
}

fn the_sobol_tables_give_the_last_dimension_of_the_generators() -> Outcome {
    fn check<T: cuda_rand::Bits + Into<u64>>(
        algorithm: cuda_rand::Algorithm,
        tables: SobolTables<T>,
    ) -> Outcome {
        let mut points = vec![T::zeroed(); 2 * 20_000];
        Generator::builder(algorithm)
            .dimensions(20_000)
            .build_on_host()?
            .bits(&mut points)?;
        let first = tables
            .scramble_constants()
            .last()
            .map_or(0, |&constant| constant.into());
        let direction: u64 = tables
            .directions()
            .chunks(8 * size_of::<T>())
            .nth(19_999)
            .unwrap()[0]
            .into();
        assert_eq!(
            [points[39_998].into(), points[39_999].into()],
            [first, first ^ direction]
        );
        Ok(())
    }
    check::<u32>(Sobol32, SobolTables::plain()?)?;
    check::<u64>(Sobol64, SobolTables::plain()?)?;
    check::<u32>(ScrambledSobol32, SobolTables::scrambled()?)?;
    check::<u64>(ScrambledSobol64, SobolTables::scrambled()?)
}

fn they_give_the_numbers_of_the_device() -> Outcome {
    for_each(&[&PSEUDO, &QUASI], |algorithm, stream, faults| {
        let mut device = settings(algorithm).build(stream.context())?;
        let mut host = settings(algorithm).build_on_host()?;
        for len in [10_001, 64] {
            if algorithm != Sobol32 && algorithm != ScrambledSobol32 {
                let mut bits = vec![0u64; len];
                host.bits(&mut bits)?;
                if bits != draw::<u64>(stream, len, |out| device.bits(stream, out))? {
                    faults.push(format!("{len} bits differ"));
                }
            }
            let mut floats = vec![0.0f64; 3 * len];
            let [uniform, normal, log_normal] = floats
                .get_disjoint_mut([0..len, len..2 * len, 2 * len..3 * len])
                .unwrap();
            host.uniform(uniform)?;
            host.normal(normal, 1.0, 2.0)?;
            host.log_normal(log_normal, 0.0, 0.5)?;
            let expected = draw::<f64>(stream, 3 * len, |out| {
                device.uniform(stream, out.slice_mut(..len))?;
                device.normal(stream, out.slice_mut(len..2 * len), 1.0, 2.0)?;
                device.log_normal(stream, out.slice_mut(2 * len..), 0.0, 0.5)
            })?;
            if let Some(at) = (0..3 * len).find(|&at| (floats[at] - expected[at]).abs() > 1e-5) {
                faults.push(format!(
                    "float {at} of 3 x {len} is {}, not {}",
                    floats[at], expected[at]
                ));
            }
        }
        Ok(())
    })
}

register!(needs: [Curand];
    they_start_with_the_defined_values,
    any_slice_is_filled_and_its_neighbours_are_left,
    the_sobol_tables_give_the_last_dimension_of_the_generators,
);
register!(needs: [Gpu, Curand]; they_give_the_numbers_of_the_device);
