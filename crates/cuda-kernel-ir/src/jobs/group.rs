//! A scan of one value from each thread of a group.

use super::passes::{Body, Steps, index, thread};
use crate::Dialect;
use crate::thread::{Build, Expr, Name, Operand, Place, Shuffle, Type, WARP};

/// How many values a thread combines between two barriers.
const FAN: usize = 4;

/// A value of one or more components.
pub(super) type Value = Vec<Expr>;

/// Memory for each component of some values.
#[derive(Clone)]
pub(super) struct Places(pub(super) Vec<Place>);

impl Places {
    pub(super) fn at(&self, index: impl Operand + Clone) -> Self {
        Self(self.0.iter().map(|all| all.at(index.clone())).collect())
    }

    pub(super) fn load(&self) -> Value {
        self.0.iter().map(Place::load).collect()
    }

    /// All of the value is computed before any is stored.
    pub(super) fn store(&self, body: &mut Body, value: Value) {
        if let ([place], [only]) = (&self.0[..], &value[..]) {
            return body.store(place, only);
        }
        body.block(None, |body| {
            let value = define(body, "next", value);
            (self.0.iter().zip(value)).for_each(|(place, part)| body.store(place, part));
        });
    }

    pub(super) fn mutable(body: &mut Body, name: impl Into<Name>, first: Value) -> Self {
        let (name, parts) = (name.into(), first.into_iter().enumerate());
        let places = parts.map(|(number, part)| body.mutable(name.and(("", number)), part));
        Self(places.collect())
    }
}

pub(super) fn define(body: &mut Body, name: &'static str, value: Value) -> Value {
    let parts = value.into_iter().enumerate();
    parts
        .map(|(n, part)| body.define((name, n), part))
        .collect()
}

/// The shared memory of such scans. It takes two values for each thread.
pub(super) struct GroupScan {
    name: Name,
    threads: usize,
    slots: Places,
}

impl GroupScan {
    pub(super) fn declare(
        body: &mut Body,
        name: &'static str,
        components: &[Type],
        threads: usize,
    ) -> Self {
        let components = components.iter().enumerate();
        let slots = components.map(|(number, &ty)| body.shared((name, number), ty, 2 * threads));
        Self {
            name: Name::from(name).and("own"),
            threads,
            slots: Places(slots.collect()),
        }
    }

    /// Combines each thread's value with those before it, as far back as it `reaches`. A barrier
    /// must lie between reading the results and the next scan.
    pub(super) fn run(
        &self,
        body: &mut Body,
        value: Value,
        reaches: impl Fn(usize) -> Expr,
        combine: impl Fn(&[Expr], &[Expr]) -> Value,
    ) -> Scanned {
        let own = Places::mutable(body, self.name, value);
        let (mut half, mut gap) = (0, 1);
        loop {
            self.slots.at(thread() + half).store(body, own.load());
            body.barrier();
            if gap >= self.threads {
                let slots = self.slots.clone();
                return Scanned { slots, half };
            }
            for back in (1..FAN).map(|n| n * gap).filter(|&n| n < self.threads) {
                body.when(reaches(back), |body| {
                    let earlier = self.slots.at(thread() + half - back).load();
                    own.store(body, combine(&earlier, &own.load()));
                });
            }
            (half, gap) = (self.threads - half, gap * FAN);
        }
    }
}

/// A scan of whole numbers, which may be added in any order.
pub(super) enum GroupSum {
    InMemory(GroupScan),
    /// Each warp adds its own by shuffles, which leaves one barrier. It holds the warps' totals.
    ByWarps(Name, Place, usize),
}

impl GroupSum {
    pub(super) fn declare(
        body: &mut Body,
        name: &'static str,
        ty: Type,
        threads: usize,
        dialect: Dialect,
    ) -> Self {
        match dialect == Dialect::Cuda && threads.is_multiple_of(WARP) {
            true => Self::ByWarps(
                name.into(),
                body.shared(name, ty, threads / WARP),
                threads / WARP,
            ),
            false => Self::InMemory(GroupScan::declare(body, name, &[ty], threads)),
        }
    }

    /// The sum of the earlier threads' numbers, and that of all. A barrier must lie between reading
    /// them and the next sum.
    pub(super) fn run(&self, body: &mut Body, number: &Expr) -> [Expr; 2] {
        let (name, totals, warps) = match self {
            Self::ByWarps(name, totals, warps) => (name, totals, *warps),
            Self::InMemory(scan) => {
                let add = |a: &[Expr], b: &[Expr]| vec![&a[0] + &b[0]];
                let scanned = scan.run(body, vec![number.clone()], |back| thread().ge(back), add);
                let all = scanned.of(index(scan.threads - 1)).remove(0);
                return [&scanned.of(thread())[0] - number, all];
            }
        };
        let (own, lane) = (
            body.mutable(name.and("own"), number.clone()),
            thread() % WARP,
        );
        for gap in (0..WARP.ilog2()).map(|level| 1usize << level) {
            let earlier = body.shuffle(name.and(("back", gap)), own.load(), Shuffle::Before, gap);
            body.store(&own, own.load() + lane.ge(gap).select(earlier, 0));
        }
        body.when(lane.equals(WARP - 1), |body| {
            body.store(&totals.at(thread() / WARP), own.load())
        });
        body.barrier();
        let all = body.mutable(name.and("all"), Expr::whole(number.ty(), 0));
        body.each(warps, |body, warp| {
            let total = body.define("warp_total", totals.at(&warp).load());
            body.store(&all, all.load() + &total);
            body.store(&own, own.load() + warp.lt(thread() / WARP).select(total, 0));
        });
        [own.load() - number, all.load()]
    }
}

pub(super) struct Scanned {
    slots: Places,
    half: usize,
}

impl Scanned {
    /// A thread's result, which takes in its own value.
    pub(super) fn of(&self, thread: Expr) -> Value {
        self.slots.at(thread + self.half).load()
    }
}
