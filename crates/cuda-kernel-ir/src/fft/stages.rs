//! The body of a transform's entry.
//!
//! No thread leaves early or skips a barrier. A line or a butterfly that is one too many repeats the
//! last real one, and only its stores are left out.

use super::arithmetic::{Code, Complex, negated};
use super::layout::Layout;
use super::{Kind, Transform};
use crate::ScalarType::{U32, U64};
use crate::thread::{
    Build, Expr, Function, Helper, Memory, Passed, Place, Position, Statement, Type,
};

/// A [`PieceFunction`](crate::schedule::PieceFunction), and what the entry passes for its own parameters.
pub(super) struct Bound {
    pub(super) function: Function,
    pub(super) reader: Option<Function>,
    pub(super) ahead: Vec<Memory>,
    pub(super) passed: Vec<Passed>,
}

/// The points `first + r * len / radix` of the core, for each `r` below the radix.
struct Butterfly {
    first: Expr,
    /// Whether it is real, unless that is sure.
    live: Option<Expr>,
    points: Vec<Complex>,
}

pub(super) struct Lines<'a> {
    transform: &'a Transform,
    layout: &'a Layout,
    pieces: &'a [Bound],
    code: Code,
    shared: Place,
    /// Where the thread's line starts in shared memory.
    base: Expr,
    /// Whether other threads may still be reading shared memory.
    is_shared_busy: bool,
    member: Expr,
    line: Expr,
    is_line_live: Expr,
    butterflies: Vec<Butterfly>,
    /// The point of a half spectrum that lies beyond a packed core, in the first member.
    nyquist: Option<Complex>,
}

fn whole(number: usize) -> Expr {
    Expr::whole(U32, number as u64)
}

impl<'a> Lines<'a> {
    pub(super) fn write(
        transform: &'a Transform,
        layout: &'a Layout,
        pieces: &'a [Bound],
        shared: Place,
    ) -> Vec<Statement> {
        let mut code = Code::new(transform.complex.real());
        let thread = code.define("thread", Expr::position(Position::Thread, 0).to(U32));
        let lane = code.define("lane", &thread % layout.bundle);
        let member = code.define("member", &thread / layout.bundle % layout.members);
        let bundle = match layout.bundles {
            1 => whole(0),
            _ => code.define("bundle", &thread / (layout.bundle * layout.members)),
        };
        let base = code.define("base", &bundle * (layout.bundle * layout.pitch) + &lane);
        let own = Expr::position(Position::Group, 0) * layout.lines()
            + (bundle * layout.bundle + lane).to(Type::Index);
        let (own, count) = (
            code.define("own", own),
            Expr::variable("lines", Type::Index),
        );
        let is_line_live = code.define("live", own.lt(&count));
        let line = code.define("line", is_line_live.select(own, count - 1));
        let mut lines = Self {
            transform,
            layout,
            pieces,
            code,
            shared,
            base,
            is_shared_busy: false,
            member,
            line,
            is_line_live,
            butterflies: Vec::new(),
            nyquist: None,
        };
        lines.load();
        for (round, &kind) in transform.kinds.iter().enumerate() {
            lines.round(round, kind);
            lines.hand_over(round + 1, kind);
        }
        lines.code.body
    }

    /// The thread's butterflies of a stage, as yet without points.
    fn assign(&mut self, radix: usize) -> Vec<Butterfly> {
        let (count, members) = (self.layout.len / radix, self.layout.members);
        let each = (0..self.layout.butterflies(radix)).map(|number| {
            let first = self.code.keep(&self.member + number * members);
            let live = ((number + 1) * members > count).then(|| first.lt(count));
            let first = match &live {
                Some(live) => self.code.keep(live.select(first, count - 1)),
                None => first,
            };
            let points = Vec::new();
            Butterfly {
                first,
                live,
                points,
            }
        });
        each.collect()
    }

    fn composed(&self, value: &Complex) -> Expr {
        let parts = [value.re.clone(), value.im.clone()];
        Expr::compose(self.transform.complex.into(), parts)
    }

    /// What every call of a piece at a point of the thread's line starts with.
    fn arguments(&self, piece: usize, point: Expr) -> Vec<Passed> {
        let place = [self.line.clone(), point.to(Type::Index)].map(Passed::Value);
        [&self.pieces[piece].passed[..], &place].concat()
    }

    /// Calls a piece after a round, with what that has given at a point.
    fn call(&mut self, piece: usize, point: Expr, given: Expr) -> Option<Expr> {
        let (name, mut arguments) = (self.code.name(), self.arguments(piece, point));
        arguments.push(Passed::Value(given));
        self.code
            .call(name, &self.pieces[piece].function, arguments)
    }

    /// The core's point for a piece's result, which may be real.
    fn point(&self, value: &Expr) -> Complex {
        match value.ty().is_float() {
            true => Complex {
                re: value.clone(),
                im: self.code.number(0.0),
            },
            false => Complex::of(value),
        }
    }

