//! Keeps a reference from following a variable that rustc has let go of.
//!
//! rustc coerces `&mut &mut T` to `&mut T` unseen, after which the variable in the middle may be
//! given another reference. The lowering would still go through that variable, and so reach memory
//! that something else has borrowed. Where a type is declared, it coerces too. Elsewhere it *pins*
//! the variable, and refuses to assign to it.
//!
//! Likewise a closure that is not `move` may borrow only `*pair.0`, where the lowering has it
//! borrow all of `pair`. So it is *outdated* once anything that it can reach is given other references.

use std::rc::Rc;

use super::places::Sort;
use super::slots::{Home, Shape, Slot, Target};
use super::value::{Base, Kind, Place, Value};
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

    /// Finds the slots that a place lies in or leads to.
    pub(super) fn reach(&mut self, place: &Place, found: &mut Vec<Rc<Slot>>) {
        let (mut values, mut slots) = (Vec::new(), Vec::new());
        match place {
            Place::Known(value) => match &**value {
                Value::Number(_) => {}
                Value::Record(_, all) | Value::List(all) => values.extend(all),
                Value::Enum(_, _, variants) => values.extend(variants.iter().flatten()),
                Value::Repeat(element, _) => values.push(element),
                Value::Array(slot, _) => slots.push(slot.clone()),
                Value::Reference(target) => self.reach(target, found),
            },
            Place::One(Base::Slot(slot), _) | Place::Many(Base::Slot(slot), ..) => {
                slots.push(slot.clone());
            }
            Place::One(..) | Place::Many(..) => {}
            Place::Either(_, options) => options.iter().for_each(|one| self.reach(one, found)),
        }
        for value in values {
            self.reach(&value.clone().into(), found);
        }
        while let Some(slot) = slots.pop() {
            if found.iter().any(|known| Rc::ptr_eq(known, &slot)) {
                continue;
            }
            match self.shape(&slot) {
                Shape::Empty | Shape::Number(..) => {}
                Shape::Record(_, fields) => slots.extend(fields),
                Shape::Enum(_, _, variants) => slots.extend(variants.into_iter().flatten()),
                Shape::Array(elements, _) => slots.push(elements),
                Shape::Reference(_, targets) => {
                    slots.extend(targets.into_iter().filter_map(|target| match target {
                        Target::Known(slot) | Target::At(Base::Slot(slot), ..) => Some(slot),
                        Target::At(..) => None,
                    }));
                }
            }
            found.push(slot);
        }
    }

    /// Outdates the closures that can reach a variable, but for those that are assigning to it.
    pub(super) fn note_replacement(&mut self, home: &Home) {
        home.replaced_at.set(self.tick());
        for &made_at in home.captured_at.borrow().iter() {
            if !self.running.contains(&made_at) && self.outdated.insert(made_at) {
                // The next round may call it.
                for open in &mut self.loops {
                    open.is_stale |= made_at < open.started_at;
                }
            }
        }
    }

    /// When each closure was made that a place may hold.
    pub(super) fn closures_in(&mut self, place: &Place) -> Vec<usize> {
        match (place, self.sort(place)) {
            (Place::Either(_, options), _) => options
                .iter()
                .flat_map(|one| self.closures_in(one))
                .collect(),
            (_, Sort::Record(Kind::Closure(.., made_at), _)) => vec![made_at],
            _ => Vec::new(),
        }
    }

    /// Whether what was made at `inner` belongs to one round of a loop that a slot outlasts.
    pub(super) fn outlasts(&self, home: &Home, inner: usize) -> bool {
        (self.loops.iter()).any(|open| home.made_at < open.started_at && open.started_at < inner)
    }
}

/// Whether the value at a place holds anything that has a lifetime.
pub(super) fn borrows(place: &Place) -> bool {
    let is_borrow = |kind: Option<&Kind>| {
        !matches!(
            kind,
            Some(Kind::Tuple | Kind::Struct(_) | Kind::Range { .. })
        )
    };
    match place {
        Place::Known(value) => value.holds_kind(&is_borrow),
        Place::One(Base::Slot(slot), _) | Place::Many(Base::Slot(slot), ..) => {
            slot.holds(&is_borrow)
        }
        Place::One(..) | Place::Many(..) => false,
        Place::Either(_, options) => options.iter().any(borrows),
    }
}
