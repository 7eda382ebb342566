//! Composes views into integer arithmetic on a kernel's coordinates.
//!
//! Forms here leave out trailing zero steps, so that equal functions are equal values however many
//! quotients are added later. Every method gives `None` if a number would grow too large.

use cuda_kernel_ir::fused::{Fold, Form, GuardId};
use smallvec::{SmallVec, smallvec};

use crate::graph::{Extension, View};
use crate::shape::{Dims, Steps, dense_steps, with_extent};

/// The largest partial sum allowed in a form.
const MAX_REACH: u64 = 1 << 60;

pub(super) type PlaceId = u16;
/// A quotient's dividend and divisor, and its fold if it has one.
pub(super) type Derived = (Form, i64, Option<Fold>);
pub(super) type Coordinates = SmallVec<[Form; 2]>;

/// The place where a kernel computes its results.
pub(super) const HOME: PlaceId = 0;

/// Which element of a node each point of the domain asks for.
///
/// It serves any node with as many elements as `shape`, so a reshape leaves it as it is.
pub(super) struct Place {
    shape: Dims,
    /// Inside `shape` wherever the guard holds.
    coordinates: Coordinates,
    /// The row-major position.
    pub(super) address: Form,
    pub(super) guard: Option<GuardId>,
}

#[derive(PartialEq)]
pub(super) struct Bound {
    pub(super) parent: Option<GuardId>,
    pub(super) form: Form,
    pub(super) extent: i64,
}

/// Where a view leads.
#[derive(Clone, Copy)]
pub(super) enum Reached {
    /// Always to an element.
    Inside(PlaceId),
    /// To an element where the guard holds, and otherwise to the padding.
    Guarded(GuardId, PlaceId),
    /// Always to the padding.
    Outside,
}

/// What is known of one coordinate.
#[derive(Clone, Copy)]
struct Span {
    /// Its values wherever it matters.
    least: i64,
    most: i64,
}

pub(super) struct Indexer {
    pub(super) domain: Dims,
    pub(super) places: SmallVec<[Place; 1]>,
    pub(super) guards: Vec<Bound>,
    pub(super) quotients: Vec<Derived>,
    /// A bound on the numbers that a kernel is passed for all of those.
    pub(super) numbers: usize,
    /// For the domain's coordinates and then the quotients: the span, and a bound at any point.
    spans: SmallVec<[Span; 4]>,
    largest: SmallVec<[u64; 4]>,
}

/// The lengths of an indexer's lists.
#[derive(Clone, Copy)]
pub(super) struct Mark([usize; 4]);

impl Indexer {
    /// An indexer whose domain is `shape` with its axes in the given order.
    pub(super) fn new(shape: &[usize], order: &[usize]) -> Self {
        let domain: Dims = order.iter().map(|&axis| shape[axis]).collect();
        let dense = dense_steps(shape);
        let mut coordinates: Coordinates = shape.iter().map(|_| Form::default()).collect();
        let mut address = Form::default();
        for (position, &axis) in order
            .iter()
            .enumerate()
            .filter(|&(_, &axis)| shape[axis] > 1)
        {
            coordinates[axis] = unit(position);
            address.steps.resize(position, 0);
            address.steps.push(dense[axis]);
        }
        let shape = Dims::from_slice(shape);
        Self {
            numbers: numbers_of(&address),
            places: smallvec![Place {
                shape,
                coordinates,
                address,
                guard: None
            }],
            guards: Vec::new(),
            quotients: Vec::new(),
            spans: domain
                .iter()
                .map(|&n| Span {
                    least: 0,
                    most: n as i64 - 1,
                })
                .collect(),
            largest: domain.iter().map(|&n| n as u64 - 1).collect(),
            domain,
        }
    }

    pub(super) fn place(&self, id: PlaceId) -> &Place {
        &self.places[usize::from(id)]
    }

    /// The number of steps in a complete form.
    pub(super) fn width(&self) -> usize {
        self.spans.len()
    }

    pub(super) fn mark(&self) -> Mark {
        Mark([
            self.places.len(),
            self.guards.len(),
            self.quotients.len(),
            self.numbers,
        ])
    }

    /// Forgets what was added since `mark`.
    pub(super) fn rewind(&mut self, Mark([places, guards, quotients, numbers]): Mark) {
        self.numbers = numbers;
        self.places.truncate(places);
        self.guards.truncate(guards);
        self.quotients.truncate(quotients);
        self.spans.truncate(self.domain.len() + quotients);
        self.largest.truncate(self.domain.len() + quotients);
    }

