//! Checks of the array examples that hold on every device.

use std::path::Path;
use std::process::{Command, Output};

use image::{DynamicImage, GrayImage, ImageBuffer, LumaA, RgbImage};
use test_support::{Outcome, Random, program};

/// Runs `sharpen` from `input` to `output`, with further options.
pub(crate) fn sharpen(input: &Path, output: &Path, options: &str) -> Output {
    let mut command = Command::new(program("sharpen").unwrap());
    command
        .arg("--input")
        .arg(input)
        .arg("--output")
        .arg(output);
    command.args(options.split_whitespace()).output().unwrap()
}

#[track_caller]
pub(crate) fn assert_succeeded(output: &Output) {
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{stdout}{stderr}");
}

/// Runs an example that checks its own result.
pub(crate) fn checks_itself(example: &str, device: &str) -> Outcome {
    assert_succeeded(&Command::new(program(example)?).arg(device).output()?);
    Ok(())
}

#[allow(dead_code, reason = "on OpenCL it would add only time spent compiling")]
pub(crate) fn sharded_poisson_checks_itself(device: &str, ranks: &str) -> Outcome {
    let output = Command::new(program("sharded_poisson")?)
        .args(["--device", device, "--ranks", ranks])
        .args(["--side", "16", "--sweeps", "4"])
        .output()?;
    assert_succeeded(&output);
    assert!(String::from_utf8(output.stdout)?.contains(&format!("ranks: {ranks}")));
    Ok(())
}

pub(crate) fn sharpen_matches_direct_sums(device: &str) -> Outcome {
    let noise = |len, white: f32| {
        Random::new(7)
            .f32s(len)
            .into_iter()
            .map(move |x| x.abs() * white)
    };
    let narrow = |len| noise(len, 255.0).map(|x| x as u8).collect();
    let wide = noise(9 * 14 * 2, 65535.0).map(|x| x as u16).collect();
    let cases: [(DynamicImage, f64, f64); 4] = [
        (
            RgbImage::from_raw(37, 22, narrow(37 * 22 * 3))
                .unwrap()
                .into(),
            25.0,
            1.1,
        ),
        (
            ImageBuffer::<LumaA<u16>, _>::from_raw(9, 14, wide)
                .unwrap()
                .into(),
            -90.0,
            5.0,
        ),
        (
            GrayImage::from_raw(1, 1, vec![90]).unwrap().into(),
            10.0,
            0.5,
        ),
        (
            GrayImage::from_raw(2100, 2, narrow(4200)).unwrap().into(),
            0.0,
            0.7,
        ),
    ];
    let folder = tempfile::tempdir()?;
    let input = folder.path().join("in é.png");
    for (picture, degrees, sigma) in cases {
        picture.save(&input)?;
        sharpens_file(&input, &picture, degrees, sigma, device)?;
    }
    a_flat_picture_gets_no_frame(&input, device)
}

fn a_flat_picture_gets_no_frame(path: &Path, device: &str) -> Outcome {
    let output = path.with_file_name("flat.png");
    GrayImage::from_pixel(61, 40, [128].into()).save(path)?;
    let levels = |options: &str| {
        assert_succeeded(&sharpen(
            path,
            &output,
            &format!("{options} --device {device}"),
        ));
        image::open(&output).map(DynamicImage::into_bytes)
    };
    for options in ["", "--sigma 0", "--sigma 1e6", "--rotate 180 --amount 50"] {
        assert!(
            levels(options)?.iter().all(|&level| level == 128),
            "{options}"
        );
    }
    let (soft, sharp) = (
        levels("--rotate 17 --amount 0")?,
        levels("--rotate 17 --amount 5")?,
    );
    assert!(soft.iter().zip(&sharp).all(|(a, b)| a.abs_diff(*b) <= 1));
    assert_eq!((sharp[0], sharp.iter().max()), (0, Some(&128)));
    Ok(())
}

/// Checks the result for `input`, which holds `picture`, against direct sums. It is written beside it.
pub(crate) fn sharpens_file(
    input: &Path,
    picture: &DynamicImage,
    degrees: f64,
    sigma: f64,
    device: &str,
) -> Outcome {
    let output = input.with_file_name("out.png");
    let options = format!("--rotate {degrees} --sigma {sigma} --amount 0.8 --device {device}");
    assert_succeeded(&sharpen(input, &output, &options));
    let result = image::open(&output)?;
    assert_eq!(result.color(), picture.color());
    let (actual, expected) = (samples(&result).0, reference(picture, degrees, sigma, 0.8));
    assert_eq!(actual.len(), expected.len());
    let errors = actual
        .iter()
        .zip(expected)
        .map(|(actual, expected)| (actual - expected).abs());
    let worst = errors.fold(0.0, f64::max);
    assert!(worst < 0.6, "{options}: off by {worst} levels");
    Ok(())
}