    /// The first piece's results at these points. All their loads start before any is waited for.
    fn fetch(&mut self, points: Vec<Expr>) -> Vec<Complex> {
        let piece = &self.pieces[0];
        let mut calls = Vec::new();
        for point in points {
            let mut arguments = self.arguments(0, point);
            for memory in &piece.ahead {
                let name = self.code.name();
                arguments.push(Passed::Buffer(self.declare(Memory {
                    name,
                    ..memory.clone()
                })));
            }
            if let Some(reader) = &piece.reader {
                self.code.call("none", reader, arguments.clone());
            }
            calls.push(arguments);
        }
        let results = calls.into_iter().map(|arguments| {
            let name = self.code.name();
            let value = self.code.call(name, &piece.function, arguments);
            self.point(&value.expect("the first piece's result"))
        });
        results.collect()
    }

    fn load(&mut self) {
        let Layout { len, packed, .. } = *self.layout;
        let (radix, kind) = (self.layout.radices[0], self.transform.kinds[0]);
        let mut butterflies = self.assign(radix);
        let firsts = butterflies.iter().map(|butterfly| &butterfly.first);
        let positions = firsts.flat_map(|first| (0..radix).map(move |r| first + r * (len / radix)));
        let positions: Vec<_> = positions.collect();
        let is_upper = |k: &Expr| (k * 2).gt(len);
        let points = positions.iter().map(|k| match (kind, packed) {
            (Kind::RealToComplex, true) => k * 2,
            (Kind::ComplexToReal, false) => is_upper(k).select(whole(len) - k, k),
            _ => k.clone(),
        });
        let nyquist = (packed && kind == Kind::ComplexToReal).then(|| whole(len));
        let mut values = self.fetch(points.chain(nyquist.clone()).collect());
        self.nyquist = nyquist.and_then(|_| values.pop());
        if kind == Kind::ComplexToReal && !packed {
            // The upper half of the spectrum mirrors the lower.
            for (k, Complex { im, .. }) in positions.iter().zip(&mut values) {
                let is_real = k.equals(0).or((k * 2).equals(len));
                let signed = is_upper(k).select(negated(im), &*im);
                *im = self
                    .code
                    .keep(is_real.select(self.code.number(0.0), signed));
            }
        }
        for (butterfly, points) in butterflies.iter_mut().zip(values.chunks(radix)) {
            butterfly.points = points.to_vec();
        }
        self.butterflies = butterflies;
    }

    /// Gives the result of a round to the piece after it.
    fn hand_over(&mut self, piece: usize, kind: Kind) {
        let Layout { len, packed, .. } = *self.layout;
        let is_last = piece == self.pieces.len() - 1;
        let mut butterflies = std::mem::take(&mut self.butterflies);
        let give = |lines: &mut Self, butterfly: &mut Butterfly| {
            let stride = len / butterfly.points.len();
            for (r, point) in butterfly.points.iter_mut().enumerate() {
                let (k, value) = (&butterfly.first + r * stride, lines.composed(point));
                let result = match (kind, packed) {
                    (Kind::ComplexToReal, true) => lines.call(piece, k * 2, value),
                    (Kind::ComplexToReal, false) => lines.call(piece, k, point.re.clone()),
                    (Kind::RealToComplex, false) if 2 * r * stride > len => None,
                    (Kind::RealToComplex, false) => {
                        let is_kept = k.le(len / 2);
                        lines.when(is_kept, |lines| _ = lines.call(piece, k, value));
                        None
                    }
                    _ => lines.call(piece, k, value),
                };
                if let Some(result) = result {
                    *point = lines.point(&result);
                }
            }
        };
        let nyquist = self.nyquist.take().map(|point| self.composed(&point));
        if !is_last {
            (butterflies.iter_mut()).for_each(|butterfly| give(self, butterfly));
            self.butterflies = butterflies;
            if let Some(value) = nyquist {
                // The others hold no such point, and a closure must not see what they have.
                let zero = Expr::zero(self.transform.complex);
                let result = self.mutable("nyquist", zero);
                self.when(self.member.equals(0), |lines| {
                    let value = lines.call(piece, whole(len), value);
                    lines.store(&result, value.expect("a middle piece's result"));
                });
                self.nyquist = Some(Complex::of(&result.load()));
            }
            return;
        }
        self.when(self.is_line_live.clone(), |lines| {
            for butterfly in &mut butterflies {
                lines.where_live(butterfly.live.clone(), |lines| give(lines, butterfly));
            }
            if let Some(value) = nyquist {
                let is_first = lines.member.equals(0);
                lines.when(is_first, |it| _ = it.call(piece, whole(len), value));
            }
        });
    }

    fn where_live(&mut self, live: Option<Expr>, inside: impl FnOnce(&mut Self)) {
        match live {
            Some(live) => self.when(live, inside),
            None => inside(self),
        }
    }

