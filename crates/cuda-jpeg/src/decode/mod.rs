//! Decoding: each file is checked on the host, decoded by the engines or a lane, and then, if need be,
//! combined from planes and turned.

mod combine;
mod engines;
mod hardware;
mod idle;
mod job;
mod lane;
mod settings;
mod shares;
mod task;
mod turn;

use std::fmt;

use cuda_driver::{Context, Result, Stream, refuse};

use self::engines::Engines;
pub use self::settings::DecoderBuilder;
use self::settings::Picture;
use self::task::{Kernels, Task};
use crate::raw::Codec;
use crate::{Image, ImageViewMut, PixelFormat, threads};

/// Decodes JPEG files into device memory. Making one is slow, so keep it.
///
/// A call waits for the earlier work on its stream, and returns when the pictures are complete. To
/// overlap decoding with other work, give it a stream and a thread of its own.
///
/// ```no_run
/// use cuda_jpeg::{C3, Decoder};
///
/// let stream = cuda_driver::Context::new(0)?.new_stream()?;
/// let mut decoder = Decoder::new(stream.context())?;
/// let photo = decoder.decode::<C3>(&stream, &std::fs::read("photo.jpg")?)?;
/// assert_eq!(photo.download(&stream)?.len(), photo.width() * photo.height() * 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Decoder {
    codec: Codec<Engines>,
    settings: DecoderBuilder,
    has_hardware: bool,
    /// One for each thread that has worked on a batch.
    streams: Vec<Stream>,
    kernels: Kernels,
}

impl Decoder {
    /// A decoder with the default [options](DecoderBuilder).
    #[doc(alias = "nvjpegCreateSimple")]
    pub fn new(context: &Context) -> Result<Self> {
        Self::builder().build(context)
    }

    /// The default options, to change.
    #[doc(alias = "nvjpegCreateEx")]
    pub fn builder() -> DecoderBuilder {
        DecoderBuilder::new()
    }

    fn create(context: &Context, settings: DecoderBuilder) -> Result<Self> {
        let mut has_hardware = false;
        let codec = Codec::create(context, "creating a JPEG decoder", || {
            Engines::new(settings.wants_hardware).inspect(|it| has_hardware = it.has_hardware())
        })?;
        Ok(Self {
            codec,
            settings,
            has_hardware,
            streams: Vec::new(),
            kernels: Kernels::default(),
        })
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.codec.context()
    }

    /// Whether it uses JPEG engines, for the files that they can decode.
    pub fn has_hardware(&self) -> bool {
        self.has_hardware
    }

    /// Decodes a file into a new image, of [`C3`](crate::C3) for colour or [`C1`](crate::C1) for grey.
    ///
    /// # Errors
    /// If the file fails the [checks](DecoderBuilder::check), or nvJPEG finds it damaged.
    #[doc(alias = "nvjpegDecode")]
    pub fn decode<C: PixelFormat>(&mut self, stream: &Stream, file: &[u8]) -> Result<Image<u8, C>> {
        self.decode_batch(stream, &[file])?.remove(0)
    }

    /// Decodes files of any sizes and kinds together, which is several times as fast as one by one.
    ///
    /// ```no_run
    /// # use cuda_jpeg::{C3, Decoder};
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let files = [std::fs::read("a.jpg")?, std::fs::read("b.jpg")?];
    /// for picture in Decoder::new(stream.context())?.decode_batch::<C3>(&stream, &files)? {
    ///     match picture {
    ///         Ok(image) => println!("{} x {}", image.width(), image.height()),
    ///         Err(error) => println!("skipped: {error}"),
    ///     }
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Each file has its own result. The outer error is one that concerns them all, such as a fault.
    #[doc(alias = "nvjpegDecodeBatched")]
    pub fn decode_batch<C: PixelFormat>(
        &mut self,
        stream: &Stream,
        files: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Result<Image<u8, C>>>> {
        let pictures = self.admit_all(files);
        let mut images = Vec::from_iter(pictures.iter().map(|picture| {
            let (width, height) = picture.as_ref().map_err(Clone::clone)?.output_size();
            Image::new(stream, width, height)
        }));
        let tasks = pictures
            .into_iter()
            .zip(&mut images)
            .map(|(picture, image)| {
                let output = image.as_mut().map_err(|error| error.clone())?.view_mut();
                Task::new(stream, picture?, output)
            });
        let outcomes = self.run(stream, tasks.collect())?;
        let pairs = outcomes.into_iter().zip(images);
        Ok(pairs.map(|(outcome, image)| outcome.and(image)).collect())
    }

    /// [`decode`](Self::decode), into an image or a region that has the picture's size.
    ///
    /// ```no_run
    /// # use cuda_jpeg::{C3, Decoder, Image};
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let mut wall = Image::<u8, C3>::zeros(&stream, 3840, 1080)?;
    /// let right_half = wall.region_mut(1920.., ..)?;
    /// Decoder::new(stream.context())?.decode_into(&stream, &std::fs::read("frame.jpg")?, right_half)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Also if the sizes differ. Damage that only nvJPEG finds may leave `output` partly written.
    pub fn decode_into<'a, C: PixelFormat>(
        &mut self,
        stream: &Stream,
        file: &[u8],
        output: impl Into<ImageViewMut<'a, u8, C>>,
    ) -> Result<()> {
        self.decode_batch_into(stream, &[file], [output])?.remove(0)
    }

