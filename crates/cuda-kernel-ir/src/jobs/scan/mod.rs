//! Running results along lines.
//!
//! Where there are enough lines to fill the device, one pass scans each from end to end. Otherwise
//! they are cut into *chunks*: one pass finds the total of each, a second scans those to give the
//! *carries*, and a third scans each chunk and combines it with the carry before it. Which elements
//! meet in what order depends only on the shape and the device, so results repeat to the bit. No
//! identity is ever combined with an element. On CUDA, a [chain] does the work of the three passes
//! over rows in one.

mod chain;
mod rows;

use self::chain::Chain;
use super::Lines;
use super::group::{Places, Value, define};
use super::passes::{Body, Pass, Passes, Tile, group, index, lesser};
use crate::launch::Buffer;
use crate::thread::{Build, Expr, Rounds, Unroll};
use crate::{BinaryOp, Profile, Result, ScalarType, Scheduled};

/// With this many rows for each compute unit, none is cut.
const ROWS_PER_UNIT: usize = 4;
/// A row of up to this many tiles is not cut either. It takes less time than two more launches.
const UNCUT_TILES: usize = 4;
/// Cutting rows aims at this many groups for each compute unit.
const GROUPS_PER_UNIT: usize = 64;
/// Cutting columns aims at this many threads for each compute unit.
const THREADS_PER_UNIT: usize = 1024;
/// Groups that wait for their carries leave the memory to this many on each compute unit.
const CHAINED_RESIDENTS: u32 = 6;
/// For elements of 32 bits, fewer groups with more items each spend less of their time waiting.
const NARROW_RESIDENTS: u32 = 5;
const NARROW_ITEMS: usize = 31;
/// The shortest chunk of a column.
const LEAST_CHUNK: usize = 32;

/// How a [`Scan`] combines its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScanOp {
    /// `y[i] = op(y[i - 1], x[i])`, for an associative operation. The input is `x`.
    Fold(BinaryOp),
    /// `y[i] = a[i] * y[i - 1] + x[i]`. The inputs are `a` and `x`.
    Recurrence,
}

/// Writes the running result `y` of each line to the output, starting from `y[0] = x[0]`.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Scan {
    /// How elements are combined.
    pub op: ScanOp,
    /// The type of the inputs, whose elements are cast first.
    pub from: ScalarType,
    /// The type of the output.
    pub element: ScalarType,
    /// The shape of all.
    pub lines: Lines,
}

/// Which of the passes an entry is.
#[derive(Clone, Copy)]
enum Stage<'a> {
    /// It writes the total of each chunk.
    Totals,
    /// It writes every running result, in all its components.
    Carries,
    /// It writes the results, given these carries if lines are cut.
    Results(Option<&'a [Buffer]>),
}

/// The buffers of one pass.
struct Ends {
    job: Scan,
    inputs: Places,
    outputs: Places,
    carries: Option<Places>,
}

impl Ends {
    fn load(&self, at: &Expr) -> Value {
        let cast = |read: Expr| match self.job.from == ScalarType::Bool {
            true => read.differs(0).to(self.job.element),
            false => read.cast(self.job.element),
        };
        self.inputs.at(at).load().into_iter().map(cast).collect()
    }

    /// Stores as many of the last components as there are outputs.
    fn store(&self, body: &mut Body, at: &Expr, mut value: Value) {
        let kept = value.split_off(value.len() - self.outputs.0.len());
        self.outputs.at(at).store(body, kept);
    }

    /// What turns a result within chunk number `own` of all, and `chunk` of its line, into the line's.
    fn carrier(&self, body: &mut Body, own: Expr, chunk: &Expr) -> impl Fn(Value) -> Value + use<> {
        let (job, is_later) = (self.job, chunk.gt(0));
        let carry = self.carries.as_ref().map(|carries| {
            define(
                body,
                "carry",
                carries.at(is_later.select(&own - 1, &own)).load(),
            )
        });
        move |value| match &carry {
            None => value,
            Some(carry) => {
                let pairs = job.combine(carry, &value).into_iter().zip(value);
                pairs.map(|(a, b)| is_later.select(a, b)).collect()
            }
        }
    }
}

impl Scan {
    /// The number of inputs, and of components in a running result.
    fn inputs(&self) -> usize {
        match self.op {
            ScanOp::Fold(_) => 1,
            ScanOp::Recurrence => 2,
        }
    }

    fn combine(&self, earlier: &[Expr], later: &[Expr]) -> Value {
        match self.op {
            ScanOp::Fold(op) => vec![earlier[0].binary(op, &later[0])],
            ScanOp::Recurrence => {
                let [factor, sum] = [0, 1].map(|n| later[0].binary(BinaryOp::Mul, &earlier[n]));
                vec![factor, sum.binary(BinaryOp::Add, &later[1])]
            }
        }
    }

