//! A kernel's entry: its parameters, its position, and what comes before and after its body.
//!
//! The parameters are the domain's three extents, the words of all arguments, the buffers, and
//! then the ticket and the record if the kernel can panic or print. A buffer's words are its
//! length and, for a view, its extents.

use std::rc::Rc;

use cuda_basic_types::ErrorKind;
use cuda_kernel_ir::ScalarType::{self, Bool, U32, U64};
use cuda_kernel_ir::thread::{Build, Expr, Function, Name, Parameter, Statement, Unit};
use cuda_kernel_ir::{Dialect, render};

use super::buffers::Buffer;
use super::number::{Number, Range};
use super::sites::{self, DONE, Reporting, TICKET};
use super::value::{Base, Kind, Place, Value};
use super::{Flow, Lowering, Stop, barriers, with_room};
use crate::describe::types::Type;
use crate::launch::parameters::Role;
use crate::launch::report::Site;
use crate::launch::{Definition, ENTRY};
use crate::{Error, Result};

/// Every device has these.
const MOST_THREADS: usize = 1024;
const MOST_SHARED_BYTES: usize = 48 << 10;
const MOST_PRIVATE_BYTES: usize = 256 << 10;

/// The parameter for each word of a launch, unless the kernel has no use for it.
pub(super) type Words = Vec<Option<(Name, ScalarType)>>;

/// What a launcher needs of a kernel.
pub(crate) struct Lowered {
    pub(crate) name: &'static str,
    cuda: String,
    opencl: String,
    pub(crate) group_size: [u32; 3],
    /// For each word, the extents included, the size of its parameter, or 0 if it is not passed.
    pub(crate) word_sizes: Vec<usize>,
    /// It takes the ticket and the record if there are any.
    pub(crate) sites: Vec<Site>,
    pub(crate) prints: bool,
    /// The size of one thread's arrays.
    pub(crate) private_bytes: usize,
}

impl Lowered {
    pub(crate) fn source(&self, dialect: Dialect) -> &str {
        if dialect == Dialect::Cuda {
            &self.cuda
        } else {
            &self.opencl
        }
    }
}

/// Lowers a kernel. `is_flat` says that it is a thread kernel over one axis.
pub(crate) fn lower(kernel: &Definition, is_flat: bool) -> Result<Lowered> {
    let subject = format!("kernel `{}`", kernel.name);
    with_room(|| Lowering::new(subject, kernel.sides).kernel(kernel, is_flat))
}

fn up_to(high: usize) -> Range {
    Range::new(0, high as i128)
}

