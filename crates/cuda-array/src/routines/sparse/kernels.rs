//! The generated kernels of a sparse product.
//!
//! With a vector, a group takes a block of rows. Its threads read the block's values side by side,
//! whatever rows they are in, and leave the products in shared memory. Then each row's team of threads
//! adds up its own. A block of many short rows has teams of one, and a single long row the whole group.
//!
//! With a matrix, each thread sums one element of the product, so neighbours read along a dense row.

use std::hash::{Hash, Hasher};

use cuda_kernel_ir::launch::{Access, Argument, Buffer, Launch};
use cuda_kernel_ir::thread::{
    Build, Expr, Function, Memory, Operator, Parameter, Place, Position, Rounds, Space, Statement,
    Type, Unit, Unroll,
};
use cuda_kernel_ir::{BinaryOp, Profile, Scalar, ScalarType, Scheduled};

use super::{BLOCK_ROWS, BLOCK_VALUES, SparseSizes};
use crate::backend::written::Written;
use crate::backend::{Backend, Storage};
use crate::error::Result;
use crate::routines::Call;

const ENTRY: &str = "sparse_product";
const INPUTS: [&str; 5] = ["offsets", "columns", "blocks", "values", "dense"];
/// The most groups that stride over the elements of a product with a matrix.
const MOST_GROUPS: usize = 1 << 20;

pub(super) fn run(
    call: &Call,
    backend: &dyn Backend,
    inputs: &[Storage],
    output: &mut Storage,
) -> Result<()> {
    let compiler = backend
        .compiler()
        .expect("the CPU has a routine of its own");
    let (sizes, product) = (SparseSizes::new(call), &call.outputs[0].signature);
    let (element, len) = (product.element, product.len());
    let wide = len.max(sizes.stored).max(call.inputs[4].buffer_len) >= 1 << 31;

    let schedule = |profile: &Profile| {
        let by_blocks = sizes.sides == 1
            && profile.group_size >= BLOCK_ROWS
            && profile.local_bytes >= BLOCK_VALUES * element.size();
        let (threads, groups) = match by_blocks {
            true => (BLOCK_ROWS, sizes.blocks),
            false => (
                profile.group_size,
                len.div_ceil(profile.group_size).min(MOST_GROUPS),
            ),
        };
        let mut kernel = Kernel::new(element, threads);
        match by_blocks {
            true => kernel.by_blocks(),
            false => kernel.by_elements(threads),
        }
        let inputs =
            (0..INPUTS.len()).map(|number| Argument::Buffer(Buffer::Input(number), Access::Read));
        let numbers = [len, sizes.sides].map(|number| match wide {
            true => Argument::Value(Scalar::from(number as u64)),
            false => Argument::Value(Scalar::from(number as u32)),
        });
        let launch = Launch {
            entry: ENTRY,
            groups: [groups as u32, 1, 1],
            group_size: [threads as u32, 1, 1],
            shared_bytes: 0,
            arguments: inputs
                .chain([Argument::Buffer(Buffer::Output(0), Access::Write)])
                .chain(numbers)
                .collect(),
        };
        let index = if wide {
            ScalarType::U64
        } else {
            ScalarType::U32
        };
        Scheduled {
            unit: Unit {
                index,
                functions: vec![kernel.entry],
            },
            launches: vec![launch],
            scratch: Vec::new(),
        }
    };
    let inputs: [&Storage; 5] = std::array::from_fn(|number| &inputs[number]);
    let key = |mut key: &mut dyn Hasher| (ENTRY, element, sizes, wide).hash(&mut key);
    let kernel = Written {
        key: &key,
        schedule: &schedule,
    };
    // SAFETY: the structure was checked when it was made, so its offsets lead to stored values and its
    // columns to rows of the dense factor. Each element of the product has one writer.
    unsafe { compiler.run_written(&kernel, &inputs, std::slice::from_mut(output)) }
}

struct Kernel {
    entry: Function,
    element: ScalarType,
    /// The inputs, and then the product.
    buffers: [Place; 6],
}

impl Build for Kernel {
    fn statements(&mut self) -> &mut Vec<Statement> {
        &mut self.entry.body
    }
}

fn index(value: usize) -> Expr {
    Expr::whole(Type::Index, value as u64)
}

fn index_at(buffer: &Place, at: Expr) -> Expr {
    buffer.at(at).load().to(Type::Index)
}

impl Kernel {
    fn new(element: ScalarType, threads: usize) -> Self {
        let buffers: [Memory; 6] = std::array::from_fn(|number| match number {
            0..3 => Memory::buffer(INPUTS[number], ScalarType::U32, Space::Global, false),
            3..5 => Memory::buffer(INPUTS[number], element, Space::Global, false),
            _ => Memory::buffer("product", element, Space::Global, true),
        });
        let numbers = ["len", "sides"].map(|name| Parameter::Value(name.into(), Type::Index));
        let parameters = buffers
            .iter()
            .cloned()
            .map(Parameter::Buffer)
            .chain(numbers);
        Self {
            entry: Function::entry(ENTRY, [threads as u32, 1, 1], parameters.collect()),
            element,
            buffers: buffers.map(Memory::place),
        }
    }

