//! Decoding without the hardware engines. A *lane* is what one thread needs for that.

use std::ptr;

use cuda_driver::{Result, Stream};
use cuda_sys::nvjpeg::{self as sys, nvjpegBackend_t};

use super::job::{Job, Parser};
use crate::raw::{Library, Owned, then_wait};

pub(super) struct Lane {
    cpu_huffman: Method,
    gpu_huffman: Method,
    parser: Parser,
    parameters: Owned<sys::nvjpegDecodeParams>,
    pinned: Owned<sys::nvjpegBufferPinned>,
    device: Owned<sys::nvjpegBufferDevice>,
}

struct Method {
    state: Owned<sys::nvjpegJpegState>,
    decoder: Owned<sys::nvjpegJpegDecoder>,
}

impl Method {
    fn new(library: &Library, backend: nvjpegBackend_t) -> Result<Self> {
        // SAFETY: the handle is live, and each object is given its own way to be destroyed.
        unsafe {
            let decoder = Owned::new(
                |out| sys::nvjpegDecoderCreate(library.get(), backend, out),
                sys::nvjpegDecoderDestroy,
            )?;
            let state = Owned::new(
                |out| sys::nvjpegDecoderStateCreate(library.get(), decoder.get(), out),
                sys::nvjpegJpegStateDestroy,
            )?;
            Ok(Self { state, decoder })
        }
    }
}

impl Lane {
    pub(super) fn new(library: &Library) -> Result<Self> {
        let handle = library.get();
        Ok(Self {
            cpu_huffman: Method::new(library, nvjpegBackend_t::NVJPEG_BACKEND_HYBRID)?,
            gpu_huffman: Method::new(library, nvjpegBackend_t::NVJPEG_BACKEND_GPU_HYBRID)?,
            parser: Parser::new(library)?,
            // SAFETY: the handle is live, and the functions are a pair.
            parameters: unsafe {
                Owned::new(
                    |out| sys::nvjpegDecodeParamsCreate(handle, out),
                    sys::nvjpegDecodeParamsDestroy,
                )
            }?,
            // SAFETY: as above, and null selects the default allocator.
            pinned: unsafe {
                Owned::new(
                    |out| sys::nvjpegBufferPinnedCreate(handle, ptr::null_mut(), out),
                    sys::nvjpegBufferPinnedDestroy,
                )
            }?,
            // SAFETY: as above.
            device: unsafe {
                Owned::new(
                    |out| sys::nvjpegBufferDeviceCreate(handle, ptr::null_mut(), out),
                    sys::nvjpegBufferDeviceDestroy,
                )
            }?,
        })
    }

    /// Decodes on `stream`, and waits.
    ///
    /// # Safety
    /// No other work uses the job's pixels. The lane was made from `library`, whose context is current
    /// and is that of `stream`.
    pub(super) unsafe fn decode(
        &mut self,
        library: &Library,
        stream: &Stream,
        job: &Job<'_>,
    ) -> Result<()> {
        self.parser.read_all(library, job)?;
        let (parsed, parameters) = (self.parser.get(), self.parameters.get());
        // SAFETY: the object is live, and this lane's alone.
        unsafe { sys::nvjpegDecodeParamsSetOutputFormat(parameters, job.format) }?;
        let method = self.method_for(job);
        let (decoder, state) = (method.decoder.get(), method.state.get());
        let (handle, stream, mut output) = (library.get(), stream.as_raw(), job.pixels.to_raw());
        // SAFETY: the buffers are idle, since every decode waits. The parser has checked the size of
        // the output, and the file outlives the wait.
        unsafe {
            sys::nvjpegStateAttachPinnedBuffer(state, self.pinned.get())?;
            sys::nvjpegStateAttachDeviceBuffer(state, self.device.get())?;
            then_wait(stream, || {
                sys::nvjpegDecodeJpegHost(handle, decoder, state, parameters, parsed)?;
                sys::nvjpegDecodeJpegTransferToDevice(handle, decoder, state, parsed, stream)?;
                sys::nvjpegDecodeJpegDevice(handle, decoder, state, &mut output, stream)?;
                Ok(())
            })
        }
    }

    /// The parser has read the job's file.
    fn method_for(&self, job: &Job<'_>) -> &Method {
        let mut refusal = 1;
        let (decoder, parsed) = (self.gpu_huffman.decoder.get(), self.parser.get());
        let parameters = self.parameters.get();
        let suits_gpu = job.suits_gpu_huffman()
            // SAFETY: the objects are live, as is the file that the parser points into.
            && unsafe { sys::nvjpegDecoderJpegSupported(decoder, parsed, parameters, &mut refusal) }
                .is_ok()
            && refusal == 0;
        match suits_gpu {
            true => &self.gpu_huffman,
            false => &self.cpu_huffman,
        }
    }
}