impl Lowering {
    fn kernel(mut self, kernel: &Definition, is_flat: bool) -> Flow<Lowered> {
        let group_size = match kernel.sides {
            Some([x, y]) if x.saturating_mul(y) > MOST_THREADS => {
                let message = format!(
                    "kernel `{}` has blocks of {x} x {y} threads, and a device allows {MOST_THREADS}",
                    kernel.name
                );
                return Err(Stop::Refused(Error::new(ErrorKind::Unsupported, message)));
            }
            Some([x, y]) => [x as u32, y as u32, 1],
            None if is_flat => [256, 1, 1],
            None => [32, 8, 1],
        };
        let (mut words, mut buffers) = (Vec::new(), Vec::new());
        self.locate_thread(group_size, is_flat, &mut words);
        let body = self.apart(|this| {
            this.leave_if_outside(kernel)?;
            let first = Value::Record(Kind::Position, Vec::new());
            let mut arguments = vec![if this.is_uniform {
                Value::Reference(first.into())
            } else {
                first
            }];
            for (role, ty) in (kernel.parameters)() {
                arguments.push(this.argument(role, ty, &mut words, &mut buffers)?);
            }
            this.call_function((kernel.callee)(), arguments)
        })?;
        let body_at = self.statements.len();
        self.push(Statement::Block(Some(DONE.into()), body.statements.clone()));
        if let Some(details) = self.declare_failure() {
            self.report_panic(details);
        }

        let word_sizes = words
            .iter()
            .map(|word| word.map_or(0, |(_, ty)| ty.size()))
            .collect();
        let words = words
            .into_iter()
            .flatten()
            .map(|(name, ty)| Parameter::Value(name, ty.into()));
        let mut entry = Function::entry(ENTRY, group_size, words.chain(buffers).collect());
        if !self.reporting.sites.is_empty() {
            entry.parameters.extend([
                Parameter::Value(TICKET.into(), U32.into()),
                sites::record().into(),
            ]);
        }
        // Without this the compiler keeps to 32 registers, and so waits for the loads of a fast
        // version in turn instead of starting them all.
        if self.has_versions && !self.is_uniform {
            entry.residents = 2;
        }
        let (declarations, [shared_bytes, private_bytes]) = self.declare_all();
        entry.body = declarations;
        for (bytes, most, space) in [
            (shared_bytes, MOST_SHARED_BYTES, "shared memory"),
            (private_bytes, MOST_PRIVATE_BYTES, "arrays for each thread"),
        ] {
            if bytes > most {
                let message = format!(
                    "{} needs {bytes} bytes of {space}, and the limit is {most}",
                    self.subject
                );
                return Err(Stop::Refused(Error::new(ErrorKind::Unsupported, message)));
            }
        }
        let [cuda, opencl] = [Dialect::Cuda, Dialect::OpenCl].map(|dialect| {
            let (mut entry, mut statements) = (entry.clone(), self.statements.clone());
            if self.is_uniform {
                let placed = barriers::place(&body.statements, &self.phases, dialect);
                statements[body_at] = Statement::Block(Some(DONE.into()), placed);
            }
            entry.body.append(&mut statements);
            render::source(
                &Unit {
                    index: U32,
                    functions: vec![entry],
                },
                dialect,
            )
        });
        let Reporting { sites, prints, .. } = self.reporting;
        Ok(Lowered {
            name: kernel.name,
            cuda,
            opencl,
            group_size,
            word_sizes,
            sites,
            prints,
            private_bytes,
        })
    }

    pub(super) fn word(&mut self, ty: ScalarType, range: Range, words: &mut Words) -> Number {
        if range.low == range.high {
            words.push(None);
            return Number::whole(ty, range.low);
        }
        let (name, passed) = (
            self.new_name("p"),
            if ty == Bool { ScalarType::U8 } else { ty },
        );
        words.push(Some((name, passed)));
        let value = Expr::variable(name, passed);
        match ty {
            Bool => self.number(ty, value.differs(0)),
            _ => Number {
                range,
                ..Number::unknown(value, ty, self.clock)
            },
        }
    }

    fn argument(
        &mut self,
        role: Role,
        ty: Type,
        words: &mut Words,
        buffers: &mut Vec<Parameter>,
    ) -> Flow<Value> {
        if role == Role::Value {
            return self.assemble(&ty, &mut |this, scalar| {
                this.word(scalar, Range::of(scalar), words)
            });
        }
        let buffer = Rc::new(Buffer::new(self.new_name("buffer"), &ty, role.writes()));
        buffers.push(buffer.memory.memory().clone().into());
        let (stride, most) = (
            buffer.units(ty.size()),
            isize::MAX as usize / ty.size().max(1),
        );
        let lengths = match role {
            Role::Element => Range::new(1, 1),
            _ => up_to(if ty.size() == 0 { usize::MAX } else { most }),
        };
        let len = self.word(U64, lengths, words);
        let (base, zero, block) = (
            Base::Buffer(buffer, Rc::new(ty)),
            Number::size(0),
            self.geometry.block_index.clone(),
        );
        let all = Value::Reference(Place::Many(base.clone(), zero.clone(), len.clone()));
        Ok(match role {
            Role::Value | Role::Input | Role::Atomics => all,
            Role::Tile => Value::Record(Kind::Tile, vec![all]),
            Role::View(rank) => {
                let extents =
                    (0..rank).map(|_| self.word(U64, up_to(isize::MAX as usize), words).into());
                Value::Record(Kind::View, [all].into_iter().chain(extents).collect())
            }
            Role::Element => {
                Value::Reference(Place::One(base, self.advance(&zero, &block, &stride)))
            }
            Role::Share => {
                let first = self.advance(&zero, &block, &len);
                Value::Reference(Place::Many(base, self.advance(&zero, &first, &stride), len))
            }
        })
    }
}
