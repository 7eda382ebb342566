//! Where a thread is, and what is known of that beforehand.

use cuda_kernel_ir::ScalarType::U64;
use cuda_kernel_ir::thread::{Build, Expr, Position, Statement};

use super::arguments::Words;
use super::number::{Number, Range};
use super::sites::DONE;
use super::{Flow, Lowering, Stop};
use crate::describe::tree::Operator::Lt;
use crate::launch::Definition;
use crate::launch::domain::{MOST_GROUPS, MOST_POINTS};

/// Where this thread is. In a thread kernel, each thread is a block.
#[derive(Clone)]
pub(super) struct Geometry {
    pub(super) sides: [usize; 2],
    pub(super) extent: [Number; 3],
    pub(super) position: [Number; 3],
    pub(super) local: [Number; 2],
    pub(super) rank: Number,
    pub(super) block: [Number; 3],
    pub(super) block_index: Number,
    pub(super) block_count: Number,
}

impl Geometry {
    /// That of a thread which has not been located.
    pub(super) fn new(sides: [usize; 2]) -> Self {
        let zero = || Number::size(0);
        Self {
            sides,
            extent: [(); 3].map(|()| zero()),
            position: [(); 3].map(|()| zero()),
            local: [zero(), zero()],
            rank: zero(),
            block: [(); 3].map(|()| zero()),
            block_index: zero(),
            block_count: zero(),
        }
    }

    pub(super) fn threads(&self) -> usize {
        self.sides[0] * self.sides[1]
    }
}

impl Lowering {
    /// A sum of a product, which is a position or a count of threads and so is not too large.
    fn bounded(&mut self, at: &Number, steps: &Number, stride: &Number, low: usize) -> Number {
        let value = self.advance(at, steps, stride);
        let high = value.range.high.min(MOST_POINTS as i128);
        Number {
            range: Range::new(value.range.low.max(low as i128), high),
            ..value
        }
    }

    pub(super) fn locate_thread(&mut self, group_size: [u32; 3], is_flat: bool, words: &mut Words) {
        let (zero, sides) = (
            Number::size(0),
            group_size.map(|side| Number::size(side as usize)),
        );
        let axes = if is_flat { 1 } else { 3 };
        let mut ask = |position, low: usize, highs: [usize; 3]| {
            [0, 1, 2].map(|axis| {
                let range = Range::new(
                    low as i128,
                    if axis < axes { highs[axis] } else { low } as i128,
                );
                self.number_in(U64, Expr::position(position, axis), range)
            })
        };
        let local = ask(
            Position::Thread,
            0,
            group_size.map(|side| side as usize - 1),
        );
        let group = ask(Position::Group, 0, MOST_GROUPS.map(|most| most - 1));
        let groups = ask(Position::Groups, 1, MOST_GROUPS);
        let position = [0, 1, 2].map(|axis| self.advance(&local[axis], &group[axis], &sides[axis]));
        let extent = position
            .each_ref()
            .map(|last| self.word(U64, Range::new(1, last.range.high + 1), words));
        let (block, blocks) = if self.is_uniform {
            (group, groups)
        } else {
            (position.clone(), extent.clone())
        };
        let row = self.advance(&block[1], &block[2], &blocks[1]);
        let rows = self.advance(&zero, &blocks[2], &blocks[1]);
        // These are beyond their ranges only in threads that leave at once.
        self.geometry.block_index = self.bounded(&block[0], &row, &blocks[0], 0);
        self.geometry.block_count = self.bounded(&zero, &rows, &blocks[0], 1);
        if self.is_uniform {
            self.geometry.rank = self.advance(&local[0], &local[1], &sides[0]);
            self.geometry.local = [local[0].clone(), local[1].clone()];
        }
        (
            self.geometry.block,
            self.geometry.position,
            self.geometry.extent,
        ) = (block, position, extent);
    }

    pub(super) fn leave_if_outside(&mut self, kernel: &Definition) -> Flow<()> {
        for axis in (0..3).filter(|_| kernel.sides.is_none()) {
            let Geometry {
                position, extent, ..
            } = self.geometry.clone();
            let is_inside = self.compare(&position[axis], Lt, &extent[axis]);
            let is_outside = self.not(&is_inside);
            self.only_if(&is_outside, &mut |this| {
                this.push(Statement::Leave(DONE.into()));
                Err(Stop::Diverged)
            })?;
        }
        Ok(())
    }
}