/// The samples, and the value of white.
fn samples(picture: &DynamicImage) -> (Vec<f64>, f64) {
    match picture.as_flat_samples_u16() {
        Some(wide) => (wide.samples.iter().map(|&x| x.into()).collect(), 65535.0),
        None => (
            picture.as_bytes().iter().map(|&x| x.into()).collect(),
            255.0,
        ),
    }
}

fn reference(picture: &DynamicImage, degrees: f64, sigma: f64, amount: f64) -> Vec<f64> {
    let (width, height) = (i64::from(picture.width()), i64::from(picture.height()));
    let channels = i64::from(picture.color().channel_count());
    let (source, white) = samples(picture);
    let at = |samples: &[f64], y: i64, x: i64, channel: i64| {
        let inside = (0..height).contains(&y) && (0..width).contains(&x);
        if inside {
            samples[((y * width + x) * channels + channel) as usize]
        } else {
            0.0
        }
    };
    let places = (0..height * width * channels)
        .map(|n| (n / channels / width, n / channels % width, n % channels));

    // With y upward, a counter-clockwise turn adds to the polar angle.
    let (middle_y, middle_x) = ((height - 1) as f64 / 2.0, (width - 1) as f64 / 2.0);
    let rotated = |source: &[f64], (y, x, channel): (i64, i64, i64)| -> f64 {
        let (up, right) = (middle_y - y as f64, x as f64 - middle_x);
        let (radius, angle) = (up.hypot(right), up.atan2(right) - degrees.to_radians());
        let (y, x) = (
            middle_y - radius * angle.sin(),
            middle_x + radius * angle.cos(),
        );
        let corner = |(down, across): (f64, f64)| {
            let (row, column) = (y.floor() + down, x.floor() + across);
            (1.0 - (y - row).abs())
                * (1.0 - (x - column).abs())
                * at(source, row as i64, column as i64, channel)
        };
        [(0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0)]
            .map(corner)
            .iter()
            .sum()
    };
    let rotate = |source| places.clone().map(|at| rotated(source, at)).collect();
    let ones = vec![1.0; source.len()];
    let [level, cover]: [Vec<f64>; 2] = [&source, &ones].map(|samples| rotate(samples));

    let radius = (4.0 * sigma).ceil() as i64;
    let offsets = (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| (dy, dx)));
    let weight = |(dy, dx): (i64, i64)| {
        (
            dy,
            dx,
            (-((dy * dy + dx * dx) as f64) / (2.0 * sigma * sigma)).exp(),
        )
    };
    let taps: Vec<_> = offsets.map(weight).collect();
    let sharp = places.map(|(y, x, channel)| {
        let own = at(&level, y, x, channel);
        if picture.has_alpha() && channel == channels - 1 {
            return own;
        }
        let blur = |samples: &[f64]| -> f64 {
            let term =
                |&(dy, dx, weight): &(i64, i64, f64)| weight * at(samples, y + dy, x + dx, channel);
            taps.iter().map(term).sum()
        };
        let blurred = match at(&cover, y, x, channel) {
            0.0 => 0.0,
            covered => covered * blur(&level) / blur(&cover),
        };
        (own + amount * (own - blurred)).clamp(0.0, white)
    });
    sharp.collect()
}

/// Three far clouds of unequal size, in `f64` as NumPy would save them, get a colour each.
#[allow(dead_code, reason = "PoCL is slow to compile its kernels")]
pub(crate) fn kmeans_finds_the_clouds(device: &str) -> Outcome {
    use managed_cuda::prelude::{Array, ArrayDevice};

    let (folder, cpu) = (tempfile::tempdir()?, ArrayDevice::cpu());
    let [input, output] = ["points.npy", "clusters.png"].map(|name| folder.path().join(name));
    let middles = Array::from_nested(&cpu, &[[0.0, 0.0, 5.0], [30.0, 0.0, 0.0], [0.0, 70.0, 0.0]])?;
    let sizes = Array::from_slice(&cpu, [3], &[100, 200, 300])?;
    (middles.repeat_by(0, &sizes)? + Array::<f64>::uniform(&cpu, [600, 3], 1)?).save_npy(&input)?;
    let mut command = Command::new(program("kmeans")?);
    let run = command
        .arg(input)
        .args(["-k", "3", "--device", device, "-o"])
        .arg(&output)
        .output()?;
    assert_succeeded(&run);
    let text = String::from_utf8(run.stdout)?;
    assert!(text.contains("clusters of [100, 300, 200]"), "{text}");
    let picture = image::open(output)?.into_rgb8();
    let colours: std::collections::HashSet<_> = picture.pixels().collect();
    assert_eq!(colours.len(), 4);
    Ok(())
}
