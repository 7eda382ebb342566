//! Sharing a batch between the hardware engines and the lanes.

use cuda_driver::{ErrorKind, Result, Stream};
use cuda_sys::nvjpeg::nvjpegBackend_t;

use super::hardware::Hardware;
use super::idle::Idle;
use super::job::Job;
use super::lane::Lane;
use super::shares::{FEED, Share, shares};
use crate::raw::Library;
use crate::threads;

pub(super) struct Engines {
    hardware: Option<Hardware>,
    lanes: Idle<Lane>,
    library: Library,
}

impl Engines {
    pub(super) fn new(wants_hardware: bool) -> Result<Self> {
        Ok(Self {
            library: Library::open(nvjpegBackend_t::NVJPEG_BACKEND_DEFAULT)?,
            hardware: wants_hardware.then(Hardware::open).transpose()?.flatten(),
            lanes: Idle::new(),
        })
    }

    pub(super) fn has_hardware(&self) -> bool {
        self.hardware.is_some()
    }

    /// Decodes each job, on up to one thread for each of `streams`, and says how each went.
    ///
    /// # Safety
    /// No other work uses the jobs' pixels, and those that are interleaved have one format. The streams
    /// are of the current context, in which `self` was made.
    pub(super) unsafe fn decode(
        &mut self,
        streams: &[Stream],
        jobs: &[Job<'_>],
    ) -> Result<Vec<Result<()>>> {
        let engines = self.hardware.as_ref().map_or(0, |it| it.engines);
        let pictures = jobs
            .iter()
            .map(|job| (job.fit(engines > 0), job.file.len()));
        let mut round = shares(&Vec::from_iter(pictures), streams.len(), engines);
        let mut outcomes = vec![None; jobs.len()];
        while !round.is_empty() {
            let mut workers = Vec::from_iter(streams);
            let decoded = threads::map(&mut workers, &round, |stream, share| {
                // SAFETY: as the caller promises; each job is in one share.
                let decode = || unsafe { self.decode_share(stream, share, jobs) };
                stream.context().with_current(decode)
            });
            for (share, decoded) in round.into_iter().zip(decoded) {
                match (share, decoded) {
                    (_, Err(fault)) if fault.kind() == ErrorKind::DeviceFault => return Err(fault),
                    (_, Ok(done)) => done.into_iter().for_each(|at| outcomes[at] = Some(Ok(()))),
                    (Share::Lane(at), Err(error)) => {
                        outcomes[at] = Some(Err(error.during("decoding the JPEG file")));
                    }
                    (Share::Feed(_) | Share::Screen(_), Err(_)) => {}
                }
            }
            // The engines do not say which file made them fail, so the lanes try each.
            let left = (0..jobs.len()).filter(|&at| outcomes[at].is_none());
            round = left.map(Share::Lane).collect();
        }
        Ok(outcomes.into_iter().flatten().collect())
    }

    /// Gives the indexes of the jobs that are done, which are not those that the engines decline.
    ///
    /// # Safety
    /// As for [`decode`](Self::decode), and no other thread works on these jobs or on `stream`.
    unsafe fn decode_share(
        &self,
        stream: &Stream,
        share: &Share,
        jobs: &[Job<'_>],
    ) -> Result<Vec<usize>> {
        match (share, &self.hardware) {
            (&Share::Lane(at), _) => {
                // SAFETY: as the caller promises.
                let decode =
                    |lane: &mut Lane| unsafe { lane.decode(&self.library, stream, &jobs[at]) };
                self.lanes.lend(|| Lane::new(&self.library), decode)?;
                Ok(vec![at])
            }
            (Share::Screen(files), Some(hardware)) => {
                files.iter().for_each(|&at| _ = hardware.accepts(&jobs[at]));
                Ok(Vec::new())
            }
            (Share::Feed(files), Some(hardware)) => {
                let mut done = Vec::new();
                for feed in files.chunks(FEED) {
                    let (indexes, accepted): (Vec<_>, Vec<_>) =
                        (feed.iter().map(|&at| (at, &jobs[at])))
                            .filter(|(_, job)| hardware.accepts(job))
                            .unzip();
                    // SAFETY: as the caller promises.
                    match unsafe { hardware.decode(stream, &accepted) } {
                        Ok(()) => done.extend(indexes),
                        Err(fault) if fault.kind() == ErrorKind::DeviceFault => return Err(fault),
                        Err(_) => {}
                    }
                }
                Ok(done)
            }
            (Share::Feed(_) | Share::Screen(_), None) => Ok(Vec::new()),
        }
    }
}
