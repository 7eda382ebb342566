//! Keeps a reference from following a variable that rustc has let go of.
//!
//! rustc coerces `&mut &mut T` to `&mut T` unseen, after which the variable in the middle may be
//! given another reference. The lowering would still go through that variable, and so reach memory
//! that something else has borrowed. Where a type is declared, it coerces too. Elsewhere it *pins*
//! the variable, and refuses to assign to it.

use std::rc::Rc;

use super::slots::Home;
use super::value::{Base, Place, Value};
use super::{Flow, Lowering};
use crate::describe::tree::Expr;

pub(super) const PINNED: &str = "a reference may still lead through this variable; give that reference a type with `let`, or write it as `&**r`";

impl Lowering {
    /// A place, and what each reference from there points to.
    pub(super) fn layers(&mut self, place: Place) -> Flow<Vec<Place>> {
        let mut layers = vec![place];
        while let Some(target) = self.pointee(&layers[layers.len() - 1])? {
            layers.push(target);
        }
        Ok(layers)
    }

    /// Skips the layers of a reference beyond the depth of its type.
    pub(super) fn coerced(&mut self, place: &Place, depth: usize) -> Flow<Place> {
        if depth == 0 {
            return Ok(place.clone());
        }
        let mut layers = self.layers(place.clone())?;
        Ok(match layers.len().saturating_sub(depth) {
            0 | 1 => place.clone(),
            position => Value::Reference(layers.swap_remove(position)).into(),
        })
    }

    /// Notes that a reference is being taken out of a place.
    pub(super) fn note_followed(&mut self, place: &Place) {
        match place {
            Place::One(Base::Slot(slot), _) if !slot.home.is_fixed => {
                self.followed.push(slot.home.clone());
            }
            Place::Either(_, options) => options.iter().for_each(|one| self.note_followed(one)),
            _ => {}
        }
    }

    /// The variables between a reference and what it finally points to.
    fn between(&mut self, value: &Value) -> Flow<Vec<Rc<Home>>> {
        let start = self.followed.len();
        if let Value::Reference(target) = value {
            self.innermost(target.clone())?;
        }
        Ok(self.followed.split_off(start))
    }

    /// For a value that may be coerced to a type which nothing tells.
    pub(super) fn pin(&mut self, value: &Value) -> Flow<()> {
        if self.frame().description.tree.is_library {
            return Ok(());
        }
        for home in self.between(value)? {
            if !home.is_pinned.replace(true) {
                // The next round assigns to it again.
                for open in &mut self.loops {
                    open.is_stale |=
                        home.made_at < open.started_at && open.started_at < home.replaced_at.get();
                }
            }
        }
        Ok(())
    }

    /// The arguments of a function, whose parameters coerce them once all are evaluated.
    pub(super) fn arguments(&mut self, all: &'static [Expr]) -> Flow<Vec<Value>> {
        let (mut values, mut waiting) = (Vec::new(), Vec::<Rc<Home>>::new());
        for argument in all {
            let before = self.clock;
            let value = self.uncoerced(argument)?;
            if waiting.iter().any(|home| home.replaced_at.get() > before) {
                return self.refuse(PINNED);
            }
            waiting.extend(self.between(&value)?);
            values.push(value);
        }
        Ok(values)
    }

    /// Whether what was made at `inner` belongs to one round of a loop that a slot outlasts.
    pub(super) fn outlasts(&self, home: &Home, inner: usize) -> bool {
        (self.loops.iter()).any(|open| home.made_at < open.started_at && open.started_at < inner)
    }
}
