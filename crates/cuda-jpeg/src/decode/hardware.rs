//! The JPEG engines of data-centre GPUs. A *feeder* is a thread that hands them files.

use cuda_driver::{ErrorKind, Result, Stream};
use cuda_sys::nvjpeg as sys;

use super::idle::Idle;
use super::job::{Job, Parser};
use crate::raw::{Library, Owned, then_wait};

pub(super) struct Hardware {
    /// How many pictures it decodes at once.
    pub(super) engines: usize,
    states: Idle<Owned<sys::nvjpegJpegState>>,
    parsers: Idle<Parser>,
    library: Library,
}

impl Hardware {
    /// `None` where the device has no engine, or the driver's video library is absent.
    pub(super) fn open() -> Result<Option<Self>> {
        let library = match Library::open(sys::nvjpegBackend_t::NVJPEG_BACKEND_HARDWARE) {
            Ok(library) => library,
            Err(error) if error.kind() == ErrorKind::OutOfMemory => return Err(error),
            Err(_) => return Ok(None),
        };
        // Without an answer, only the speed suffers.
        let (mut engines, mut cores) = (1, 1);
        // SAFETY: the handle is live, and the call writes two integers.
        _ = unsafe { sys::nvjpegGetHardwareDecoderInfo(library.get(), &mut engines, &mut cores) };
        Ok(Some(Self {
            engines: (engines * cores).max(1) as usize,
            states: Idle::new(),
            parsers: Idle::new(),
            library,
        }))
    }

    /// Whether the engines take the job's file. nvJPEG is asked once, by the first thread to come.
    pub(super) fn accepts(&self, job: &Job<'_>) -> bool {
        let ask = |parser: &mut Parser| {
            let (handle, mut refusal) = (self.library.get(), 1);
            parser.read_headers(&self.library, job)?;
            // SAFETY: the objects are live, and the parser has just read the job's file.
            unsafe { sys::nvjpegDecodeBatchedSupported(handle, parser.get(), &mut refusal) }?;
            Ok(refusal == 0)
        };
        let answer = || self.parsers.lend(|| Parser::new(&self.library), ask);
        *job.is_accepted.get_or_init(|| answer().unwrap_or(false))
    }

    /// Decodes all of `jobs`, or fails as a whole, and waits.
    ///
    /// # Safety
    /// It [accepts](Self::accepts) the jobs, which have one format and whose pixels no other work uses.
    /// Its context is current, and is that of `stream`.
    pub(super) unsafe fn decode(&self, stream: &Stream, jobs: &[&Job<'_>]) -> Result<()> {
        let Some(format) = jobs.first().map(|job| job.format) else {
            return Ok(());
        };
        let (handle, stream) = (self.library.get(), stream.as_raw());
        let files = Vec::from_iter(jobs.iter().map(|job| job.file.as_ptr()));
        let lengths = Vec::from_iter(jobs.iter().map(|job| job.file.len()));
        let mut outputs = Vec::from_iter(jobs.iter().map(|job| job.pixels.to_raw()));
        let (files, lengths, outputs) = (files.as_ptr(), lengths.as_ptr(), outputs.as_mut_ptr());
        // SAFETY: the handle is live, and the functions are a pair.
        let new_state = || unsafe {
            Owned::new(
                |out| sys::nvjpegJpegStateCreate(handle, out),
                sys::nvjpegJpegStateDestroy,
            )
        };
        // SAFETY: the three lists have an entry for each job, and outlive the wait. Each output has
        // the size that nvJPEG itself read from the file.
        self.states.lend(new_state, |state| unsafe {
            then_wait(stream, || {
                let (state, count) = (state.get(), jobs.len() as i32);
                sys::nvjpegDecodeBatchedInitialize(handle, state, count, 1, format)?;
                sys::nvjpegDecodeBatched(handle, state, files, lengths, outputs, stream)?;
                Ok(())
            })
        })
    }
}