    pub(super) fn schedule(&self, profile: &Profile) -> Result<Scheduled> {
        let mut passes = Passes::new(profile, self.lines.total());
        let inputs: Vec<_> = (0..self.inputs()).map(Buffer::Input).collect();
        self.add_to(&mut passes, &inputs, Buffer::Output(0))?;
        Ok(passes.finish())
    }

    /// Adds the passes, for any buffers.
    pub(super) fn add_to(
        &self,
        passes: &mut Passes<'_>,
        from: &[Buffer],
        to: Buffer,
    ) -> Result<()> {
        let Lines { outer, len, inner } = self.lines;
        let chunk = self.chunk(passes);
        let chunks = len.div_ceil(chunk);
        if chunks == 1 {
            return self.pass(passes, Stage::Results(None), chunk, (from, &[to]));
        }
        if let ScanOp::Fold(op) = self.op
            && inner == 1
            && Chain::suits(passes, self.element, self.tile(passes).threads)
        {
            return self.chained(passes, op, (from, &[to]));
        }
        let [totals, carries]: [Vec<_>; 2] = [(); 2].map(|()| {
            let room = |_| passes.scratch(self.element, outer * inner * chunks);
            (0..self.inputs()).map(room).collect()
        });
        let of_totals = Self {
            from: self.element,
            lines: Lines::along(&[outer * inner, chunks], 1),
            ..*self
        };
        self.pass(passes, Stage::Totals, chunk, (from, &totals))?;
        of_totals.pass(passes, Stage::Carries, chunks, (&totals, &carries))?;
        self.pass(passes, Stage::Results(Some(&carries)), chunk, (from, &[to]))
    }

    pub(super) fn tile(&self, passes: &Passes<'_>) -> Tile {
        let bytes = self.inputs() * self.element.size();
        let items = (64 / bytes).clamp(4, 16) - 1;
        let threads = passes.threads((items + 3) * bytes);
        Tile { threads, items }
    }

    /// The length of a chunk, which is that of a line if it is not cut.
    fn chunk(&self, passes: &Passes<'_>) -> usize {
        let (Lines { outer, len, inner }, tile) = (self.lines, self.tile(passes).len());
        let units = passes.profile.compute_units as usize;
        if inner > 1 {
            let chunks = (units * THREADS_PER_UNIT / (outer * inner)).min(len / LEAST_CHUNK);
            len.div_ceil(if chunks < 4 { 1 } else { chunks })
        } else if outer >= units * ROWS_PER_UNIT || len <= UNCUT_TILES * tile {
            len
        } else {
            len.min(tile * (outer * len).div_ceil(tile * units * GROUPS_PER_UNIT))
        }
    }

    fn ends(&self, pass: &mut Pass<'_>, stage: Stage<'_>, ends: (&[Buffer], &[Buffer])) -> Ends {
        let mut all = |word, element, buffers: &[Buffer], written: bool| {
            let places = buffers
                .iter()
                .enumerate()
                .map(|(n, &buffer)| match written {
                    true => pass.write((word, n), element, buffer),
                    false => pass.read((word, n), element, buffer),
                });
            Places(places.collect())
        };
        Ends {
            job: *self,
            inputs: all("in", self.from, ends.0, false),
            outputs: all("out", self.element, ends.1, true),
            carries: match stage {
                Stage::Results(Some(carries)) => Some(all("carries", self.element, carries, false)),
                Stage::Results(None) | Stage::Totals | Stage::Carries => None,
            },
        }
    }

    fn pass(
        &self,
        passes: &mut Passes<'_>,
        stage: Stage<'_>,
        chunk: usize,
        buffers: (&[Buffer], &[Buffer]),
    ) -> Result<()> {
        let name = match stage {
            Stage::Totals => "scan_totals",
            Stage::Carries => "scan_carries",
            Stage::Results(_) => "scan",
        };
        let Lines { outer, len, inner } = self.lines;
        let (chunks, tile) = (len.div_ceil(chunk), self.tile(passes));
        if inner > 1 {
            let mut pass = passes.flat(name, outer * chunks * inner);
            let ends = self.ends(&mut pass, stage, buffers);
            return self.columns(pass, &ends, stage, chunk);
        }

        // A group takes a span of whole rows, or one chunk of a span that is one row.
        let enough = outer.div_ceil(passes.profile.compute_units as usize * ROWS_PER_UNIT);
        let rows = (UNCUT_TILES * tile.len() / len).min(enough);
        let rows = if chunks > 1 {
            1
        } else {
            rows.max(tile.len() / len).max(1)
        };
        let mut pass = passes.pass(name, outer.div_ceil(rows) * chunks, tile.threads);
        let ends = self.ends(&mut pass, stage, buffers);
        let [total, len, span, chunk, chunks] = [
            ("total", outer * len),
            ("len", len),
            ("span", rows * len),
            ("chunk_len", rows * chunk),
            ("chunks", chunks),
        ]
        .map(|(name, number)| pass.index(name, number));
        pass.run(|body| {
            let first = body.define("first", group() / &chunks * &span);
            let number = body.define("chunk", group() % chunks);
            let begin = body.define("begin", &first + &number * &chunk);
            let limit = body.define("limit", lesser(first + span, total));
            let end = body.define("end", lesser(&begin + chunk, limit));
            let carried = ends.carrier(body, group(), &number);
            let store = |body: &mut Body, _, at: Expr, value: Value| match stage {
                Stage::Totals => body.when((at + 1).equals(&end), |body| {
                    ends.store(body, &group(), value);
                }),
                Stage::Carries | Stage::Results(_) => ends.store(body, &at, carried(value)),
            };
            self.rows(
                body,
                tile,
                [&begin, &end, &len],
                |at| ends.load(at),
                |_, _, _| (),
                store,
            );
        })
    }

