//! The arguments of one launch, and how they are fitted to its domain.
#![allow(missing_docs, missing_debug_implementations)]

use cuda_basic_types::ErrorKind;
use smallvec::SmallVec;

use super::domain::{Domain, Grid};
use super::parameters::Role;
use super::{Definition, Launcher};
use crate::describe::types::Words;
use crate::lower::Lowered;
use crate::{Error, Result};

/// The arguments of one launch.
pub struct List<'a, L: Launcher> {
    /// The domain's extents, the words of the values, and for each buffer its length and a view's extents.
    pub(crate) words: Words,
    pub(crate) buffers: SmallVec<[Passed<'a, L>; 16]>,
    /// The size of the `Shared` parameter, if there is one.
    pub(crate) shared_bytes: Option<usize>,
    /// How many arguments came before the one that is being added.
    pub(super) position: usize,
}

pub(crate) struct Passed<'a, L: Launcher> {
    pub(crate) memory: L::Memory<'a>,
    pub(crate) role: Role,
    pub(crate) position: usize,
    /// Where its length is in the words.
    pub(crate) word: usize,
}

impl<'a, L: Launcher> List<'a, L> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self {
            words: Words::new(),
            buffers: SmallVec::new(),
            shared_bytes: None,
            position: 0,
        }
    }

    /// Leaves room for the domain, before any argument is added.
    #[inline(always)]
    pub(super) fn start(&mut self) {
        self.words.push(0);
        self.words.push(0);
        self.words.push(0);
    }

    #[inline(always)]
    pub(super) fn add(&mut self, role: Role, (memory, len): (L::Memory<'a>, usize)) {
        self.buffers.push(Passed {
            memory,
            role,
            position: self.position,
            word: self.words.len(),
        });
        self.words.push(len as u64);
    }

    /// Fits the arguments to a device that runs `resident` groups at once, and returns the groups to
    /// launch unless there are none.
    #[inline(always)]
    pub(crate) fn fit(
        &mut self,
        (kernel, domain): (&Definition, Domain),
        lowered: &Lowered,
        resident: usize,
    ) -> Result<Option<[u32; 3]>> {
        let blocks_per_group = kernel.sides.map_or(lowered.group_size[0] as usize, |_| 1);
        let grid = domain.grid(kernel, resident * blocks_per_group)?;
        self.divide(kernel, domain, &grid)?;
        if grid.count == 0 {
            return Ok(None);
        }
        self.words[..3].copy_from_slice(&grid.extent.map(|extent| extent as u64));
        grid.groups(kernel, domain.is_flat(kernel)).map(Some)
    }

    /// Refuses buffers that do not fit the domain, and turns an output's length into a share's.
    #[inline(always)]
    pub(crate) fn divide(
        &mut self,
        kernel: &Definition,
        domain: Domain,
        grid: &Grid,
    ) -> Result<()> {
        let words = &mut self.words[..];
        for buffer in &self.buffers {
            let (len, count) = (words[buffer.word] as usize, grid.count);
            let extents = |rank| {
                words[buffer.word + 1..][..rank]
                    .iter()
                    .map(|&extent| extent as usize)
            };
            let fits = match buffer.role {
                Role::Value | Role::Input | Role::Everyones | Role::Scratch | Role::Texture => true,
                Role::View(rank) => {
                    extents(rank).fold(1, usize::saturating_mul) == len
                        && extents(rank).all(|extent| extent <= isize::MAX as usize)
                }
                _ if domain.fills_device() => false,
                Role::Element => len == count,
                Role::Share => len.is_multiple_of(count),
                Role::Tile => len == grid.extent.into_iter().fold(1, usize::saturating_mul),
            };
            if !fits {
                return Err(self.misfit(buffer, kernel, domain, grid));
            }
            if buffer.role == Role::Share {
                words[buffer.word] = (len / count.max(1)) as u64;
            }
        }
        Ok(())
    }

    #[cold]
    fn misfit(
        &self,
        buffer: &Passed<'a, L>,
        kernel: &Definition,
        domain: Domain,
        grid: &Grid,
    ) -> Error {
        let (count, owners) = (
            grid.count,
            if kernel.sides.is_some() {
                "blocks"
            } else {
                "threads"
            },
        );
        let why = match buffer.role {
            Role::View(rank) => format!(
                "which is not the shape {:?}",
                &self.words[buffer.word + 1..][..rank]
            ),
            _ if domain.fills_device() => format!(
                "which cannot be divided among the unknown number of {owners} of `fill_device`; use atomics or `Domain::blocks`"
            ),
            Role::Tile => format!(
                "but a tile needs one for each point of the domain {:?}",
                grid.extent
            ),
            Role::Share => format!("which cannot be shared equally among {count} {owners}"),
            _ => format!("but needs one for each of {count} {owners}"),
        };
        let (label, len) = (kernel.labels[buffer.position], self.words[buffer.word]);
        Error::new(
            ErrorKind::InvalidArgument,
            format!(
                "`{label}` of kernel `{}` has {len} elements, {why}",
                kernel.name
            ),
        )
    }
}
