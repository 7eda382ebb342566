//! Compiles the kernels of a plan side by side, before its first step runs.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cuda_kernel_ir::fft::Transform;
use cuda_kernel_ir::fused::FusedKernel;
use cuda_kernel_ir::jobs::Job;

use super::Cuda;
use crate::planner::Work;
use crate::routines::fft::Fused;

/// Part of NVRTC's work is serial, so more threads gain little.
const MOST_THREADS: usize = 8;

enum Missing<'a> {
    Kernel(&'a FusedKernel),
    Job(Job),
    Transform(&'a Transform),
}

impl Cuda {
    /// A failure is left for the step, which meets it again.
    pub(super) fn compile_missing(&self, plan: &mut dyn Iterator<Item = &Work>) {
        let (kernels, profile) = (&self.shared.kernels, &self.shared.profile);
        let missing = plan.filter_map(|work| match work {
            Work::Kernel(kernel) => kernels
                .lacks(kernel, profile)
                .then_some(Missing::Kernel(kernel)),
            Work::Routine(call) => match call.routine.downcast() {
                Some(Fused(transform)) => kernels
                    .lacks(transform, profile)
                    .then_some(Missing::Transform(transform)),
                None => (call.routine.job(call))
                    .filter(|job| kernels.lacks(job, profile))
                    .map(Missing::Job),
            },
        });
        let missing: Vec<_> = missing.collect();
        if missing.len() < 2 {
            return;
        }
        // A plan often has one kernel in several shapes, and new shapes often need nothing compiled.
        let mut units = Vec::new();
        let is_new = |one: &&Missing| {
            let unit = match one {
                Missing::Kernel(kernel) => kernels.lacking_unit(*kernel, profile),
                Missing::Job(job) => kernels.lacking_unit(job, profile),
                Missing::Transform(transform) => kernels.lacking_unit(*transform, profile),
            };
            (unit.filter(|unit| !units.contains(unit))).is_some_and(|unit| {
                units.push(unit);
                true
            })
        };
        let (new, next): (Vec<_>, _) =
            (missing.iter().filter(is_new).collect(), AtomicUsize::new(0));
        // Other threads would not know that this one is in a stream callback, where nothing may load.
        if new.len() < 2 || self.stream.context().with_current(|| Ok(())).is_err() {
            return;
        }
        let work = || {
            while let Some(one) = new.get(next.fetch_add(1, Ordering::Relaxed)) {
                let _ = match one {
                    Missing::Kernel(kernel) => self.prepare(kernel, profile),
                    Missing::Job(job) => kernels.prepare(job, profile, |it| self.compile(it)),
                    Missing::Transform(transform) => {
                        kernels.prepare(*transform, profile, |it| self.compile(it))
                    }
                };
            }
        };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        thread::scope(|scope| {
            for _ in 1..new.len().min(cores).min(MOST_THREADS) {
                // If no thread is to be had, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
    }
}
