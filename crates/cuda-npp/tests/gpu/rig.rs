//! Runs each function of an operation on operands of exactly their size, and compares it with the
//! operation's reference, which is plain arithmetic on the host.

use std::collections::BTreeSet;
use std::thread;

use cuda_driver::Stream;
use cuda_npp::{ErrorKind, Result};
use test_support::{Outcome, Random};

use crate::operands::{Host, Kit, Place};
use crate::picture::{Picture, Resident, Shape, Type, Z};

/// A reference's answer for a sample that NPP leaves open.
pub(crate) const ANY: f64 = f64::NAN;

/// NPP chooses its kernels by size and alignment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    /// Odd sides, and no padding.
    Tight,
    /// Longer rows at aligned addresses, with padding that must stay as it is.
    Padded,
    /// Smaller than most windows.
    Tiny,
    /// Sides that are multiples of 16, and no padding.
    Round,
    /// Padded rows that start one pixel after an aligned address.
    Region,
}

/// What the operands of a group of operations are like.
#[derive(Clone, Copy)]
pub(crate) struct Spec {
    /// Random samples lie in this range, as far as their type allows, and are never zero.
    pub(crate) range: [f64; 2],
    /// The source's samples by column, row and channel, if they are not random.
    pub(crate) source: Option<fn([usize; 3]) -> f64>,
    /// The source's size from the mode's.
    pub(crate) source_size: fn([usize; 2]) -> [usize; 2],
    /// The destination's size from the source's.
    pub(crate) size: fn([usize; 2]) -> [usize; 2],
    /// The size of the second image, if it is not the source's.
    pub(crate) second: Option<[usize; 2]>,
    pub(crate) window: [usize; 2],
    /// What is added to each side of the source.
    pub(crate) grow: usize,
    pub(crate) scale: i32,
    /// The error that is allowed in integers, and in floats beside their rounding.
    pub(crate) tolerance: [f64; 2],
}

pub(crate) const USUAL: Spec = Spec {
    range: [-100.0, 100.0],
    source: None,
    source_size: |size| size,
    size: |size| size,
    second: None,
    window: [3, 3],
    grow: 0,
    scale: 1,
    tolerance: [0.5, 0.0],
};
pub(crate) const POSITIVE: Spec = Spec {
    range: [1.0, 250.0],
    ..USUAL
};
/// NPP rounds some results down.
pub(crate) const ROUGH: Spec = Spec {
    tolerance: [1.0, 1e-3],
    ..USUAL
};

