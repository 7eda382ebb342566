//! What a kernel's body gets for each parameter, and what its entry takes for that.
//!
//! A launch's *words* are the domain's three extents, and then those of each argument: a value's
//! numbers, a texture's handle, or a buffer's length and for a view its extents.

use std::rc::Rc;

use cuda_kernel_ir::ScalarType::{self, Bool, U64};
use cuda_kernel_ir::thread::{Expr, Name, Parameter, Space};

use super::buffers::Buffer;
use super::number::{Number, Range};
use super::value::{Base, Kind, Place, Value};
use super::{Flow, Lowering};
use crate::describe::types::Type;
use crate::launch::parameters::Role;
use crate::launch::scratch::MOST_SCRATCH;

/// The parameter for each word of a launch, unless the kernel has no use for it.
pub(super) type Words = Vec<Option<(Name, ScalarType)>>;

/// What an entry takes for its kernel's arguments.
#[derive(Default)]
pub(super) struct Signature {
    pub(super) words: Words,
    pub(super) buffers: Vec<Parameter>,
    /// The shared memory that the launch sizes.
    pub(super) shared: Option<Parameter>,
}

fn up_to(high: usize) -> Range {
    Range::new(0, high as i128)
}

impl Lowering {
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

    pub(super) fn argument(
        &mut self,
        role: Role,
        ty: Type,
        signature: &mut Signature,
    ) -> Flow<Value> {
        let words = &mut signature.words;
        match role {
            Role::Value => {
                return self.assemble(&ty, &mut |this, scalar| {
                    this.word(scalar, Range::of(scalar), words)
                });
            }
            Role::Scratch => return self.scratch(ty, signature),
            Role::Texture if self.is_cuda => {
                let handle = self.word(U64, Range::of(U64), words);
                return Ok(Value::Record(Kind::Texture, vec![handle.into()]));
            }
            Role::Texture => return self.refuse_whole("takes a texture, which OpenCL lacks here"),
            _ => {}
        }
        let buffer = Rc::new(Buffer::new(
            self.new_name("buffer"),
            &ty,
            Space::Global,
            role.writes(),
        ));
        signature
            .buffers
            .push(buffer.memory.memory().clone().into());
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
            _ => all,
        })
    }

    /// Shared memory of the launch's size, which the threads fill with zeros.
    fn scratch(&mut self, ty: Type, signature: &mut Signature) -> Flow<Value> {
        let buffer = Rc::new(Buffer::new(
            self.new_name("scratch"),
            &ty,
            Space::Shared,
            true,
        ));
        if !self.is_uniform || signature.shared.is_some() {
            return self.refuse_whole("takes a `Shared` that is not a block kernel's only one");
        } else if !self.is_cuda && buffer.is_mixed {
            // OpenCL aligns it only for the type that it is declared with.
            return self
                .refuse_whole("takes a `Shared` with numbers of several types, which needs CUDA");
        }
        signature.shared = Some(buffer.memory.memory().clone().into());
        let len = self.word(U64, up_to(MOST_SCRATCH), &mut signature.words);
        let zero = self.assemble(&ty, &mut |_, scalar| Number::from_word(scalar, 0))?;
        let all = Place::Many(
            Base::Buffer(buffer, Rc::new(ty)),
            Number::size(0),
            len.clone(),
        );
        self.fill(len, &mut |this, k| {
            let element = this.element(&all, k)?;
            this.assign(&element, &zero)
        })?;
        Ok(Value::Record(Kind::Shared, vec![Value::Reference(all)]))
    }
}
