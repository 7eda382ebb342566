//! One picture on its way to nvJPEG.

use std::sync::OnceLock;

use cuda_driver::{Result, refuse};
use cuda_sys::nvjpeg as sys;

use super::shares::Fit;
use crate::Info;
use crate::raw::{Library, Owned, Pixels};

/// From this size on, the GPU undoes the Huffman coding sooner than a CPU core does.
const GPU_HUFFMAN_PIXELS: usize = 1 << 20;

pub(super) struct Job<'a> {
    /// One whole picture.
    pub(super) file: &'a [u8],
    pub(super) info: &'a Info,
    /// That of `pixels`.
    pub(super) format: sys::nvjpegOutputFormat_t,
    pub(super) pixels: Pixels,
    /// Whether the hardware engines take it, once they have been asked.
    pub(super) is_accepted: OnceLock<bool>,
}

impl Job<'_> {
    pub(super) fn suits_gpu_huffman(&self) -> bool {
        let (width, height) = self.pixels.size;
        self.info.is_one_scan() && width * height >= GPU_HUFFMAN_PIXELS
    }

    pub(super) fn fit(&self, has_engines: bool) -> Fit {
        match has_engines && self.info.is_one_scan() && self.pixels.planes == 1 {
            false => Fit::Lane,
            true if self.suits_gpu_huffman() => Fit::Either,
            true => Fit::Engines,
        }
    }
}

/// nvJPEG's reading of a file. Decoding takes no output size, so each reading is held to the job's.
pub(super) struct Parser(Owned<sys::nvjpegJpegStream>);

impl Parser {
    pub(super) fn new(library: &Library) -> Result<Self> {
        // SAFETY: the handle is live, and the functions are a pair.
        let parsed = unsafe {
            Owned::new(
                |out| sys::nvjpegJpegStreamCreate(library.get(), out),
                sys::nvjpegJpegStreamDestroy,
            )
        };
        parsed.map(Self)
    }

    /// It points into the file that was read last.
    pub(super) fn get(&self) -> sys::nvjpegJpegStream_t {
        self.0.get()
    }

    pub(super) fn read_headers(&mut self, library: &Library, job: &Job<'_>) -> Result<()> {
        let (bytes, len) = (job.file.as_ptr(), job.file.len());
        // SAFETY: the objects are live, and the length is the file's.
        unsafe { sys::nvjpegJpegStreamParseHeader(library.get(), bytes, len, self.get()) }?;
        self.check_size(job)
    }

    pub(super) fn read_all(&mut self, library: &Library, job: &Job<'_>) -> Result<()> {
        let (bytes, len) = (job.file.as_ptr(), job.file.len());
        // SAFETY: the objects are live, and the length is the file's.
        unsafe { sys::nvjpegJpegStreamParse(library.get(), bytes, len, 0, 0, self.get()) }?;
        self.check_size(job)
    }

    fn check_size(&self, job: &Job<'_>) -> Result<()> {
        let (mut width, mut height) = (0, 0);
        // SAFETY: a file has been read.
        unsafe { sys::nvjpegJpegStreamGetFrameDimensions(self.get(), &mut width, &mut height) }?;
        let (columns, rows) = job.pixels.size;
        if (width as usize, height as usize) != (columns, rows) {
            refuse!(
                "the JPEG file is damaged: it gives its size as both {columns} x {rows} and \
                 {width} x {height}"
            );
        }
        Ok(())
    }
}
