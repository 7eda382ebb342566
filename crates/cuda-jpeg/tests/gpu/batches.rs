//! Batches, refusals, and the order among streams.

use std::thread;
use std::time::Duration;

use cuda_jpeg::{C3, Decoder, Encoder, ErrorKind, Image};
use jpeg_encoder::ColorType;
use test_support::{Outcome, register};

use crate::samples::{file_of, photo, position};
use crate::{Report, decoders, new_stream, pixels, reference};

fn a_bad_file_in_a_batch_fails_alone() -> Outcome {
    let (stream, mut report) = (new_stream()?, Report::default());
    let good = [
        photo((64, 48)),
        photo((131, 77)),
        file_of((50, 90), ColorType::Rgb, |it| it.set_progressive(true)),
        file_of((70, 70), ColorType::Rgb, |_| ()),
        file_of((65, 33), ColorType::Luma, |_| ()),
    ];
    let expected = good
        .iter()
        .map(|file| reference::<C3>(file))
        .collect::<Result<Vec<_>, _>>()?;
    // Only nvJPEG sees that this one names a quantisation table that it lacks.
    let mut no_table = good[1].clone();
    no_table[position(&good[1], 0xC0) + 12] = 9;
    let bad = [
        (0, &good[1][..2000]),
        (17, &no_table),
        (60, b"text"),
        (149, &[]),
    ];
    let mut files = Vec::from_iter(good.iter().cycle().take(150).map(Vec::as_slice));
    for (at, file) in bad {
        files[at] = file;
    }
    for (name, mut decoder) in decoders(&stream, Decoder::builder())? {
        for len in [150, 0, 1, 20] {
            let results = decoder.decode_batch::<C3>(&stream, &files[..len])?;
            assert_eq!(results.len(), len);
            for (at, result) in results.into_iter().enumerate() {
                let case = format!("{name}, {at} of {len}");
                if bad.iter().any(|&(index, _)| index == at) {
                    assert!(result.is_err(), "{case}");
                } else {
                    let actual = result.and_then(|image| image.download(&stream));
                    report.compare(case, actual, &expected[at % good.len()], 2.0);
                }
            }
        }
    }
    report.finish()
}

fn a_batch_that_threads_share_with_the_engines_is_right_and_repeats() -> Outcome {
    let (stream, mut report) = (new_stream()?, Report::default());
    let files = [photo((1024, 1024)), photo((1200, 900))];
    let expected = [reference::<C3>(&files[0])?, reference::<C3>(&files[1])?];
    let files = Vec::from_iter(files.iter().cycle().take(70));
    let mut decoder = Decoder::builder().threads(6).build(stream.context())?;
    let first = decoder.decode_batch::<C3>(&stream, &files)?;
    let again = decoder.decode_batch::<C3>(&stream, &files)?;
    for (at, (first, again)) in first.into_iter().zip(again).enumerate() {
        let pixels = first?.download(&stream);
        assert!(
            pixels.clone()? == again?.download(&stream)?,
            "picture {at} varies"
        );
        report.compare(format!("picture {at}"), pixels, &expected[at % 2], 2.0);
    }
    report.finish()
}

/// JPEG has no checksum, so a damaged file may decode. Its neighbours must not suffer.
fn damaged_pixels_harm_no_other_file() -> Outcome {
    let (stream, mut report) = (new_stream()?, Report::default());
    let file = photo((1024, 1024));
    let (expected, middle) = (reference::<C3>(&file)?, file.len() / 2);
    let mut blanked = file.clone();
    blanked[middle..][..4096].fill(0);
    let shortened = [&file[..middle], &[0xFF, 0xD9]].concat();
    for (name, mut decoder) in decoders(&stream, Decoder::builder())? {
        let results = decoder.decode_batch::<C3>(&stream, &[&blanked, &file, &shortened, &file])?;
        for result in results.into_iter().skip(1).step_by(2) {
            report.compare(
                name,
                result.and_then(|it| it.download(&stream)),
                &expected,
                2.0,
            );
        }
    }
    report.finish()
}

fn wrong_outputs_and_settings_are_refused() -> Outcome {
    let (stream, file) = (new_stream()?, photo((64, 48)));
    let context = stream.context();
    let mut decoder = Decoder::new(context)?;
    let mut narrow = Image::<u8, C3>::zeros(&stream, 63, 48)?;
    let mut small = Decoder::builder().max_pixels(3071).build(context)?;
    let short_rows = Image::<u8, C3>::from_memory(stream.alloc(64 * 48 * 3)?, 64, 48, 191);
    for (outcome, words) in [
        (
            decoder.decode_into(&stream, &file, &mut narrow),
            "the output has 63 x 48",
        ),
        (
            decoder
                .decode_batch_into(&stream, &[&file; 2], [&mut narrow])
                .map(drop),
            "2 files, but 1",
        ),
        (short_rows.map(drop), "the stride is 191"),
        (
            small.decode::<C3>(&stream, &file).map(drop),
            "limit of 3071",
        ),
        (
            Decoder::builder().threads(0).build(context).map(drop),
            "not 0",
        ),
        (
            Encoder::builder().quality(101).build(context).map(drop),
            "not 101",
        ),
    ] {
        let error = outcome.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(words),
            "{error:?}"
        );
    }
    assert!(narrow.download(&stream)?.iter().all(|&sample| sample == 0));

    let captured = stream.capture(|stream| decoder.decode::<C3>(stream, &file).map(drop));
    assert_eq!(captured.unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(
        pixels::<C3>(&mut decoder, &stream, &file)?.len(),
        64 * 48 * 3
    );
    Ok(())
}

fn decoding_waits_for_a_reader_of_its_output() -> Outcome {
    let (stream, other, file) = (new_stream()?, new_stream()?, photo((256, 256)));
    for (name, mut decoder) in decoders(&stream, Decoder::builder())? {
        // The first call allocates, which would wait for the reader by accident.
        let mut image = decoder.decode::<C3>(&stream, &file)?;
        let mut copy = other.alloc::<u8>(image.samples().len())?;
        stream.fill(image.samples_mut(), 9)?;
        other.enqueue_callback(|| thread::sleep(Duration::from_millis(100)))?;
        other.copy(image.samples(), &mut copy)?;
        decoder.decode_into(&stream, &file, &mut image)?;
        assert!(
            other.download(&copy)?.iter().all(|&sample| sample == 9),
            "{name}"
        );
    }
    Ok(())
}

register!(
    needs: [Gpu, Nvjpeg];
    a_bad_file_in_a_batch_fails_alone,
    a_batch_that_threads_share_with_the_engines_is_right_and_repeats,
    damaged_pixels_harm_no_other_file,
    wrong_outputs_and_settings_are_refused,
    decoding_waits_for_a_reader_of_its_output,
);
