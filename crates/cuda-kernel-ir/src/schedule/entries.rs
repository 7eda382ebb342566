//! The entries of one kernel as they are added, and the buffers that they share.

use std::convert::identity;

use super::analysis::Analysis;
use super::arguments::Grid;
use super::combine::Combining;
use super::prologue::Prologue;
use super::rows::Rows;
use super::stencil::Stencil;
use super::teams::orient;
use super::writer::Writer;
use super::{map, reduce};
use crate::error::{Result, unsupported};
use crate::fused::{Abilities, Pass, Passes, Stages};
use crate::launch::{Argument, Buffer, Launch};
use crate::thread::Function;

macro_rules! numbered {
    ($($number:literal)*) => {
        &[["compute", "finish"], $([concat!("compute", $number), concat!("finish", $number)]),*]
    };
}

/// The names of each pass's entries.
const NAMES: &[[&str; 2]] =
    numbered!(2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25);
/// The instructions that a GPU runs in the time that it moves one byte.
const BYTE_WEIGHT: usize = 10;

/// Says what each buffer of an entry or of a pass is to the whole kernel.
type Outer<'a> = &'a dyn Fn(Buffer) -> Buffer;

/// What combines the totals that a pass's groups have left in the scratch from `first` on.
struct Second {
    pass: Pass,
    first: usize,
}

#[derive(Default)]
pub(super) struct Entries {
    pub(super) list: Vec<(Function, Launch)>,
    /// The bytes of each temporary buffer.
    pub(super) scratch: Vec<u64>,
}

impl Entries {
    pub(super) fn of(analysis: &Analysis<'_>) -> Result<Self> {
        let (kernel, mut entries) = (analysis.kernel, Self::default());
        if kernel.structure.staging.is_none() {
            if let Some(second) = entries.add_first(analysis, NAMES[0][0], &identity, None)? {
                entries.add_second(analysis, NAMES[0][1], &identity, second)?;
            }
            return Ok(entries);
        }
        let stages = Stages::of(kernel);
        let (kept, reduced, columns) = orient(analysis, false);
        let followed = *if columns { kept } else { reduced }
            .last()
            .expect("an axis");
        let mixed = !analysis.large || analysis.all_run_along(followed);
        let returns = |value| stages.levels[value] > 0;
        let mut outputs = kernel.structure.outputs.iter();
        if (stages.depth > 1 || outputs.any(|output| output.per_point && returns(output.value)))
            && let Some(rows) = Rows::fit(analysis, &stages)
        {
            entries.add(analysis, NAMES[0][0], &identity, |writer| {
                writer.define_uniform_values();
                rows.write(writer)
            })?;
            entries.list[0].0.residents = rows.residents;
            return Ok(entries);
        }

        let abilities = Abilities {
            staged: true,
            mixed,
            byte_weight: BYTE_WEIGHT,
        };
        let Passes { passes, scratch } = Passes::of(kernel, abilities);
        if passes.len() > NAMES.len() {
            let (count, most) = (passes.len(), NAMES.len());
            return Err(unsupported(format!(
                "the kernel needs {count} passes, but {most} is the most"
            )));
        }
        entries.scratch = scratch;
        // A prologue needs shuffles, and a little shared memory that a transposing tile may not leave.
        let may_defer = mixed
            && Combining::of(analysis, false, analysis.profile.group_size) == Combining::Warps;
        let mut open: Option<(&Pass, Second)> = None;
        for (number, (pass, &names)) in passes.iter().zip(NAMES).enumerate() {
            let own = analysis.of_part(&pass.kernel);
            if let Some((earlier, second)) = open.take() {
                let prologue =
                    Prologue::of(earlier, (second.first, second.pass.kernel.points()), pass);
                if let Some(prologue) = prologue.filter(|_| may_defer)
                    && let Some(second) = entries.add_with(&own, names[0], &prologue)
                {
                    open = second.map(|second| (pass, second));
                    continue;
                }
                entries.add_second(
                    analysis,
                    NAMES[number - 1][1],
                    &|buffer| in_whole(earlier, buffer),
                    second,
                )?;
            }
            let second =
                entries.add_first(&own, names[0], &|buffer| in_whole(pass, buffer), None)?;
            open = second.map(|second| (pass, second));
        }
        if let Some((last, second)) = open {
            entries.add_second(
                analysis,
                NAMES[passes.len() - 1][1],
                &|buffer| in_whole(last, buffer),
                second,
            )?;
        }
        Ok(entries)
    }

