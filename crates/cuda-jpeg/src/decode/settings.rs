//! A decoder's options.

use std::borrow::Cow;
use std::num::NonZero;
use std::thread;

use cuda_driver::{Context, Result, refuse};

use super::Decoder;
use crate::file::first_picture;
use crate::{Info, Orientation};

/// The options of a [`Decoder`].
///
/// ```no_run
/// # let context = cuda_driver::Context::new(0)?;
/// let decoder = cuda_jpeg::Decoder::builder()
///     .apply_orientation(true)
///     .max_pixels(50_000_000)
///     .build(&context)?;
/// # Ok::<(), cuda_driver::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct DecoderBuilder {
    applies_orientation: bool,
    max_pixels: u64,
    pub(super) wants_hardware: bool,
    pub(super) threads: usize,
}

/// A file that has passed every check that needs no device.
pub(super) struct Picture<'a> {
    pub(super) file: Cow<'a, [u8]>,
    pub(super) info: Info,
    /// What is to be applied.
    pub(super) orientation: Orientation,
}

impl Picture<'_> {
    pub(super) fn output_size(&self) -> (usize, usize) {
        self.orientation.size_of(self.info.size())
    }
}

impl DecoderBuilder {
    pub(super) fn new() -> Self {
        Self {
            applies_orientation: false,
            max_pixels: 1 << 28,
            wants_hardware: true,
            threads: thread::available_parallelism()
                .map_or(1, NonZero::get)
                .min(16),
        }
    }

    /// Turns each picture upright as its EXIF data says. By default the pixels come as they are stored.
    pub fn apply_orientation(mut self, apply: bool) -> Self {
        self.applies_orientation = apply;
        self
    }

    /// A picture with more pixels is refused before anything is allocated. The default is 2²⁸, which
    /// is 16,384 × 16,384.
    pub fn max_pixels(mut self, pixels: u64) -> Self {
        self.max_pixels = pixels;
        self
    }

    /// Whether to use the GPU's JPEG engines, if it has any. They are used by default.
    pub fn hardware(mut self, hardware: bool) -> Self {
        self.wants_hardware = hardware;
        self
    }

    /// The most CPU threads that work on a batch. The default is one for each core, up to 16. Each keeps
    /// the scratch memory of the largest picture that it has decoded. With one thread, the engines get
    /// every file that they can decode, and a picture's pixels do not depend on the rest of its batch.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Makes the checks that decoding begins with, which need neither a GPU nor nvJPEG.
    ///
    /// ```
    /// let error = cuda_jpeg::Decoder::builder().check(b"GIF89a").unwrap_err();
    /// assert_eq!(error.to_string(), "it is GIF, not JPEG");
    /// ```
    ///
    /// # Errors
    /// If `file` is not a whole JPEG file, is over the [limit](Self::max_pixels), or is 12-bit,
    /// lossless or arithmetic-coded.
    pub fn check(&self, file: &[u8]) -> Result<Info> {
        Ok(self.admit(file)?.info)
    }

    pub(super) fn admit<'a>(&self, file: &'a [u8]) -> Result<Picture<'a>> {
        let info = Info::read(file)?;
        info.check_decodable()?;
        let (width, height) = info.size();
        if width as u64 * height as u64 > self.max_pixels {
            refuse!(
                "the picture has {width} x {height} pixels, over the decoder's limit of {} \
                 (`max_pixels`)",
                self.max_pixels
            );
        }
        Ok(Picture {
            file: first_picture(file, &info)?,
            orientation: match self.applies_orientation {
                true => info.orientation(),
                false => Orientation::Upright,
            },
            info,
        })
    }

    /// Creates the decoder.
    ///
    /// # Errors
    /// If there are no threads, or nvJPEG is not installed.
    pub fn build(&self, context: &Context) -> Result<Decoder> {
        if !(1..=1024).contains(&self.threads) {
            refuse!("a decoder takes 1 to 1024 threads, not {}", self.threads);
        }
        Decoder::create(context, self.clone())
    }
}
