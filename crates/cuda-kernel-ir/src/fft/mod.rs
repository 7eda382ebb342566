//! Fourier transforms that keep their lines on the chip, with fused kernels before, between and after.
//!
//! | word | meaning |
//! |---|---|
//! | line | the points of one transform |
//! | [`Piece`] | a fused kernel, rewritten so that its domain is `[lines, points]` |
//! | round | one transform of each line, and the piece that takes its result |
//! | core | the complex transform that a round runs. It is half as long where real points are *packed* in pairs |
//! | stage | one factor of the core's length, its *radix*: butterflies of that many points, held in registers |
//! | exchange | the way from one stage to the next, through shared memory |
//! | member | one of the threads that share a line |
//! | bundle | neighbouring lines whose members alternate, so that memory is read well across lines |
//!
//! Take `ifft(fft(x) * h)` over rows of 4,096. There are three pieces: a load of `x`, the product,
//! and the scaling with its store. `layout` gives each line 256 members of 16 points, in three
//! stages of radix 16. The stages are Stockham's, so the last leaves member `t` the points
//! `t + 256 u` in their natural order. It calls the second piece on each, and since the second round
//! takes its stages in the opposite order, it starts from just those points.
//!
//! The length is structure. Roots of unity come from polynomials, so there is no table.

mod arithmetic;
mod interleave;
mod layout;
mod narrow;
mod piece;
mod stages;
#[cfg(test)]
mod tests;

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

pub use self::interleave::interleaved;
use self::layout::Layout;
pub use self::layout::{LARGEST_PRIME, Limits, is_smooth};
pub use self::narrow::narrowed;
pub use self::piece::Piece;
use self::stages::{Bound, Lines};
use crate::error::{Result, unsupported};
use crate::launch::{Argument, Buffer, Launch};
use crate::schedule::{PieceFunction, piece_functions};
use crate::thread::{Expr, Function, Memory, Name, Parameter, Passed, Space, Unit};
use crate::{Profile, Scalar, ScalarType, Scheduled};

/// The direction and the element types of a transform. None is scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Complex to complex, with `exp(-2πi jk/n)`.
    Forward,
    /// Complex to complex, with `exp(+2πi jk/n)`.
    Inverse,
    /// Forward, from real numbers to half a spectrum.
    RealToComplex,
    /// Inverse, from half a spectrum to real numbers.
    ComplexToReal,
}

impl Kind {
    /// Whether one side is real.
    pub fn is_real(self) -> bool {
        matches!(self, Self::RealToComplex | Self::ComplexToReal)
    }

    /// The points of a line that a transform of length `len` takes, and those that it gives.
    pub fn points(self, len: usize) -> [usize; 2] {
        match self {
            Self::Forward | Self::Inverse => [len, len],
            Self::RealToComplex => [len, len / 2 + 1],
            Self::ComplexToReal => [len / 2 + 1, len],
        }
    }

    /// Whether a round of this kind can follow one of the kind `earlier` and of the same length.
    pub fn can_follow(self, earlier: Self, len: usize) -> bool {
        match (earlier, self) {
            (Self::RealToComplex, Self::ComplexToReal) => layout::is_packed(len, true),
            (Self::ComplexToReal, Self::RealToComplex) => true,
            _ => !earlier.is_real() && !self.is_real(),
        }
    }
}

/// Transforms of one length along each of some lines, and the work around them, as one launch.
///
/// Its inputs are those of each piece in turn, and so are its parameters. Its outputs are those of
/// the last piece. [`Kind::ComplexToReal`] ignores the imaginary parts that a real line cannot have.
#[derive(Clone, Debug)]
pub struct Transform {
    /// The length, on the real side if there is one. It [fits](Limits::fits) the limits.
    pub len: usize,
    /// `ComplexF32` or `ComplexF64`.
    pub complex: ScalarType,
    /// The kind of each round. Each [can follow](Kind::can_follow) the one before.
    pub kinds: Vec<Kind>,
    /// One that is [before](Piece::before) the first round, and one [after](Piece::after) each.
    /// Those between two rounds [keep the order](Piece::keeps_order).
    pub pieces: Vec<Piece>,
    /// What a group may take.
    pub limits: Limits,
}

impl Transform {
    /// The number of lines.
    pub fn lines(&self) -> usize {
        self.pieces[0].kernel.domain[0]
    }

    /// The values of its parameters.
    pub fn parameters(&self) -> impl Iterator<Item = Scalar> {
        (self.pieces.iter()).flat_map(|piece| piece.kernel.parameters.iter().copied())
    }