    fn new_sum(&mut self) -> Place {
        self.mutable("sum", Expr::zero(self.element))
    }

    fn add(&mut self, sum: &Place, term: &Expr) {
        self.store(sum, sum.load().binary(BinaryOp::Add, term));
    }

    fn by_elements(&mut self, threads: usize) {
        let [offsets, columns, _, values, dense, product] = self.buffers.clone();
        let [len, sides] = ["len", "sides"].map(|name| Expr::variable(name, Type::Index));
        let [thread, group, groups] =
            [Position::Thread, Position::Group, Position::Groups].map(|it| Expr::position(it, 0));
        self.count(
            Rounds::up("at", group * threads + thread, len, groups * threads),
            |kernel, at| {
                let row = kernel.define("row", &at / &sides);
                let side = kernel.define("side", &at - &row * &sides);
                let (end, sum) = (
                    kernel.define("end", index_at(&offsets, &row + 1)),
                    kernel.new_sum(),
                );
                kernel.count(
                    Rounds::up("entry", index_at(&offsets, row), end, 1),
                    |kernel, entry| {
                        let factor = dense
                            .at(index_at(&columns, entry.clone()) * &sides + side)
                            .load();
                        kernel.add(
                            &sum,
                            &values.at(entry).load().binary(BinaryOp::Mul, &factor),
                        );
                    },
                );
                kernel.store(&product.at(at), sum.load());
            },
        );
    }

    fn by_blocks(&mut self) {
        let [offsets, columns, blocks, values, dense, product] = self.buffers.clone();
        let terms = self.declare(Memory::fixed(
            "terms",
            self.element,
            Space::Shared,
            &[BLOCK_VALUES],
        ));
        let (thread, group) = (
            Expr::position(Position::Thread, 0),
            Expr::position(Position::Group, 0),
        );
        let [top, begin, bottom, end] = [("top", 0), ("begin", 1), ("bottom", 2), ("end", 3)]
            .map(|(name, at)| self.define(name, index_at(&blocks, &group * 2 + at)));

        // A team has as many threads as there are for each row, rounded down to a power of two.
        let doublings = (0..BLOCK_ROWS.ilog2())
            .map(|bit| (&bottom - &top).le(1usize << bit).select(index(1), 0));
        let shift = self.define("shift", doublings.reduce(|a, b| a + b).expect("a term"));
        let team = self.define("team", index(1) << &shift);
        let member = self.define("member", &thread & (&team - 1));
        let row = self.define("row", &top + (&thread >> &shift));
        let [from, to] = [("from", 0), ("to", 1)].map(|(name, next)| {
            self.define(
                name,
                row.lt(&bottom)
                    .select(index_at(&offsets, &row + next), &begin),
            )
        });

        let sum = self.new_sum();
        self.count(
            Rounds::up("base", begin, &end, BLOCK_VALUES),
            |kernel, base| {
                // Beyond the block the last value is read again, so that no read waits for a branch.
                let rounds =
                    Rounds::up("first", index(0), BLOCK_VALUES, BLOCK_ROWS).unrolled(Unroll::Fully);
                kernel.count(rounds, |kernel, first| {
                    let slot = kernel.define("slot", first + &thread);
                    let entry = kernel.define(
                        "entry",
                        (&base + &slot).lt(&end).select(&base + &slot, &end - 1),
                    );
                    let factor = dense.at(index_at(&columns, entry.clone())).load();
                    kernel.store(
                        &terms.at(slot),
                        values.at(entry).load().binary(BinaryOp::Mul, &factor),
                    );
                });
                kernel.barrier();
                let start = from.gt(&base).select(from.clone(), &base) + &member;
                let beyond = &base + BLOCK_VALUES;
                let stop = kernel.define("stop", to.lt(&beyond).select(to.clone(), beyond));
                kernel.count(Rounds::up("entry", start, stop, &team), |kernel, entry| {
                    kernel.add(&sum, &terms.at(entry - &base).load());
                });
                kernel.barrier();
            },
        );

        let halving = Rounds {
            counter: "apart".into(),
            start: &team >> 1,
            condition: Expr::variable("apart", Type::Index).gt(0),
            step: (Operator::Shr, index(1)),
            unroll: Unroll::By(1),
        };
        self.count(halving, |kernel, apart| {
            kernel.store(&terms.at(&thread), sum.load());
            kernel.barrier();
            kernel.when(member.lt(&apart), |kernel| {
                kernel.add(&sum, &terms.at(&thread + apart).load())
            });
            kernel.barrier();
        });
        self.when(member.equals(0).and(row.lt(&bottom)), |kernel| {
            kernel.store(&product.at(row), sum.load())
        });
    }
}
