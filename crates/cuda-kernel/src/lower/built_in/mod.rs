//! The methods that `#[library]` declares without a body. A receiver is the first argument.

mod atomics;
mod blocks;
mod halves;
mod numbers;
mod sequences;
mod slices;
mod unchecked;

use super::value::Value;
use super::{Flow, Lowering};
use crate::describe::Family;
use crate::describe::types::Type;

impl Lowering {
    /// `made` is the type that the method's `#[makes]` names.
    pub(super) fn built_in(
        &mut self,
        family: Family,
        name: &str,
        made: &Type,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        match family {
            Family::Number => self.number_method(name, made, arguments),
            Family::Half => self.half_method(name, made, arguments),
            Family::Vector => self.vector_method(name, made, arguments),
            Family::Slice => self.slice_method(name, &arguments),
            Family::View => self.view_method(name, &arguments),
            Family::Sequence => self.sequence_method(name, made, arguments),
            Family::Atomic => self.atomic_method(name, arguments),
            Family::Thread if self.is_uniform => {
                self.refuse("there is no one thread outside a phase")
            }
            Family::Thread => self.thread_method(name, &arguments),
            Family::Unchecked => self.unchecked_method(name, &arguments),
            Family::Texture => self.sample(made, arguments),
            Family::Block => self.block_method(name, &arguments),
        }
    }

    fn unknown<T>(&self, name: &str) -> Flow<T> {
        self.refuse(format_args!("a device has no `{name}` for these arguments"))
    }
}
