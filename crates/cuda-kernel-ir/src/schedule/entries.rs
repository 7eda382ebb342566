//! The entries of one kernel as they are added, and the buffers that they share.

use super::analysis::Analysis;
use super::arguments::Grid;
use super::rows::Rows;
use super::stencil::Stencil;
use super::teams::orient;
use super::writer::Writer;
use super::{map, reduce};
use crate::error::{Result, unsupported};
use crate::fused::{Abilities, FusedKernel, Pass, Passes, Stages};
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
            entries.add_pass(analysis, NAMES[0], &|buffer| buffer)?;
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
            entries.add(analysis, NAMES[0][0], &|buffer| buffer, |writer| {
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
        for (pass, &names) in passes.iter().zip(NAMES) {
            let own = analysis.of_part(&pass.kernel);
            entries.add_pass(&own, names, &|buffer| in_whole(pass, buffer))?;
        }
        Ok(entries)
    }

    /// Adds the one or two entries of a kernel whose reductions, if any, wait for no others.
    fn add_pass(
        &mut self,
        analysis: &Analysis<'_>,
        names: [&'static str; 2],
        outer: &dyn Fn(Buffer) -> Buffer,
    ) -> Result<()> {
        let (first, mut second) = (self.scratch.len(), None);
        let outer = |buffer| match buffer {
            Buffer::Scratch(number) => Buffer::Scratch(first + number),
            other => outer(other),
        };
        let mut add = |stencil: Option<&Stencil>| {
            self.add(analysis, names[0], &outer, |writer| {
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
        let Some(pass) = second else { return Ok(()) };
        let kernel: &FusedKernel = &pass.kernel;
        for (element, buffer) in kernel.structure.inputs.iter().zip(&pass.inputs) {
            if let Buffer::Scratch(_) = buffer {
                self.scratch.push(element.size() as u64 * kernel.points());
            }
        }
        let outer = |buffer| outer(in_whole(&pass, buffer));
        self.add(&analysis.of_part(kernel), names[1], &outer, |writer| {
            reduce::write(writer, false).0
        })
    }

    /// `outer` says what each of the entry's buffers is to the whole kernel.
    fn add(
        &mut self,
        analysis: &Analysis<'_>,
        name: &'static str,
        outer: &dyn Fn(Buffer) -> Buffer,
        write: impl FnOnce(&mut Writer<'_>) -> Grid,
    ) -> Result<()> {
        let mut writer = Writer::new(analysis, Buffer::Input);
        writer.define_uniform_values();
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

fn in_whole(pass: &Pass, buffer: Buffer) -> Buffer {
    match buffer {
        Buffer::Input(number) => pass.inputs[number],
        Buffer::Output(number) => pass.outputs[number],
        Buffer::Scratch(_) | Buffer::Record => buffer,
    }
}