    /// The entry that runs it, and its launch.
    ///
    /// # Errors
    /// If it needs `double`, more bytes of arguments or more groups than the device has.
    pub fn schedule(&self, profile: &Profile) -> Result<Scheduled> {
        let layout = Layout::choose(self, profile);
        // Packed real points come and go in pairs.
        let widths = (0..self.pieces.len()).map(|number| {
            let is_real = match number.checked_sub(1) {
                None => self.kinds[0] == Kind::RealToComplex,
                Some(round) => self.kinds[round] == Kind::ComplexToReal,
            };
            1 + usize::from(is_real && layout.packed)
        });
        let (index, mut functions, pieces) = piece_functions(&self.pieces, widths, profile)?;

        let (mut signature, mut bound) = (Signature::default(), Vec::new());
        for (piece, function) in self.pieces.iter().zip(pieces) {
            bound.push(signature.bind(piece, function));
        }
        let count = match index {
            ScalarType::U64 => Scalar::from(self.lines() as u64),
            _ => Scalar::from(self.lines() as u32),
        };
        let Signature { mut list, .. } = signature;
        let lines = Parameter::Value("lines".into(), crate::thread::Type::Index);
        list.push((lines, Argument::Value(count)));
        let (mut parameters, arguments): (Vec<_>, _) = list.into_iter().unzip();
        let shared = Memory::buffer("shared", self.complex, Space::Shared, true);
        let shared_bytes = layout.shared_len() * self.complex.size();
        parameters.extend((shared_bytes > 0).then(|| shared.clone().into()));

        let group_size = [layout.threads() as u32, 1, 1];
        let mut entry = Function::entry("transform", group_size, parameters);
        entry.residents = layout.residents;
        entry.body = Lines::write(self, &layout, &bound, shared.place());
        for piece in bound {
            functions.extend(piece.reader.into_iter().chain([piece.function]));
        }
        functions.push(entry);

        let groups = self.lines().div_ceil(layout.lines());
        let Ok(groups) = i32::try_from(groups) else {
            return Err(unsupported(format!(
                "{} transforms need {groups} groups of threads, but a launch has at most {}",
                self.lines(),
                i32::MAX
            )));
        };
        let launch = Launch {
            entry: "transform",
            groups: [groups as u32, 1, 1],
            group_size,
            shared_bytes: shared_bytes as u32,
            arguments,
        };
        Ok(Scheduled {
            unit: Unit { index, functions },
            launches: vec![launch],
            scratch: Vec::new(),
        })
    }
}

/// The entry's parameters, which are those of all the pieces under new names.
#[derive(Default)]
struct Signature {
    list: Vec<(Parameter, Argument)>,
    /// Where each buffer is in the list. Pieces may have the record in common.
    buffers: FxHashMap<Buffer, usize>,
    /// How many inputs and parameters the pieces so far have.
    inputs: usize,
    parameters: usize,
}

impl Signature {
    fn bind(&mut self, piece: &Piece, written: PieceFunction) -> Bound {
        let PieceFunction {
            function,
            arguments,
            reader,
            ahead,
        } = written;
        let mut passed = Vec::new();
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            let argument = match argument {
                Argument::Buffer(Buffer::Input(number), access) => {
                    let skipped = usize::from(piece.given.is_some_and(|given| given < number));
                    Argument::Buffer(Buffer::Input(self.inputs + number - skipped), access)
                }
                Argument::Parameter(number) => Argument::Parameter(self.parameters + number),
                other => other,
            };
            passed.push(self.add(parameter, argument));
        }
        self.inputs += piece.kernel.structure.inputs.len() - usize::from(piece.given.is_some());
        self.parameters += piece.kernel.parameters.len();
        Bound {
            function,
            reader,
            ahead,
            passed,
        }
    }

    fn add(&mut self, parameter: &Parameter, argument: Argument) -> Passed {
        let mut position = self.list.len();
        if let Argument::Buffer(buffer, _) = argument {
            match self.buffers.entry(buffer) {
                Entry::Occupied(known) => position = *known.get(),
                Entry::Vacant(new) => _ = new.insert(position),
            }
        }
        let name = Name::from(("a", position));
        let (parameter, passed) = match parameter {
            Parameter::Value(_, ty) => (
                Parameter::Value(name, *ty),
                Passed::Value(Expr::variable(name, *ty)),
            ),
            Parameter::Buffer(memory) => {
                let mut memory = memory.clone();
                memory.name = name;
                (memory.clone().into(), Passed::Buffer(memory.place()))
            }
        };
        if position == self.list.len() {
            self.list.push((parameter, argument));
        }
        passed
    }
}