    /// [`decode_batch`](Self::decode_batch), into one image or region for each file.
    ///
    /// ```no_run
    /// # use cuda_jpeg::{C3, Decoder, Image};
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// # let files: Vec<Vec<u8>> = Vec::new();
    /// // One buffer of [files, 224, 224, 3].
    /// let mut stack = stream.alloc::<u8>(files.len() * 224 * 224 * 3)?;
    /// let layers = (stack.slice_mut(..).chunks(224 * 224 * 3))
    ///     .map(|layer| Image::<u8, C3, _>::from_memory(layer, 224, 224, 224 * 3))
    ///     .collect::<Result<Vec<_>, _>>()?;
    /// for outcome in Decoder::new(stream.context())?.decode_batch_into(&stream, &files, layers)? {
    ///     outcome?;
    /// }
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn decode_batch_into<'a, C: PixelFormat>(
        &mut self,
        stream: &Stream,
        files: &[impl AsRef<[u8]>],
        outputs: impl IntoIterator<Item: Into<ImageViewMut<'a, u8, C>>>,
    ) -> Result<Vec<Result<()>>> {
        let mut outputs = Vec::from_iter(outputs.into_iter().map(Into::into));
        if outputs.len() != files.len() {
            refuse!(
                "there are {} files, but {} outputs",
                files.len(),
                outputs.len()
            );
        }
        let tasks = (self.admit_all(files).into_iter().zip(&mut outputs))
            .map(|(picture, output)| Task::new(stream, picture?, output.view_mut()));
        self.run(stream, tasks.collect())
    }

    fn admit_all<'a>(&self, files: &'a [impl AsRef<[u8]>]) -> Vec<Result<Picture<'a>>> {
        /// Checking this much takes longer than starting a thread.
        const BYTES_PER_THREAD: usize = 4 << 20;

        let files = Vec::from_iter(files.iter().map(AsRef::as_ref));
        let bytes = (files.iter()).fold(0, |sum, file| file.len().saturating_add(sum));
        let count = (bytes / BYTES_PER_THREAD).clamp(1, self.settings.threads);
        let mut workers = vec![&self.settings; count];
        threads::map(&mut workers, &files, |settings, &file| settings.admit(file))
    }

    /// Does the tasks that are not errors already.
    fn run<C: PixelFormat>(
        &mut self,
        stream: &Stream,
        mut tasks: Vec<Result<Task<'_, C>>>,
    ) -> Result<Vec<Result<()>>> {
        let (jobs, accesses): (Vec<_>, Vec<_>) = tasks.iter_mut().flatten().map(Task::job).unzip();
        if jobs.is_empty() {
            return Ok(tasks.into_iter().map(|refused| refused.map(drop)).collect());
        }
        while self.streams.len() < self.settings.threads.min(jobs.len()) {
            self.streams.push(self.codec.context().new_stream()?);
        }
        // SAFETY: each job's pixels are declared, and `run` has waited for their other users. The
        // engines wait for their own streams.
        let decoded = unsafe {
            self.codec
                .run(stream, "decoding JPEG", &accesses, |engines, _| {
                    engines.decode(&self.streams, &jobs)
                })
        }?;
        let mut decoded = decoded.into_iter();
        let outcomes = Vec::from_iter(tasks.into_iter().map(|task| {
            let task = task?;
            decoded.next().expect("each job has an outcome")?;
            task.finish(stream, &mut self.kernels)
        }));
        stream.synchronize()?;
        Ok(outcomes)
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoder")
            .field("settings", &self.settings)
            .field("has_hardware", &self.has_hardware)
            .finish_non_exhaustive()
    }
}
