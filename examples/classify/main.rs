//! Says what photographs show, with ResNet-18 on cuDNN.
//!
//! The weights are the file `model.safetensors` of `timm/resnet18.a1_in1k`, from Hugging Face.
//!
//! `cargo run --release --features classify --example classify -- --weights model.safetensors cat.jpg`

mod resnet;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use image::GenericImageView;
use image::imageops::{self, FilterType};
use managed_cuda::half::{bf16, f16};
use managed_cuda::prelude::*;
use resnet::{CLASSES, ResNet, SIDE};
use safetensors::{Dtype, SafeTensors};
use support::{Picture, say};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// How these weights expect a picture: its shorter side before the middle is cut out, and the mean
/// and deviation of each channel.
const SHORTER_SIDE: u32 = 235;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const MOST_IN_A_BATCH: usize = 64;

/// Prints the five likeliest of ImageNet's 1,000 classes for each picture.
#[derive(Parser)]
#[command(name = "classify")]
struct Options {
    /// ResNet-18's weights, such as model.safetensors of timm/resnet18.a1_in1k on Hugging Face
    #[arg(long, value_name = "FILE")]
    weights: PathBuf,
    /// The names of the classes, one on each line [default: only their numbers are printed]
    #[arg(long, value_name = "FILE")]
    names: Option<PathBuf>,
    /// PNG or JPEG pictures. One that cannot be read is reported, and the rest are still classified
    #[arg(required = true, value_name = "PICTURE")]
    pictures: Vec<PathBuf>,
}

fn tensor(file: &SafeTensors<'_>, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    let tensor = (file.tensor(name))
        .map_err(|_| format!("the weights are not ResNet-18's: they have no `{name}`"))?;
    if tensor.shape() != shape {
        let found = tensor.shape();
        return Err(format!(
            "the weights are not ResNet-18's: `{name}` is {found:?}, not {shape:?}"
        )
        .into());
    }
    let (pairs, fours) = (tensor.data().as_chunks().0, tensor.data().as_chunks().0);
    Ok(match tensor.dtype() {
        Dtype::F32 => fours.iter().map(|&x| f32::from_le_bytes(x)).collect(),
        Dtype::F16 => pairs
            .iter()
            .map(|&x| f16::from_le_bytes(x).to_f32())
            .collect(),
        Dtype::BF16 => pairs
            .iter()
            .map(|&x| bf16::from_le_bytes(x).to_f32())
            .collect(),
        other => {
            return Err(format!("the weights' `{name}` is {other:?}, not F32, F16 or BF16").into());
        }
    })
}

fn names(path: &Path) -> Result<Vec<String>> {
    let text = fs::read_to_string(path).map_err(|error| cannot_read(path, error))?;
    let names: Vec<_> = text
        .trim_start_matches('\u{feff}')
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(String::from)
        .collect();
    if names.len() != CLASSES {
        let why = format!(
            "it has {} lines, and there are {CLASSES} classes",
            names.len()
        );
        return Err(cannot_read(path, why).into());
    }
    Ok(names)
}

fn cannot_read(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot read {}: {why}", path.display())
}

/// The middle of a picture, as the network takes it. Alpha is ignored.
fn prepare(path: &Path) -> Result<Vec<f16>> {
    let whole = Picture::read(path)?.pixels.into_rgb8();
    let shorter = whole.width().min(whole.height());
    // Most of a thin strip is never seen, and would be huge if it were enlarged.
    let [width, height] = [whole.width(), whole.height()].map(|len| len.min(4 * shorter));
    let (left, top) = ((whole.width() - width) / 2, (whole.height() - height) / 2);
    let part = imageops::crop_imm(&whole, left, top, width, height);

    let [width, height] = [width, height].map(|len| len * SHORTER_SIDE / shorter);
    // Rows first, and rounded to bytes in between, gives the pixels that PyTorch gets from Pillow.
    let rows = imageops::resize(&*part, width, part.height(), FilterType::CatmullRom);
    let scaled = imageops::resize(&rows, width, height, FilterType::CatmullRom);
    let side = SIDE as u32;
    let [left, top] =
        [width, height].map(|len| (f64::from(len - side) / 2.0).round_ties_even() as u32);
    let middle = imageops::crop_imm(&scaled, left, top, side, side).to_image();
    let normalise = |(index, &sample): (usize, &u8)| {
        f16::from_f32((f32::from(sample) / 255.0 - MEAN[index % 3]) / DEVIATION[index % 3])
    };
    Ok(middle.iter().enumerate().map(normalise).collect())
}

fn print_top_five(path: &Path, scores: &[f16], names: Option<&[String]>) -> Result<()> {
    if !scores.iter().all(|score| score.is_finite()) {
        return Err(format!(
            "these weights give {} scores that are not finite in f16",
            path.display()
        )
        .into());
    }
    let mut classes: Vec<usize> = (0..CLASSES).collect();
    classes.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let odds = |score: &f16| (score.to_f32() - scores[classes[0]].to_f32()).exp();
    let total: f32 = scores.iter().map(odds).sum();
    say!("{}", path.display());
    for &class in &classes[..5] {
        let name = names
            .map(|names| format!("  {}", names[class]))
            .unwrap_or_default();
        say!(
            "{:7.2}%  class {class:3}{name}",
            100.0 * odds(&scores[class]) / total
        );
    }
    Ok(())
}

fn run(options: &Options) -> Result<ExitCode> {
    let names = options.names.as_deref().map(names).transpose()?;
    let path = &options.weights;
    let bytes = fs::read(path).map_err(|error| cannot_read(path, error))?;
    let file = SafeTensors::deserialize(&bytes).map_err(|error| {
        cannot_read(path, format!("it is not a whole safetensors file: {error}"))
    })?;
    let stream = Context::new(0)?.new_stream()?;
    let network = ResNet::new(&stream, &|name, shape| tensor(&file, name, shape))?;

    let mut code = ExitCode::SUCCESS;
    for batch in options.pictures.chunks(MOST_IN_A_BATCH) {
        let (mut paths, mut samples) = (Vec::new(), Vec::new());
        for path in batch {
            match prepare(path) {
                Ok(picture) => {
                    paths.push(path);
                    samples.extend(picture);
                }
                Err(error) => code = report(&*error),
            }
        }
        if paths.is_empty() {
            continue;
        }
        // Each size of batch needs plans of its own, and before CUDA 12.8.1 one row can have no bias.
        samples.resize(paths.len().next_multiple_of(8) * SIDE * SIDE * 3, f16::ZERO);
        let scores = stream.download(&network.scores(&stream.upload(&samples)?)?)?;
        for (path, scores) in paths.iter().zip(scores.chunks(CLASSES)) {
            print_top_five(path, scores, names.as_deref())?;
        }
    }
    Ok(code)
}

fn report(error: &dyn Error) -> ExitCode {
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn main() -> ExitCode {
    run(&Options::parse()).unwrap_or_else(|error| report(&*error))
}