    /// Adds the first entry of a pass whose reductions, if any, wait for no others.
    fn add_first(
        &mut self,
        analysis: &Analysis<'_>,
        name: &'static str,
        outer: Outer<'_>,
        prologue: Option<&Prologue>,
    ) -> Result<Option<Second>> {
        let (first, mut second) = (self.scratch.len(), None);
        let mut add = |stencil: Option<&Stencil>| {
            self.add(analysis, name, &with_scratch(outer, first), |writer| {
                match prologue {
                    Some(prologue) => prologue.write(writer),
                    None => writer.define_uniform_values(),
                }
                let grid;
                (grid, second) = match (stencil, analysis.kernel.structure.reduced_axes) {
                    (Some(stencil), _) => stencil.write(writer),
                    (None, 0) => (map::write(writer), None),
                    (None, _) => reduce::write(writer, true),
                };
                grid
            })
        };
        // Windows take further arguments and groups, for which the device may have no room.
        let stencil = Stencil::fit(analysis).filter(|stencil| stencil.has_room(analysis));
        if stencil.is_none_or(|stencil| add(Some(&stencil)).is_err()) {
            add(None)?;
        }
        Ok(second.map(|pass: Pass| {
            for (element, buffer) in pass.kernel.structure.inputs.iter().zip(&pass.inputs) {
                if let Buffer::Scratch(_) = buffer {
                    self.scratch
                        .push(element.size() as u64 * pass.kernel.points());
                }
            }
            Second { pass, first }
        }))
    }

    /// [`add_first`](Self::add_first) with a prologue. It adds nothing unless that fits and pays.
    fn add_with(
        &mut self,
        analysis: &Analysis<'_>,
        name: &'static str,
        prologue: &Prologue,
    ) -> Option<Option<Second>> {
        let (scratch, outer) = (self.scratch.len(), |buffer| {
            in_whole(&prologue.pass, buffer)
        });
        let second = self
            .add_first(&prologue.analysis(analysis), name, &outer, Some(prologue))
            .ok()?;
        let (_, launch) = self.list.last()?;
        if launch.threads() == analysis.profile.group_size && prologue.pays(launch.groups[0].into())
        {
            return Some(second);
        }
        self.list.pop();
        self.scratch.truncate(scratch);
        None
    }

    fn add_second(
        &mut self,
        analysis: &Analysis<'_>,
        name: &'static str,
        outer: Outer<'_>,
        Second { pass, first }: Second,
    ) -> Result<()> {
        let outer = |buffer| with_scratch(outer, first)(in_whole(&pass, buffer));
        self.add(&analysis.of_part(&pass.kernel), name, &outer, |writer| {
            writer.define_uniform_values();
            reduce::write(writer, false).0
        })
    }

    fn add(
        &mut self,
        analysis: &Analysis<'_>,
        name: &'static str,
        outer: Outer<'_>,
        write: impl FnOnce(&mut Writer<'_>) -> Grid,
    ) -> Result<()> {
        let mut writer = Writer::new(analysis, Buffer::Input);
        let grid = write(&mut writer);
        let (function, mut launch) = writer.finish(name, grid)?;
        for argument in &mut launch.arguments {
            if let Argument::Buffer(buffer, _) = argument {
                *buffer = outer(*buffer);
            }
        }
        self.list.push((function, launch));
        Ok(())
    }
}

/// The same as `outer`, for a pass whose own scratch starts at `first`.
fn with_scratch(outer: Outer<'_>, first: usize) -> impl Fn(Buffer) -> Buffer {
    move |buffer| match buffer {
        Buffer::Scratch(number) => Buffer::Scratch(first + number),
        other => outer(other),
    }
}

fn in_whole(pass: &Pass, buffer: Buffer) -> Buffer {
    match buffer {
        Buffer::Input(number) => pass.inputs[number],
        Buffer::Output(number) => pass.outputs[number],
        Buffer::Scratch(_) | Buffer::Record => buffer,
    }
}
