//! Generated kernels for batches of small matrices, where a library's launches and copies would take
//! longer than the arithmetic.
//!
//! | word | meaning |
//! |---|---|
//! | team | the threads that work on one matrix; each is a *lane*. A group holds several teams |
//! | tile | the team's shared memory: `A`, and to its right `B` or the identity |
//! | slot | a word of the status, which keeps the first matrix that has failed in one way |
//!
//! Take 10,000 systems of 16 x 16. A team has 16 lanes, one for each row, and a group 8 teams. The
//! team copies `A` and `b` into a tile of 16 x 17, eliminates column by column with barriers between
//! the steps, and writes `x`. Every team takes the same steps, so all reach each barrier.
//!
//! The sizes of the matrices are constants, so each size has its own kernel. The count and the
//! strides are arguments.

mod eliminate;
mod reflect;
mod tile;

use std::hash::{Hash, Hasher};

use cuda_kernel_ir::launch::{Access, Argument, Buffer, Launch};
use cuda_kernel_ir::thread::Unit;
use cuda_kernel_ir::{Dialect, Profile, Scalar, ScalarType, Scheduled};
use smallvec::SmallVec;

use self::tile::Tile;
use super::{Cause, DenseBatch, Failure, Task};
use crate::ErrorKind;
use crate::backend::written::Written;
use crate::backend::{Backend, Storage};
use crate::error::{Error, Result};
use crate::routines::Call;

/// The most rows, columns and right-hand sides.
const MOST: usize = 32;
/// The most cells of a tile whose elimination is unrolled. Larger ones take too long to compile.
const MOST_UNROLLED: usize = 16 * 20;
/// The threads that a group aims at.
const GROUP_THREADS: usize = 128;

/// The slots: one for a NaN in each input, and then one for each pivot.
const FIRST_PIVOT_SLOT: usize = 2;
const SLOTS: usize = FIRST_PIVOT_SLOT + MOST;
/// What a slot holds while nothing has failed.
const CLEAR: u32 = u32::MAX;

/// How many matrices there are, their size, and the columns of `B`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    pub(crate) count: usize,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) sides: usize,
}

/// All that the source of a kernel depends on, but the width of its indexes.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Plan {
    task: Task,
    element: ScalarType,
    rows: usize,
    columns: usize,
    /// The columns of a tile.
    width: usize,
    lanes: usize,
    teams: usize,
    /// Whether each pivot has code of its own, in which loops have no counters and addresses are constants.
    is_unrolled: bool,
}

impl Plan {
    /// The plan, if the back end compiles kernels and the matrices are small enough for it.
    pub(crate) fn new(
        task: Task,
        element: ScalarType,
        sizes: Sizes,
        backend: &dyn Backend,
    ) -> Option<Self> {
        let (profile, Sizes { rows, columns, .. }) = (backend.compiler()?.profile(), sizes);
        let (width, lanes) = match task {
            Task::Solve | Task::Substitute(_) | Task::Cholesky | Task::Lu => {
                (columns + sizes.sides, rows)
            }
            Task::Qr { .. } => (columns + rows, MOST.min(columns + rows)),
            _ => return None,
        };
        if rows == 0 || rows.max(columns).max(sizes.sides) > MOST || sizes.count >= 1 << 31 {
            return None;
        }
        let by_threads = profile.group_size.min(GROUP_THREADS) / lanes;
        let teams = by_threads.min(profile.local_bytes / (rows * (width | 1) * element.size()));
        (teams > 0).then_some(Self {
            task,
            element,
            rows,
            columns,
            width,
            lanes,
            teams,
            is_unrolled: profile.dialect == Dialect::Cuda
                && matches!(task, Task::Solve | Task::Lu)
                && element.is_float()
                && rows * width <= MOST_UNROLLED,
        })
    }

