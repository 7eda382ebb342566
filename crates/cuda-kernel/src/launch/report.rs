//! The record, in which a device tells the host of a panic and of what it has printed.
//!
//! A *heading* is a word with a kernel's ticket above the number of one of its sites.
//!
//! | word | holds |
//! |---|---|
//! | [`FAILED`] | 0, or the heading of the first panic |
//! | from [`DETAILS`] | the thread's position, and the values that its message shows |
//! | [`PRINTED`] | how many words have been printed, with those that found no room |
//! | from [`LOG`] | for each print, its heading and its values |

use std::any::Any;
use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cuda_basic_types::ErrorKind;
use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::types::{Tag, tag};

use super::{LOWERED, lock};
use crate::{Error, Result};

pub(crate) const FAILED: usize = 0;
pub(crate) const DETAILS: usize = 1;
pub(crate) const PRINTED: usize = 15;
pub(crate) const LOG: usize = 16;
pub(crate) const LOG_WORDS: usize = 1 << 17;

/// The size of a record, with or without a log.
pub(super) fn words(prints: bool) -> usize {
    if prints { LOG + LOG_WORDS } else { LOG }
}

/// A spot in the Rust source.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    pub(crate) file: &'static str,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A spot that can panic or print.
pub(crate) struct Site {
    pub(crate) position: Position,
    pub(crate) format: fn(&[Shown]) -> String,
    pub(crate) types: Vec<ScalarType>,
}

/// A number from a device, which formats as its own type does.
pub struct Shown(ScalarType, u64);

macro_rules! formats {
    ($($format:ident: $for_truth:ident $for_floats:ident,)*) => {$(
        impl fmt::$format for Shown {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let word = self.1;
                match tag(self.0) {
                    Tag::Bool => fmt::$for_truth::fmt(&(word != 0), f),
                    Tag::I8 => fmt::$format::fmt(&(word as i8), f),
                    Tag::I16 => fmt::$format::fmt(&(word as i16), f),
                    Tag::I32 => fmt::$format::fmt(&(word as i32), f),
                    Tag::I64 => fmt::$format::fmt(&(word as i64), f),
                    Tag::U8 | Tag::U16 | Tag::U32 | Tag::U64 => fmt::$format::fmt(&word, f),
                    Tag::F32 => fmt::$for_floats::fmt(&f32::from_bits(word as u32), f),
                    _ => fmt::$for_floats::fmt(&f64::from_bits(word), f),
                }
            }
        }
    )*};
}
// The function itself does not compile with a format that its value lacks.
formats! {
    Display: Display Display, Debug: Debug Debug, LowerExp: Debug LowerExp, UpperExp: Debug UpperExp,
    LowerHex: Debug Debug, UpperHex: Debug Debug, Binary: Debug Debug, Octal: Debug Debug,
}

pub(super) fn panic(kernel: &str, at: Option<Position>, [x, y, z]: [u64; 3], text: &str) -> Error {
    let at = at.map(|at| format!(" at {at}")).unwrap_or_default();
    let z = if z == 0 {
        String::new()
    } else {
        format!(", {z}")
    };
    Error::new(
        ErrorKind::KernelPanic,
        format!("kernel `{kernel}` panicked{at} in thread ({x}, {y}{z}): {text}"),
    )
}

/// The message of a panic on the host.
pub(crate) fn text_of(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied())
        .unwrap_or("no message")
}

/// The kernel and the site that a heading names.
fn find(heading: u64) -> Option<(&'static str, &'static Site)> {
    let kernel = lock(&LOWERED).get((heading >> 32) as usize)?.1;
    Some((
        kernel.name,
        kernel
            .sites
            .get((heading as u32 as usize).checked_sub(1)?)?,
    ))
}

pub(crate) fn message(site: &Site, words: &mut impl Iterator<Item = u64>) -> String {
    (site.format)(&Vec::from_iter(
        site.types
            .iter()
            .map(|&ty| Shown(ty, words.next().unwrap_or(0))),
    ))
}

/// Prints what a record holds, returns its panic, and clears it.
pub(super) fn deliver(record: &[AtomicU64]) -> Result<()> {
    let take = |word: &AtomicU64| word.swap(0, Relaxed);
    if record[PRINTED].load(Relaxed) != 0 {
        let printed = take(&record[PRINTED]) as usize;
        let mut words = Vec::from_iter(record[LOG..].iter().take(printed).map(take)).into_iter();
        while let Some((_, site)) = words.next().and_then(find) {
            print!("{}", message(site, &mut words));
        }
        if printed > LOG_WORDS {
            println!(
                "[the kernels printed more than {LOG_WORDS} lines and values between two waits; the rest is lost]"
            );
        }
    }
    let Some((kernel, site)) = Some(record[FAILED].load(Relaxed))
        .filter(|&heading| heading != 0)
        .and_then(find)
    else {
        return Ok(());
    };
    let mut words = record[DETAILS..PRINTED].iter().map(take);
    let thread = [(); 3].map(|()| words.next().unwrap_or(0));
    let error = panic(
        kernel,
        Some(site.position),
        thread,
        &message(site, &mut words),
    );
    take(&record[FAILED]);
    Err(error)
}