    /// Follows `view`, a node of shape `shape`, into its source.
    pub(super) fn view(
        &mut self,
        from: PlaceId,
        shape: &[usize],
        view: &View,
        source: &[usize],
    ) -> Option<Reached> {
        let own = self.coordinates(from, shape)?;
        let rows = (view.rows.iter())
            .map(|row| self.combine(row.offset, row.steps.iter().copied().zip(&own)));
        let coordinates = rows.collect::<Option<_>>()?;
        let spans: SmallVec<[Span; 4]> = shape
            .iter()
            .map(|&n| Span {
                least: 0,
                most: n as i64 - 1,
            })
            .collect();
        self.enter(from, source, coordinates, |axis| {
            view.padding.is_some() && !span(&view.rows[axis], &spans).is_within(source[axis])
        })
    }

    /// The place `shift` further along `axis`, wrapping around.
    pub(super) fn rotate(
        &mut self,
        from: PlaceId,
        shape: &[usize],
        axis: usize,
        shift: usize,
    ) -> Option<Reached> {
        let mut coordinates = self.coordinates(from, shape)?;
        let shifted = self.combine(shift as i64, [(1, &coordinates[axis])])?;
        coordinates[axis] = self.divide(shifted, shape[axis] as i64)?.1;
        self.enter(from, shape, coordinates, |_| false)
    }

    /// Follows `extension`, a node of shape `shape`, into its source.
    pub(super) fn extend(
        &mut self,
        from: PlaceId,
        shape: &[usize],
        extension: &Extension,
        source: &[usize],
    ) -> Option<Reached> {
        let mut coordinates = self.coordinates(from, shape)?;
        for (axis, coordinate) in coordinates.iter_mut().enumerate() {
            let (origin, len) = (extension.origin[axis], source[axis] as i64);
            *coordinate = self.combine(-origin, [(1, &*coordinate)])?;
            let is_longer = origin > 0 || shape[axis] as i64 - origin > len;
            if is_longer && !span(coordinate, &self.spans).is_within(source[axis]) {
                let largest = coordinate.reach(&self.largest) + 2 * len as u64;
                let derived = (coordinate.clone(), len, Some(extension.fold));
                *coordinate = self.derive(
                    derived,
                    Span {
                        least: 0,
                        most: len - 1,
                    },
                    largest,
                );
            }
        }
        self.enter(from, source, coordinates, |_| false)
    }

    /// The coordinate that is `derived`. It has this span, and is never further from 0 than `largest`.
    fn derive(&mut self, derived: Derived, span: Span, largest: u64) -> Form {
        let (known, numbers) = (self.quotients.len(), numbers_of(&derived.0) + 2);
        let number = intern(&mut self.quotients, derived);
        if number == known {
            self.numbers += numbers;
            self.spans.push(span);
            self.largest.push(largest);
        }
        unit(self.domain.len() + number)
    }

    /// The place in the part of `shape` that takes `len` elements of `axis` from `start` on.
    pub(super) fn part(
        &mut self,
        from: PlaceId,
        shape: &[usize],
        axis: usize,
        (start, len): (usize, usize),
    ) -> Option<Reached> {
        let mut coordinates = self.coordinates(from, shape)?;
        coordinates[axis] = self.combine(-(start as i64), [(1, &coordinates[axis])])?;
        self.enter(from, &with_extent(shape, axis, len), coordinates, |each| {
            each == axis
        })
    }

    /// The coordinates of a place in a node of shape `new_shape`.
    ///
    /// Runs of axes with equal products are flattened and divided up separately, so that only a
    /// reshape that really merges axes needs a quotient.
    pub(super) fn coordinates(&mut self, id: PlaceId, new_shape: &[usize]) -> Option<Coordinates> {
        let Place {
            shape, coordinates, ..
        } = self.place(id);
        if shape[..] == *new_shape {
            return Some(coordinates.clone());
        }
        let mut given = shape.clone().into_iter().zip(coordinates.clone());
        let mut result: Coordinates = smallvec![Form::default(); new_shape.len()];
        let mut end = 0;
        while let Some(first) = (end..new_shape.len()).find(|&axis| new_shape[axis] > 1) {
            let (mut flat, mut have, mut want) = (Form::default(), 1, new_shape[first]);
            end = first + 1;
            while have != want {
                if have < want {
                    let (extent, coordinate) = given.next().expect("shapes of one size");
                    flat = self.combine(0, [(extent as i64, &flat), (1, &coordinate)])?;
                    have *= extent;
                } else {
                    want *= new_shape[end];
                    end += 1;
                }
            }
            for axis in (first + 1..end).rev() {
                (flat, result[axis]) = self.divide(flat, new_shape[axis] as i64)?;
            }
            result[first] = flat;
        }
        Some(result)
    }

