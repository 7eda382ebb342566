use cuda_driver::Stream;
use cuda_rand::Algorithm::*;
use cuda_rand::{ErrorKind, Generator, Ordering, Result};
use test_support::{Outcome, register, skip};

use crate::{PSEUDO, QUASI, draw, for_each, new_stream, settings};

fn words(stream: &Stream, generator: &mut Generator, len: usize) -> Result<Vec<u32>> {
    draw(stream, len, |out| generator.bits(stream, out))
}

fn uniforms(stream: &Stream, generator: &mut Generator, len: usize) -> Result<Vec<f32>> {
    draw(stream, len, |out| generator.uniform(stream, out))
}

/// The first block of Philox4x32-10, as Salmon and others define it.
pub(crate) fn philox(seed: u64) -> [u32; 4] {
    let (mut key, mut x) = ([seed as u32, (seed >> 32) as u32], [0u32; 4]);
    for _ in 0..10 {
        let (p, q) = (u64::from(x[0]) * 0xd251_1f53, u64::from(x[2]) * 0xcd9e_8d57);
        x = [
            (q >> 32) as u32 ^ x[1] ^ key[0],
            q as u32,
            (p >> 32) as u32 ^ x[3] ^ key[1],
            p as u32,
        ];
        key = [
            key[0].wrapping_add(0x9e37_79b9),
            key[1].wrapping_add(0xbb67_ae85),
        ];
    }
    x
}

fn philox_starts_with_its_defined_block() -> Outcome {
    let (stream, seed) = (new_stream()?, 0x0123_4567_89ab_cdef);
    let mut generator = Generator::new(stream.context(), Philox, seed)?;
    let [a, b, c, d] = philox(seed);
    assert_eq!(words(&stream, &mut generator, 4)?, [a, b, c, d]);
    generator.set_offset(2)?;
    let wide = draw::<u64>(&stream, 1, |out| generator.bits(&stream, out))?;
    assert_eq!(wide, [u64::from(d) << 32 | u64::from(c)]);
    Ok(())
}

/// One coordinate of a Sobol point in Gray-code order; the second follows the polynomial `x + 1`.
pub(crate) fn sobol(point: u64, second: bool) -> u64 {
    let (gray, mut direction, mut value) = (point ^ (point >> 1), 1 << 63, 0);
    for bit in 0..64 {
        value ^= direction * (gray >> bit & 1);
        direction = if second {
            direction ^ (direction >> 1)
        } else {
            direction >> 1
        };
    }
    value
}

fn sobol_points_are_laid_out_by_dimension() -> Outcome {
    let stream = new_stream()?;
    let build = |algorithm| {
        settings(algorithm)
            .dimensions(2)
            .offset(5)
            .build(stream.context())
    };
    let (mut narrow, mut wide) = (build(Sobol32)?, build(Sobol64)?);
    for points in [5..106, 106..109] {
        let expected = [false, true].map(|second| points.clone().map(move |i| sobol(i, second)));
        let expected: Vec<u64> = expected.into_iter().flatten().collect();
        let high: Vec<u32> = expected.iter().map(|value| (value >> 32) as u32).collect();
        assert_eq!(words(&stream, &mut narrow, high.len())?, high);
        assert_eq!(
            draw::<u64>(&stream, high.len(), |out| wide.bits(&stream, out))?,
            expected
        );
    }
    Ok(())
}

fn a_seed_repeats_its_sequence_and_no_other() -> Outcome {
    for_each(&[&PSEUDO], |algorithm, stream, faults| {
        let mut generator = settings(algorithm).build(stream.context())?;
        let first = words(stream, &mut generator, 999)?;
        let next = words(stream, &mut generator, 999)?;
        generator.set_seed(8)?;
        let other = words(stream, &mut generator, 999)?;
        generator.set_seed(7)?;
        let same = [next, other, words(stream, &mut generator, 999)?].map(|values| values == first);
        if same != [false, false, true] {
            faults.push(format!(
                "later, with another seed, with the same: equal is {same:?}"
            ));
        }
        Ok(())
    })
}