    fn round(&mut self, round: usize, kind: Kind) {
        if round > 0 {
            // Otherwise the compiler keeps the last round's twiddles, which spills registers.
            let hidden = Expr::helper(Helper::Hidden, [self.member.to(U64) + round]);
            self.member = self.code.keep(hidden.to(U32) - round);
        }
        let is_inverse = matches!(kind, Kind::Inverse | Kind::ComplexToReal);
        let swap_if_inverse = |lines: &mut Self| {
            let all = lines.butterflies.iter_mut().flat_map(|one| &mut one.points);
            all.filter(|_| is_inverse)
                .for_each(|z| *z = z.clone().swapped());
        };
        if self.layout.packed && is_inverse {
            self.untangle(true);
        }
        swap_if_inverse(self);
        let (radices, mut span) = (self.layout.radices_of(round), 1);
        for (stage, &radix) in radices.iter().enumerate() {
            for Butterfly { first, points, .. } in &mut self.butterflies {
                if span > 1 {
                    let k = self.code.keep(&*first % span);
                    self.code.twiddle(points, &k, span * radix);
                }
                *points = self.code.butterfly(points);
            }
            if let Some(&next) = radices.get(stage + 1) {
                self.exchange(span, radix, next);
            }
            span *= radix;
        }
        swap_if_inverse(self);
        if self.layout.packed && !is_inverse {
            self.untangle(false);
        }
    }

    /// The index in shared memory of an element of the thread's line.
    fn slot(&mut self, position: Expr) -> Expr {
        self.code.keep(&self.base + position * self.layout.bundle)
    }

    /// Stores each butterfly's points `stride` apart, from `start` of its first position on.
    fn share(&mut self, stride: usize, start: impl Fn(&Expr) -> Expr) {
        if std::mem::replace(&mut self.is_shared_busy, true) {
            self.barrier();
        }
        let butterflies = std::mem::take(&mut self.butterflies);
        for butterfly in &butterflies {
            let slot = self.slot(start(&butterfly.first));
            self.where_live(butterfly.live.clone(), |lines| {
                for (r, point) in butterfly.points.iter().enumerate() {
                    let place = lines.shared.at(&slot + r * stride * lines.layout.bundle);
                    lines.store(&place, lines.composed(point));
                }
            });
        }
        self.butterflies = butterflies;
    }

    fn take(&mut self, slot: Expr) -> Complex {
        Complex::of(&self.code.keep(self.shared.at(slot).load()))
    }

    /// Passes the results of a stage to the butterflies of the next.
    fn exchange(&mut self, span: usize, radix: usize, next: usize) {
        let (run, padding) = (span * radix, self.layout.padding(span, radix));
        self.share(span, |first| first / span * (run + padding) + first % span);
        self.barrier();
        let stride = self.layout.len / next / run * (run + padding) * self.layout.bundle;
        let mut butterflies = self.assign(next);
        for Butterfly { first, points, .. } in &mut butterflies {
            let slot = self.slot(&*first + &*first / run * padding);
            *points = (0..next).map(|r| self.take(&slot + r * stride)).collect();
        }
        self.butterflies = butterflies;
    }

    /// Goes from the spectrum of packed pairs to half that of the real line, or the `inverse` way.
    ///
    /// With `s` and `d` the sum and the difference of point `k` and the conjugate of point `len - k`,
    /// and `w = exp(-πi k/len)`, the one is `(s - i w d) / 2` and the other `s + i d / w`.
    fn untangle(&mut self, inverse: bool) {
        let Layout { len, bundle, .. } = *self.layout;
        let (radix, is_first) = (self.butterflies[0].points.len(), self.member.equals(0));
        let zero = self.code.number(0.0);
        let origin = &mut self.butterflies[0].points[0];
        let beyond = if inverse {
            origin.im = self.code.keep(is_first.select(zero.clone(), &origin.im));
            let Complex { re, .. } = self.nyquist.take().expect("a half spectrum");
            Complex { re, im: zero }
        } else {
            self.nyquist = Some(self.code.complex(&origin.re - &origin.im, zero));
            origin.clone()
        };
        self.share(len / radix, Expr::clone);
        let place = self.shared.at(&self.base + len * bundle);
        self.when(is_first, |lines| {
            lines.store(&place, lines.composed(&beyond))
        });
        self.barrier();

        let mut butterflies = std::mem::take(&mut self.butterflies);
        for Butterfly { first, points, .. } in &mut butterflies {
            let slot = self.slot(whole(len / radix) - &*first);
            let mut root = self
                .code
                .root(first, 2 * len, len / radix - 1)
                .times_minus_i();
            if !inverse {
                root = self.code.scale(&root, 0.5, None);
            }
            for (r, point) in points.iter_mut().enumerate() {
                let mirror = self.take(&slot + (radix - 1 - r) * (len / radix) * bundle);
                let (code, mirror) = (&mut self.code, mirror.conjugate());
                let (sum, difference) = (code.add(point, &mirror), code.sub(point, &mirror));
                let factor = code.rotate(&root, r, 2 * radix);
                let (factor, sum) = match inverse {
                    true => (factor.conjugate(), sum),
                    false => (factor, code.scale(&sum, 0.5, None)),
                };
                *point = code.mul_add(&factor, &difference, &sum);
            }
        }
        self.butterflies = butterflies;
    }
}

impl Build for Lines<'_> {
    fn statements(&mut self) -> &mut Vec<Statement> {
        &mut self.code.body
    }
}