    /// Runs the call, and waits to see whether it has failed.
    pub(super) fn run(
        self,
        call: &Call,
        batch: &DenseBatch,
        backend: &dyn Backend,
        inputs: &[Storage],
        outputs: &mut [Option<Storage>],
    ) -> Result<()> {
        if backend.is_capturing() {
            let message = format!("{call} waits to check its result, which a capture cannot");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let wanted: SmallVec<[bool; 3]> = outputs.iter().map(Option::is_some).collect();
        let mut written: SmallVec<[Storage; 4]> =
            outputs.iter_mut().flat_map(Option::take).collect();
        written.push(backend.upload(ScalarType::U32, bytemuck::cast_slice(&[CLEAR; SLOTS]))?);

        let lengths = call.inputs.iter().map(|input| input.buffer_len);
        let lengths = lengths.chain(call.outputs.iter().map(|output| output.signature.len()));
        let wide = lengths.max().unwrap_or(0).max(batch.count) >= 1 << 31;
        let mut numbers: SmallVec<[usize; 9]> = smallvec::smallvec![batch.count];
        for input in [Some(batch.a), batch.b].into_iter().flatten() {
            numbers.extend([input.layout.offset, input.layout.batch_step]);
            numbers.extend(input.steps());
        }
        let schedule = |profile: &Profile| {
            let teams = (profile.group_size / self.lanes).clamp(1, self.teams);
            Self { teams, ..self }.schedule(wide, &wanted, &numbers)
        };
        let inputs: SmallVec<[&Storage; 2]> = inputs.iter().collect();
        let key = |mut key: &mut dyn Hasher| (self, wide, &wanted, &numbers).hash(&mut key);
        let kernel = Written {
            key: &key,
            schedule: &schedule,
        };
        let compiler = backend.compiler().expect("it gave the plan");
        // SAFETY: a team reads only its own matrices, where the call's layouts put them, and writes
        // only their share of each output. The status has a slot for each pivot.
        unsafe { compiler.run_written(&kernel, &inputs, &mut written) }?;

        let mut slots = [CLEAR; SLOTS];
        let status = written.pop().expect("it was pushed");
        backend.download(&status, bytemuck::cast_slice_mut(&mut slots))?;
        if let Some(failure) = self.first_failure(&slots) {
            return Err(failure.error(batch));
        }
        let places = outputs.iter_mut().zip(wanted).filter(|(_, wanted)| *wanted);
        for ((place, _), storage) in places.zip(written) {
            *place = Some(storage);
        }
        Ok(())
    }

    /// `numbers` are the count, and the offset and three steps of each input.
    fn schedule(self, wide: bool, wanted: &[bool], numbers: &[usize]) -> Scheduled {
        let inputs = numbers.len() / 4;
        let mut tile = Tile::new(self, inputs, wanted);
        match self.task {
            Task::Solve => eliminate::solve(&mut tile),
            Task::Substitute(triangle) => eliminate::solve_triangle(&mut tile, triangle),
            Task::Cholesky => eliminate::cholesky(&mut tile),
            Task::Lu => eliminate::lu(&mut tile),
            Task::Qr { full } => reflect::qr(&mut tile, full),
            task => unreachable!("{task:?} has no plan"),
        }

        let outputs = wanted.iter().filter(|&&wanted| wanted).count();
        let buffers = (0..inputs).map(|number| (Buffer::Input(number), Access::Read));
        let buffers = buffers
            .chain((0..outputs).map(|number| (Buffer::Output(number), Access::Write)))
            .chain([(Buffer::Output(outputs), Access::ReadWrite)]);
        let values = numbers.iter().map(|&number| match wide {
            true => Scalar::from(number as u64),
            false => Scalar::from(number as u32),
        });
        let arguments = buffers.map(|(buffer, access)| Argument::Buffer(buffer, access));
        let launch = Launch {
            entry: tile::ENTRY,
            groups: [numbers[0].div_ceil(self.teams) as u32, 1, 1],
            group_size: self.group_size(),
            shared_bytes: 0,
            arguments: arguments.chain(values.map(Argument::Value)).collect(),
        };
        let unit = Unit {
            index: if wide {
                ScalarType::U64
            } else {
                ScalarType::U32
            },
            functions: vec![tile.finish()],
        };
        Scheduled {
            unit,
            launches: vec![launch],
            scratch: Vec::new(),
        }
    }

    fn group_size(self) -> [u32; 3] {
        [(self.lanes * self.teams) as u32, 1, 1]
    }

    fn first_failure(self, slots: &[u32; SLOTS]) -> Option<Failure> {
        let failed = slots
            .iter()
            .enumerate()
            .filter(|&(_, &matrix)| matrix != CLEAR);
        let failures = failed.map(|(slot, &matrix)| Failure {
            cause: match (slot, self.task) {
                (0, _) => Cause::NotFinite,
                (1, _) => Cause::SidesNotFinite,
                (_, Task::Cholesky) => Cause::Indefinite,
                _ => Cause::Singular,
            },
            matrix: matrix as usize,
            pivot: slot.saturating_sub(FIRST_PIVOT_SLOT),
        });
        failures.min()
    }
}