#[derive(Clone, Copy)]
pub(crate) enum Reference {
    /// Each sample of the destination, before it is scaled, rounded and saturated.
    Samples(fn(&Place<'_>) -> Z),
    /// All results, one buffer after another.
    Results(fn(&Host) -> Vec<Z>),
}

pub(crate) type Invoke = fn(&Kit<'_>, &mut Resident) -> Result<Vec<(Type, Z)>>;

/// The names of a key's types, whether each of its functions takes a scale, and the call.
pub(crate) struct Case(
    pub(crate) [&'static str; 5],
    pub(crate) &'static [bool],
    pub(crate) Invoke,
);

pub(crate) struct Rig {
    stream: Stream,
    mode: Mode,
    feature: &'static str,
    done: BTreeSet<&'static str>,
    report: String,
}

impl Rig {
    pub(crate) fn run_in_turn(
        feature: &'static str,
        modes: &[Mode],
        checks: fn(&mut Self),
    ) -> Outcome {
        verdict(modes.iter().map(|&mode| Self::run(feature, mode, checks)))
    }

    /// On a thread and a stream for each mode, which also shows any state that NPP's calls share.
    pub(crate) fn run_at_once(
        feature: &'static str,
        modes: &[Mode],
        checks: fn(&mut Self),
    ) -> Outcome {
        thread::scope(|scope| {
            let start = |&mode| scope.spawn(move || Self::run(feature, mode, checks));
            let threads = Vec::from_iter(modes.iter().map(start));
            verdict(threads.into_iter().map(|it| it.join().expect("no panic")))
        })
    }

    /// Runs a feature's checks, and reports all that fail and any operation that has none.
    fn run(feature: &'static str, mode: Mode, checks: fn(&mut Self)) -> Result<String> {
        let mut rig = Self {
            stream: crate::new_stream()?,
            mode,
            feature,
            done: BTreeSet::new(),
            report: String::new(),
        };
        checks(&mut rig);
        let all = crate::OPERATIONS.iter().find(|it| it.0 == feature);
        for name in (all.expect("a feature").1.split(' ')).filter(|it| !rig.done.contains(it)) {
            rig.report += &format!("\n{name} has no check");
        }
        Ok(rig.report)
    }

    pub(crate) fn check(
        &mut self,
        name: &'static str,
        spec: &Spec,
        reference: Reference,
        cases: &[Case],
    ) {
        self.done.insert(name);
        let mut faults = Vec::new();
        for Case(types, scaled, invoke) in cases {
            for &is_scaled in *scaled {
                let scale = if is_scaled { spec.scale } else { 0 };
                if std::env::var_os("MANAGED_CUDA_TEST_TRACE").is_some() {
                    eprintln!(
                        "@ {name}:{}:{:?}:{:?}",
                        types.join(","),
                        self.mode,
                        spec.window
                    );
                }
                match self.check_one(name, spec, reference, types, scale, *invoke) {
                    Ok(None) => {}
                    Ok(Some(fault)) => faults.push((types.join(" "), fault)),
                    Err(error) if error.kind() == ErrorKind::DeviceFault => {
                        panic!(
                            "{name} ({:?}, {:?}) of {types:?}: {error}",
                            self.mode, spec.window
                        )
                    }
                    Err(error) => faults.push((types.join(" "), error.to_string())),
                }
            }
        }
        if !faults.is_empty() {
            let (mode, window, count) = (self.mode, spec.window, faults.len());
            let mut line = format!("{name} ({mode:?}, {window:?}) fails for {count}:");
            for (index, (types, fault)) in faults.iter().enumerate() {
                let is_shown = index == 0 || index + 1 == count;
                line += &format!(" [{types}] {}", if is_shown { fault } else { "" });
            }
            // At once, since a later function may crash the process.
            eprintln!("{line}");
            self.report += &format!("\n{name} ({mode:?}, {window:?}) fails, as printed above");
        }
    }

    fn operands(&self, name: &str, spec: &Spec, [t, c, u, d, x]: [&str; 5]) -> Host {
        let [width, height] = match self.mode {
            Mode::Tight => [13, 7],
            Mode::Padded => [70, 9],
            Mode::Tiny => [1, 1],
            Mode::Round => [64, 16],
            Mode::Region => [67, 10],
        };
        let mut size = (spec.source_size)([width + spec.grow, height + spec.grow]);
        let mut target = (spec.size)(size);
        if is_borderless(name) {
            (size, target) = ([0, 1].map(|axis| size[axis] + spec.window[axis] - 1), size);
        }
        if self.feature == "signal" {
            size = [
                width * height
                    + if self.mode == Mode::Tiny {
                        spec.grow
                    } else {
                        0
                    },
                1,
            ];
            target = size;
        }
        let padded = matches!(self.mode, Mode::Padded | Mode::Region) && self.feature != "signal";
        let (u, d) = if name.starts_with("Compare") {
            ("u8", "C1")
        } else {
            (u, d)
        };
        let mut random = Random::new(7);
        let mut picture = |sample, channels, size, source: Option<fn([usize; 3]) -> f64>| {
            let mut shape = Shape::new(sample, channels, size, padded);
            // On aligned rows NPP reads whole words.
            shape.ends_on_a_word = matches!(self.mode, Mode::Padded | Mode::Region);
            if self.mode == Mode::Region {
                shape = shape.shifted();
            }
            let ([least, most], [low, high]) = (shape.sample.range(), spec.range);
            let (low, high) = (low.max(least), high.min(most));
            let grain = if shape.sample.is_float() { 0.25 } else { 1.0 };
            let mut draw = || match low
                + grain * random.index(0..((high - low) / grain) as usize + 1) as f64
            {
                0.0 => 1.0,
                value => value,
            };
            Picture::new(shape, |place| match source {
                Some(source) => source(place).into(),
                None => Z::new(draw(), draw()),
            })
        };
        Host {
            a: picture(t, c, size, spec.source),
            b: picture(x, c, spec.second.unwrap_or(size), None),
            mask: picture(
                "u8",
                "C1",
                size,
                Some(|[x, y, _]| f64::from((x + 2 * y) % 3 != 1) * 9.0),
            ),
            old: picture(u, d, target, None),
            extra: Type::named(x),
            window: spec.window.into(),
        }
    }

    fn check_one(
        &self,
        name: &str,
        spec: &Spec,
        reference: Reference,
        types: &[&str; 5],
        scale: i32,
        invoke: Invoke,
    ) -> Result<Option<String>> {
        let (stream, mut host) = (&self.stream, self.operands(name, spec, *types));
        let a = host.a.upload(stream)?;
        if name.ends_with("InPlace") && !ACCUMULATORS.iter().any(|it| name.starts_with(it)) {
            if spec.source.is_some() {
                host.old = host.a.clone();
            }
            host.a = host.old.clone();
        }
        let (b, mask) = (host.b.upload(stream)?, host.mask.upload(stream)?);
        let mut destination = host.old.upload(stream)?;
        let results = invoke(
            &Kit {
                stream,
                a,
                b,
                mask,
                scale,
                host: &host,
            },
            &mut destination,
        )?;
        let agrees = |sample: Type, found: Z, exact: Z| {
            let [least, most] = sample.range();
            let slack = match (sample.is_float(), sample.bytes) {
                (false, _) => spec.tolerance[0] + 1e-6 * exact.norm(),
                (true, 2) => spec.tolerance[1] + 2e-3 * exact.norm() + 1e-4,
                (true, _) => spec.tolerance[1] + 1e-5 * exact.norm() + 1e-6,
            };
            let near =
                |found: f64, exact: f64| (found - exact.clamp(least, most)).abs() <= slack + 1e-9;
            exact.re.is_nan() || near(found.re, exact.re) && near(found.im, exact.im)
        };
        let show = |it: Z| {
            if it.im == 0.0 {
                format!("{}", it.re as f32)
            } else {
                format!("{it:.3}")
            }
        };
        let factor = 0.5f64.powi(scale);
        let reference = match reference {
            Reference::Samples(reference) => reference,
            Reference::Results(reference) => {
                let exact = reference(&host);
                let pairs = || results.iter().zip(&exact);
                let is_right = results.len() == exact.len()
                    && pairs()
                        .all(|(&(sample, found), exact)| agrees(sample, found, exact * factor));
                let pairs = pairs().take(6).map(|(found, exact)| {
                    format!("{} for {}", show(found.1), show(exact * factor))
                });
                return Ok((!is_right).then(|| pairs.collect::<Vec<_>>().join(", ")));
            }
        };
        let found = destination.download(stream)?;
        let shape = found.shape;
        let margin = spec.window.map(|side| {
            if is_borderless(name) {
                side as i64 / 2
            } else {
                0
            }
        });
        let mut wrong = Vec::new();
        // A fifth of a larger image's samples is enough, and quicker in a debug build.
        let mut random = Random::new(5);
        let is_small = shape.width * shape.height < 500;
        for index in (0..shape.len()).filter(|_| is_small || random.index(0..5) == 0) {
            let [x, y, c] = shape.place(index);
            if c < shape.active {
                let old = host.old.at(x, y, c);
                let place = Place {
                    host: &host,
                    x: x as i64 + margin[0],
                    y: y as i64 + margin[1],
                    c,
                    old,
                };
                let (found, exact) = (found.at(x, y, c), reference(&place) * factor);
                if !agrees(shape.sample, found, exact) {
                    wrong.push(format!("({x},{y},{c}) {} for {}", show(found), show(exact)));
                }
            }
        }
        if !found.padding_is_intact() {
            return Ok(Some("it writes between the rows".into()));
        }
        let some = wrong
            .iter()
            .step_by(wrong.len().div_ceil(4).max(1))
            .cloned()
            .collect::<Vec<_>>();
        Ok((!wrong.is_empty()).then(|| format!("{} wrong: {}", wrong.len(), some.join(", "))))
    }
}

fn verdict(reports: impl Iterator<Item = Result<String>>) -> Outcome {
    match reports.collect::<Result<String>>()? {
        report if report.is_empty() => Ok(()),
        report => Err(report.into()),
    }
}

/// They work in place, and read the source too.
const ACCUMULATORS: [&str; 3] = ["AddProduct", "AddSquare", "AddWeighted"];

fn is_borderless(name: &str) -> bool {
    let matchings = ["Distance", "Correlate", "Coefficient"];
    name.ends_with("Valid") && !matchings.iter().any(|it| name.starts_with(it))
}