    /// The place at `coordinates` of `shape`, with a guard on each axis that `may_leave` it.
    fn enter(
        &mut self,
        from: PlaceId,
        shape: &[usize],
        mut coordinates: Coordinates,
        may_leave: impl Fn(usize) -> bool,
    ) -> Option<Reached> {
        let outer = self.place(from).guard;
        let spans = |axis: usize| span(&coordinates[axis], &self.spans);
        let checked: Dims = (0..shape.len())
            .filter(|&axis| may_leave(axis) && !spans(axis).is_within(shape[axis]))
            .collect();
        if checked
            .iter()
            .any(|&axis| spans(axis).most < 0 || spans(axis).least >= shape[axis] as i64)
        {
            return Some(Reached::Outside);
        }
        let guard = checked.iter().fold(outer, |parent, &axis| {
            let (form, extent) = (coordinates[axis].clone(), shape[axis] as i64);
            let (known, numbers) = (self.guards.len(), numbers_of(&form) + 1);
            let guard = intern(
                &mut self.guards,
                Bound {
                    parent,
                    form,
                    extent,
                },
            );
            self.numbers += if guard == known { numbers } else { 0 };
            Some(guard)
        });

        for (coordinate, _) in coordinates.iter_mut().zip(shape).filter(|&(_, &n)| n == 1) {
            *coordinate = Form::default();
        }
        let address = self.combine(0, dense_steps(shape).into_iter().zip(&coordinates))?;
        let same = |place: &Place| {
            place.guard == guard && place.address == address && place.shape[..] == *shape
        };
        let id = self.places.iter().position(same).unwrap_or_else(|| {
            let shape = Dims::from_slice(shape);
            self.numbers += numbers_of(&address);
            self.places.push(Place {
                shape,
                coordinates,
                address,
                guard,
            });
            self.places.len() - 1
        }) as PlaceId;
        Some(match guard {
            Some(guard) if !checked.is_empty() => Reached::Guarded(guard, id),
            _ => Reached::Inside(id),
        })
    }

    /// The quotient and remainder of a form that is not negative wherever it matters.
    fn divide(&mut self, dividend: Form, divisor: i64) -> Option<(Form, Form)> {
        let (mut whole, mut rest) = (dividend.clone(), dividend.clone());
        for (whole, rest) in whole.steps.iter_mut().zip(&mut rest.steps) {
            (*whole, *rest) = if *rest % divisor == 0 {
                (*rest / divisor, 0)
            } else {
                (0, *rest)
            };
        }
        let Span { least, most } = span(&rest, &self.spans);
        let quotient = if least.div_euclid(divisor) == most.div_euclid(divisor) {
            // The other terms never carry, so no division is left to do.
            whole.offset = least.div_euclid(divisor);
            self.combine(0, [(1, &whole)])?
        } else {
            let Span { least, most } = span(&dividend, &self.spans);
            let span = Span {
                least: least.max(0) / divisor,
                most: most.max(0) / divisor,
            };
            let largest = dividend.reach(&self.largest) / divisor as u64 + 1;
            self.derive((dividend.clone(), divisor, None), span, largest)
        };
        let remainder = self.combine(0, [(1, &dividend), (-divisor, &quotient)])?;
        Some((quotient, remainder))
    }

    /// `offset + Σ factor * form`.
    pub(super) fn combine<'a>(
        &self,
        mut offset: i64,
        terms: impl IntoIterator<Item = (i64, &'a Form)>,
    ) -> Option<Form> {
        let mut steps: Steps = smallvec![0; self.width()];
        for (factor, form) in terms {
            offset = offset.checked_add(factor.checked_mul(form.offset)?)?;
            for (sum, &step) in steps.iter_mut().zip(&form.steps) {
                *sum = sum.checked_add(factor.checked_mul(step)?)?;
            }
        }
        steps.truncate(
            steps
                .iter()
                .rposition(|&step| step != 0)
                .map_or(0, |last| last + 1),
        );
        let form = Form { offset, steps };
        (form.reach(&self.largest) <= MAX_REACH).then_some(form)
    }
}

impl Span {
    fn is_within(self, extent: usize) -> bool {
        self.least >= 0 && self.most < extent as i64
    }
}

fn span(form: &Form, spans: &[Span]) -> Span {
    let (mut least, mut most) = (form.offset, form.offset);
    for (&step, span) in form.steps.iter().zip(spans) {
        let (a, b) = (step * span.least, step * span.most);
        (least, most) = (least + a.min(b), most + a.max(b));
    }
    Span { least, most }
}

/// A kernel is passed a form's offset, and those of its steps that are neither 0 nor 1.
fn numbers_of(form: &Form) -> usize {
    1 + form
        .steps
        .iter()
        .filter(|step| ![0, 1].contains(step))
        .count()
}

/// The form that is coordinate number `position`.
fn unit(position: usize) -> Form {
    let mut steps: Steps = smallvec![0; position];
    steps.push(1);
    Form { offset: 0, steps }
}

pub(super) fn intern<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter()
        .position(|known| *known == item)
        .unwrap_or_else(|| {
            list.push(item);
            list.len() - 1
        })
}