fn an_offset_skips_values() -> Outcome {
    for_each(&[&PSEUDO[..3], &QUASI], |algorithm, stream, faults| {
        let mut generator = settings(algorithm).build(stream.context())?;
        let all = uniforms(stream, &mut generator, 6000)?;
        generator.set_offset(4999)?;
        if uniforms(stream, &mut generator, 1001)? != all[4999..] {
            faults.push("the values differ".into());
        }
        Ok(())
    })
}

fn orderings_are_repeatable_or_refused() -> Outcome {
    use Ordering::{Best, Dynamic, Legacy, Seeded};
    for_each(&[&PSEUDO], |algorithm, stream, faults| {
        let values = |ordering| {
            let mut generator = settings(algorithm)
                .ordering(ordering)
                .build(stream.context())?;
            words(stream, &mut generator, 9000)
        };
        for ordering in [Best, Seeded, Legacy, Dynamic] {
            let exists = (ordering != Seeded || algorithm == Xorwow)
                && (ordering, algorithm) != (Dynamic, Mt19937);
            match values(ordering) {
                Ok(first) if exists && first == values(ordering)? => {}
                Err(error) if !exists && error.kind() == ErrorKind::InvalidArgument => {}
                other => faults.push(format!("{ordering:?} gave {:?}", other.map(|all| all[0]))),
            }
        }
        if algorithm == Xorwow && values(Seeded)? == values(Legacy)? {
            faults.push("the ordering changes nothing".into());
        }
        Ok(())
    })
}

fn the_sequence_continues_across_streams() -> Outcome {
    const PART: usize = 1 << 20;
    for_each(&[&PSEUDO, &QUASI], |algorithm, stream, faults| {
        let in_parts = |next_stream: &dyn Fn() -> Result<Stream>| {
            draw::<f32>(stream, 3 * PART, |out| {
                // Each stream, and then the generator, is dropped while its work may be running.
                let mut generator = settings(algorithm).build(stream.context())?;
                let mut parts = out.slice_mut(..).chunks(PART);
                parts.try_for_each(|part| generator.uniform(&next_stream()?, part))
            })
        };
        if in_parts(&|| Ok(stream.clone()))? != in_parts(&new_stream)? {
            faults.push("three streams gave other values than one".into());
        }
        Ok(())
    })
}

fn more_than_2_to_the_32_values_are_all_written() -> Outcome {
    const LEN: usize = (1 << 32) + 1001;
    let stream = new_stream()?;
    let mut output = match stream.alloc::<f32>(LEN) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => return skip(error),
        other => other?,
    };
    let outcome = for_each(&[&PSEUDO, &[Sobol64]], |algorithm, stream, faults| {
        stream.fill(&mut output, 0.0)?;
        settings(algorithm)
            .build(stream.context())?
            .uniform(stream, &mut output)?;
        for start in [0, (1 << 31) - 1000, 3 << 30, LEN - 2000] {
            if stream
                .download(output.slice(start..start + 2000))?
                .contains(&0.0)
            {
                faults.push(format!("values near {start} were not written"));
            }
        }
        Ok(())
    });
    drop(output);
    stream.context().reclaim_memory()?;
    outcome
}

fn a_huge_set_of_points_is_still_laid_out_by_dimension() -> Outcome {
    const POINTS: usize = (1 << 27) + 77;
    let stream = new_stream()?;
    let mut output = stream.zeros::<u32>(2 * POINTS)?;
    let mut generator = settings(Sobol32).dimensions(2).build(stream.context())?;
    generator.bits(&stream, &mut output)?;
    for (start, second) in [(0, false), (POINTS, true)] {
        let last = POINTS - 100..POINTS;
        let actual = stream.download(output.slice(start + last.start..start + last.end))?;
        let expected = last.map(|point| (sobol(point as u64, second) >> 32) as u32);
        assert_eq!(actual, expected.collect::<Vec<_>>());
    }
    Ok(())
}

register!(
    needs: [Gpu, Curand];
    philox_starts_with_its_defined_block,
    sobol_points_are_laid_out_by_dimension,
    a_seed_repeats_its_sequence_and_no_other,
    an_offset_skips_values,
    orderings_are_repeatable_or_refused,
);
register!(
    needs: [Gpu, Curand], heavy;
    the_sequence_continues_across_streams,
    more_than_2_to_the_32_values_are_all_written,
    a_huge_set_of_points_is_still_laid_out_by_dimension,
);