    /// A group takes one tile, and gets its carry from those before it.
    fn chained(
        &self,
        passes: &mut Passes<'_>,
        op: BinaryOp,
        buffers: (&[Buffer], &[Buffer]),
    ) -> Result<()> {
        let (Lines { outer, len, .. }, mut tile) = (self.lines, self.tile(passes));
        let mut residents = CHAINED_RESIDENTS;
        if self.element.size() == 4 {
            (tile.items, residents) = (NARROW_ITEMS, NARROW_RESIDENTS);
        }
        let chunks = len.div_ceil(tile.len());
        let words = Chain::clear(passes, self.element, outer, chunks)?;
        let mut pass = passes.pass("scan", outer * chunks, tile.threads);
        pass.residents = residents;
        let ends = self.ends(&mut pass, Stage::Results(None), buffers);
        let chain = Chain::new(&mut pass, (op, self.element), words, chunks);
        let (len, chunks) = (pass.index("len", len), pass.index("chunks", chunks));
        pass.run(|body| {
            let (own, seen) = chain.start(body);
            let (row, chunk) = (
                body.define("row", &own / &chunks),
                body.define("chunk", own % &chunks),
            );
            let begin = body.define("begin", &row * &len + &chunk * tile.len());
            let end = body.define("end", lesser(&begin + tile.len(), (&row + 1) * len));
            let find_carry = |body: &mut Body, _: &Expr, mut total: Value| {
                chain.carry(body, &seen, [&row, &chunk, &chunks], total.remove(0));
            };
            let store = |body: &mut Body, _, at: Expr, own: Value| {
                let both = Chain::carried(&seen).load().binary(op, &own[0]);
                ends.store(body, &at, vec![chunk.gt(0).select(both, &own[0])]);
            };
            let range = [&begin, &end, &index(tile.len())];
            self.rows(body, tile, range, |at| ends.load(at), find_carry, store);
        })
    }

    /// A thread goes down one chunk of one line. Its neighbours take the lines beside it.
    fn columns(
        &self,
        mut pass: Pass<'_>,
        ends: &Ends,
        stage: Stage<'_>,
        chunk: usize,
    ) -> Result<()> {
        let [len, inner, chunk, chunks] = [
            ("len", self.lines.len),
            ("inner", self.lines.inner),
            ("chunk_len", chunk),
            ("chunks", self.lines.len.div_ceil(chunk)),
        ]
        .map(|(name, number)| pass.index(name, number));
        pass.run_each(|body, x| {
            let column = body.define("column", &x % &inner);
            let number = body.define("chunk", &x / &inner % &chunks);
            let layer = body.define("layer", &x / &inner / &chunks);
            let own = body.define("own", (&layer * &inner + &column) * chunks + &number);
            let first = body.define("first", &number * &chunk);
            let count = body.define("count", lesser(&len - &first, chunk));
            let start = body.define("start", (layer * len + first) * &inner + column);
            let carried = ends.carrier(body, own.clone(), &number);
            let running = Places::mutable(body, "running", ends.load(&start));
            let store = |body: &mut Body, at: &Expr| {
                if !matches!(stage, Stage::Totals) {
                    ends.store(body, at, carried(running.load()));
                }
            };
            store(body, &start);
            let rounds = Rounds::up("n", index(1), count, 1).unrolled(Unroll::By(8));
            body.count(rounds, |body, n| {
                let at = body.define("at", start + n * inner);
                let read = define(body, "read", ends.load(&at));
                running.store(body, self.combine(&running.load(), &read));
                store(body, &at);
            });
            if matches!(stage, Stage::Totals) {
                ends.store(body, &own, running.load());
            }
        })
    }
}
