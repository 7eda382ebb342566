//! Patterns. One walk tests whether a place matches, and another binds the variables.

use super::aliases::borrows;
use super::number::Number;
use super::places::Sort;
use super::value::{Place, Value};
use super::{Flow, Lowering, Stop};
use crate::describe::tree::Operator::{Eq, Le, Lt, Sub};
use crate::describe::tree::{Arm, Pattern};
use crate::describe::types::Names;

/// A pattern, the place that it is for, and whether the way there led through a reference.
type Piece = (&'static Pattern, Place, bool);

impl Pattern {
    pub(super) fn variables(&self, visit: &mut dyn FnMut(usize)) {
        match self {
            Self::Bind {
                variable, inner, ..
            } => {
                visit(*variable);
                inner.variables(visit);
            }
            Self::Deref(inner) | Self::Typed(_, inner) => inner.variables(visit),
            Self::Positions(_, all) | Self::Elements(all) => {
                all.iter().for_each(|one| one.variables(visit))
            }
            Self::Fields(_, all) => all.iter().for_each(|(_, one)| one.variables(visit)),
            Self::Any
            | Self::Rest
            | Self::Literal(_)
            | Self::Constant(_)
            | Self::Range(..)
            | Self::Either(_) => {}
        }
    }

    /// The patterns directly inside it.
    fn inner(&self) -> Vec<&'static Self> {
        match *self {
            Self::Bind { inner, .. } | Self::Deref(inner) | Self::Typed(_, inner) => vec![inner],
            Self::Positions(_, all) | Self::Elements(all) | Self::Either(all) => {
                all.iter().collect()
            }
            Self::Fields(_, all) => all.iter().map(|(_, one)| one).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it may name a variant anywhere.
    fn has_name(&self) -> bool {
        matches!(self, Self::Positions(name, _) | Self::Fields(name, _) if !name.is_empty())
            || self.inner().into_iter().any(Self::has_name)
    }

    /// Whether it plainly matches every value of a variant, or with `""` every value at all.
    fn covers(&self, variant: &str) -> bool {
        match self {
            Self::Any | Self::Rest => true,
            Self::Bind { .. } | Self::Deref(_) | Self::Either(_) => {
                self.inner().iter().any(|one| one.covers(variant))
            }
            Self::Positions(name, _) | Self::Fields(name, _) => {
                *name == variant && self.inner().iter().all(|one| one.covers(""))
            }
            _ => false,
        }
    }
}

/// Each pattern other than `..`, with its position from the start or its distance from the end.
fn positions(
    patterns: &'static [Pattern],
) -> impl Iterator<Item = (&'static Pattern, Result<usize, usize>)> {
    let rest = patterns
        .iter()
        .position(|one| matches!(one, Pattern::Rest))
        .unwrap_or(patterns.len());
    let others = patterns.iter().enumerate().filter(move |(k, _)| *k != rest);
    others.map(move |(k, pattern)| {
        (
            pattern,
            if k < rest {
                Ok(k)
            } else {
                Err(patterns.len() - k)
            },
        )
    })
}

impl Lowering {
    pub(super) fn variant_named(&self, names: &Names, name: &str) -> Flow<usize> {
        match names
            .variants
            .iter()
            .position(|variant| variant.name == name || !names.is_enum)
        {
            Some(variant) => Ok(variant),
            None => self.refuse(format_args!(
                "`{name}` is no variant; use its own name, or write a constant's in capitals"
            )),
        }
    }

    /// Takes one layer off a pattern: the test of that layer, and the pieces to use if it holds.
    fn open(&mut self, (pattern, place, borrows): Piece) -> Flow<(Number, Vec<Piece>)> {
        let always = Number::truth(true);
        match pattern {
            Pattern::Any | Pattern::Rest => return Ok((always, Vec::new())),
            Pattern::Bind { inner, .. } => return Ok((always, vec![(*inner, place, borrows)])),
            Pattern::Typed(note, inner) => {
                let depth = self.count_in(*note)?;
                let place = self.coerced(&place, depth)?;
                return Ok((always, vec![(*inner, place, borrows)]));
            }
            Pattern::Deref(inner) => {
                let Some(target) = self.pointee(&place)? else {
                    return self.unexpected("a reference");
                };
                // It may be that a coercion has skipped a layer here.
                if !matches!(inner, Pattern::Deref(_)) && self.pointee(&target)?.is_some() {
                    return self.refuse(
                        "a `&` pattern cannot give a reference; bind the whole, and write `*`",
                    );
                }
                return Ok((always, vec![(*inner, target, false)]));
            }
            _ => {}
        }
        let borrows = borrows || self.pointee(&place)?.is_some();
        let place = self.innermost(place)?;
        let (test, pieces) = match *pattern {
            Pattern::Positions(name, _) | Pattern::Fields(name, _) => {
                self.open_record(pattern, name, &place)?
            }
            Pattern::Elements(patterns) => {
                let (len, least) = (self.len(&place)?, positions(patterns).count());
                let test = self.compare(
                    &Number::size(least),
                    if least < patterns.len() { Le } else { Eq },
                    &len,
                );
                let mut pieces = Vec::new();
                for (pattern, position) in
                    positions(patterns).filter(|_| test.constant() != Some(0))
                {
                    let k = position.map_or_else(
                        |back| self.wrapping(&len, Sub, &Number::size(back)),
                        Number::size,
                    );
                    pieces.push((pattern, self.element(&place, &k)?));
                }
                (test, pieces)
            }
            _ => (self.test_value(pattern, &place)?, Vec::new()),
        };
        Ok((
            test,
            pieces
                .into_iter()
                .map(|(pattern, place)| (pattern, place, borrows))
                .collect(),
        ))
    }

    fn open_record(
        &mut self,
        pattern: &'static Pattern,
        name: &str,
        place: &Place,
    ) -> Flow<(Number, Vec<(&'static Pattern, Place)>)> {
        let (test, fields, names) = match self.sort(place) {
            Sort::Enum(names) => {
                let variant = self.variant_named(names, name)?;
                let (test, Some(fields)) = self.variant(place, variant)? else {
                    return Ok((Number::truth(false), Vec::new()));
                };
                // Under a sibling's name, a reference would get the lifetime of the sibling's field.
                let with_fields = names.variants.iter().filter(|one| !one.fields.is_empty());
                if with_fields.count() > 1 && borrows(&fields) {
                    return self.refuse(
                        "an enum in which several variants have fields cannot hold references or closures; hold an index, or use `Option`s",
                    );
                }
                (test, fields, Some(names.variants[variant].fields))
            }
            _ => (Number::truth(true), place.clone(), None),
        };
        let mut pieces = Vec::new();
        match (pattern, self.sort(&fields)) {
            (Pattern::Positions(_, patterns), Sort::Record(_, count))
                if !patterns.is_empty() || count == 0 =>
            {
                for (pattern, position) in positions(patterns) {
                    pieces.push((
                        pattern,
                        self.field(&fields, position.unwrap_or_else(|back| count - back))?,
                    ));
                }
            }
            (Pattern::Fields(_, patterns), _) => {
                for (name, pattern) in *patterns {
                    let position = names.and_then(|names| names.iter().position(|own| own == name));
                    let field = match position {
                        Some(position) => self.field(&fields, position)?,
                        None => self.named_field(&fields, name)?,
                    };
                    pieces.push((pattern, field));
                }
            }
            _ => {
                return self.refuse(format_args!(
                    "write the name of the constant `{name}` in capitals"
                ));
            }
        }
        Ok((test, pieces))
    }

    /// The test of a pattern that binds nothing.
    fn test_value(&mut self, pattern: &'static Pattern, place: &Place) -> Flow<Number> {
        let end = |this: &mut Self, end: &Pattern, beside: &Number| match *end {
            Pattern::Literal(literal) => Ok(Number::literal(literal, beside.ty)),
            Pattern::Constant(note) => this.constant(note).and_then(|value| this.as_number(value)),
            _ => this.unexpected("a number"),
        };
        match *pattern {
            Pattern::Constant(note) => {
                let constant = self.constant(note)?;
                self.equal(place, &constant.into())
            }
            Pattern::Either(options) => {
                options
                    .iter()
                    .try_fold(Number::truth(false), |any, option| {
                        let holds = self.matches(option, place)?;
                        Ok(self.connect(&any, false, &holds))
                    })
            }
            Pattern::Range(low, high, is_closed) => {
                let (number, mut tests) = (self.load_number(place)?, [true; 2].map(Number::truth));
                if let Some(low) = low {
                    tests[0] =
                        end(self, low, &number).map(|low| self.compare(&low, Le, &number))?;
                }
                if let Some(high) = high {
                    tests[1] = end(self, high, &number).map(|high| {
                        self.compare(&number, if is_closed { Le } else { Lt }, &high)
                    })?;
                }
                Ok(self.connect(&tests[0], true, &tests[1]))
            }
            _ => {
                let number = self.load_number(place)?;
                end(self, pattern, &number).map(|literal| self.compare(&number, Eq, &literal))
            }
        }
    }

    pub(super) fn matches(&mut self, pattern: &'static Pattern, place: &Place) -> Flow<Number> {
        let (mut test, pieces) = self.open((pattern, place.clone(), false))?;
        for (pattern, place, _) in pieces {
            if !matches!(
                pattern,
                Pattern::Any
                    | Pattern::Bind {
                        inner: Pattern::Any,
                        ..
                    }
            ) {
                test =
                    self.short_circuit(&test, true, &mut |this| this.matches(pattern, &place))?;
            }
        }
        Ok(test)
    }

    /// Binds the variables of a pattern that matches.
    pub(super) fn bind(&mut self, pattern: &'static Pattern, place: &Place) -> Flow<()> {
        self.bind_piece((pattern, place.clone(), false))
    }

    fn bind_piece(&mut self, piece: Piece) -> Flow<()> {
        let mut binds = false;
        piece.0.variables(&mut |_| binds = true);
        if !binds {
            return Ok(());
        }
        if let Pattern::Bind {
            variable,
            borrows,
            is_mutable,
            ..
        } = *piece.0
        {
            // Before edition 2024, `mut` makes a binding a copy again.
            let value = match borrows || piece.2 && !is_mutable {
                true => Value::Reference(piece.1.clone()),
                false => self.load(&piece.1)?,
            };
            self.frame().variables[variable] = Some(self.variable(value, is_mutable)?);
        }
        let (test, pieces) = self.open(piece)?;
        if test.constant() == Some(0) {
            return Err(Stop::Diverged);
        }
        pieces
            .into_iter()
            .try_for_each(|piece| self.bind_piece(piece))
    }

    /// Lowers `arm` for where a pattern matches, with its variables, and for where it does not.
    pub(super) fn if_matches(
        &mut self,
        pattern: &'static Pattern,
        place: &Place,
        arm: &mut dyn FnMut(&mut Self, bool) -> Flow<Value>,
    ) -> Flow<Value> {
        let test = self.matches(pattern, place)?;
        self.branch(&test, &mut |this, holds| {
            if holds {
                this.bind(pattern, place)?;
            }
            arm(this, holds)
        })
    }

    /// Lowers a `match`. A variant is known by its name, which an import or a constant can belie. So
    /// the last arm tests what it binds, unless the names alone show that it must match.
    pub(super) fn choose(&mut self, place: &Place, arms: &'static [Arm]) -> Flow<Value> {
        let is_plain = |arm: &Arm| !arm.pattern.has_name();
        let Some((last, others)) = arms.split_last().filter(|_| !arms.iter().all(is_plain)) else {
            return self.arms(place, arms, false);
        };
        let (mut binds, whole) = (false, self.innermost(place.clone())?);
        last.pattern.variables(&mut |_| binds = true);
        let is_taken = |name| {
            let takes = |arm: &Arm| arm.guard.is_none() && arm.pattern.covers(name);
            last.pattern.covers(name) || others.iter().any(takes)
        };
        let is_certain = matches!(self.sort(&whole), Sort::Enum(names) if names.variants.iter().all(|one| is_taken(one.name)));
        self.arms(place, arms, binds && !is_certain)
    }

    fn arms(&mut self, place: &Place, arms: &'static [Arm], tests_last: bool) -> Flow<Value> {
        let [arm, others @ ..] = arms else {
            return Err(Stop::Diverged);
        };
        if others.is_empty() {
            if tests_last {
                let holds = self.matches(&arm.pattern, place)?;
                let format = |_: &[_]| "no arm matches; call each variant by its own name".into();
                self.require(&holds, format, &[])?;
            }
            self.bind(&arm.pattern, place)?;
            return self.value(&arm.body);
        }
        let mut test = self.matches(&arm.pattern, place)?;
        if let Some(guard) = arm.guard {
            test = self.short_circuit(&test, true, &mut |this| {
                this.bind(&arm.pattern, place)?;
                this.condition(guard)
            })?;
        }
        self.branch(&test, &mut |this, holds| {
            this.arms(
                place,
                if holds { &arms[..1] } else { others },
                tests_last && !holds,
            )
        })
    }
}
