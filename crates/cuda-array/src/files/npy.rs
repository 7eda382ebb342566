//! NumPy's format for one array.
//!
//! The header is read here. The parser of Python literals in npyz 0.9 takes exponential time on nested
//! brackets, refuses the `3L` of files from Python 2, and needs a C compiler for the target.

use std::io::{Read, Write};

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::types::{Kind, kind};

use super::{Failure, Header, contents};
use crate::ArrayDevice;
use crate::graph::Expr;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest header that NumPy itself reads by default.
const MOST_HEADER_BYTES: u64 = 10_000;

/// NumPy's code for a type, less the order of its bytes.
fn code(element: ScalarType) -> Option<String> {
    let letter = match kind(element) {
        Kind::Half if element == ScalarType::BF16 => return None,
        Kind::Bool => 'b',
        Kind::Signed => 'i',
        Kind::Unsigned => 'u',
        Kind::Half | Kind::Float => 'f',
        Kind::Complex => 'c',
    };
    Some(format!("{letter}{}", element.size()))
}

/// The header, and the number of bytes that it takes.
pub(super) fn header(source: &mut dyn Read) -> Result<(Header, u64), Failure> {
    let mut start = Vec::new();
    source.take(8).read_to_end(&mut start)?;
    let width = match start.strip_prefix(MAGIC) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => Err(Failure::invalid(format_args!(
            "version {major}.{minor} of .npy is unknown"
        )))?,
        _ if start.starts_with(b"PK") => Err(Failure::invalid(
            "it is a .npz file; open it as an `Archive`",
        ))?,
        _ => Err(Failure::invalid("it does not start as a .npy file does"))?,
    };
    let mut len = [0; 8];
    source.read_exact(&mut len[..width])?;
    start.extend(&len[..width]);
    let len = u64::from_le_bytes(len);
    if len > MOST_HEADER_BYTES {
        return Err(Failure::invalid(format_args!(
            "its header claims {len} bytes, but has at most {MOST_HEADER_BYTES}"
        )));
    }
    let mut text = vec![0; len as usize];
    source.read_exact(&mut text)?;

    let text = String::from_utf8_lossy(&text).replace('"', "'");
    if field(&text, "descr").is_some_and(|rest| rest.starts_with(['[', '('])) {
        return Err(Failure::invalid("no array holds records with fields"));
    }
    let damaged = |key| Failure::invalid(format_args!("its header is damaged at `{key}`"));
    let between = |key, open, close| {
        let inside = field(&text, key).and_then(|rest| rest.strip_prefix(open)?.split_once(close));
        inside.map(|(inside, _)| inside).ok_or_else(|| damaged(key))
    };
    let name = between("descr", '\'', '\'')?;
    let bare = name.trim_start_matches(['<', '>', '|', '=']);
    let extents = between("shape", '(', ')')?.trim().split_terminator(',');
    let mut all = ScalarType::ALL.iter().copied();
    let header = Header {
        element: match all.find(|&element| code(element).as_deref() == Some(bare)) {
            Some(element) => Ok(element),
            None if bare.starts_with('O') => Err("Python objects".into()),
            None => Err(format!("NumPy's type `{}`", name.escape_debug())),
        },
        // Python 2 wrote a long integer as `3L`.
        shape: (extents.map(|n| n.trim().trim_end_matches('L').parse()))
            .collect::<Result<_, _>>()
            .map_err(|_| damaged("shape"))?,
        is_column_major: match field(&text, "fortran_order") {
            Some(rest) if rest.starts_with("True") => true,
            Some(rest) if rest.starts_with("False") => false,
            _ => Err(damaged("fortran_order"))?,
        },
        is_big_endian: name.starts_with('>'),
    };
    Ok((header, 8 + width as u64 + len))
}

/// The rest of a header, which is a Python dictionary of three keys, from the value of `key` on.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("'{key}'"))?;
    Some(rest.trim_start().strip_prefix(':')?.trim_start())
}

/// `source` has at most `available` bytes.
pub(super) fn read(
    device: &ArrayDevice,
    element: ScalarType,
    source: &mut dyn Read,
    available: u64,
) -> Result<Expr, Failure> {
    let (header, taken) = header(source)?;
    header.load(device, element, source, available.saturating_sub(taken))
}

/// All that comes before the elements of such an array.
pub(super) fn preamble(element: ScalarType, shape: &[usize]) -> Result<Vec<u8>, Failure> {
    let Some(code) = code(element) else {
        return Err(Failure::invalid(
            "NumPy has no bf16; `cast` the array, or use safetensors",
        ));
    };
    let order = if element.size() == 1 { '|' } else { '<' };
    let extents: Vec<_> = shape.iter().map(usize::to_string).collect();
    let extents = extents.join(", ") + if shape.len() == 1 { "," } else { "" };
    let text =
        format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({extents}), }}");
    // The elements start at a multiple of 64 bytes.
    let len = (text.len() + 11).next_multiple_of(64) - 10;
    let text = format!("{text:0$}\n", len - 1);
    Ok([MAGIC, &[1, 0], &(len as u16).to_le_bytes(), text.as_bytes()].concat())
}

pub(super) fn write(to: &mut dyn Write, expr: &Expr) -> Result<(), Failure> {
    let (preamble, elements) = (preamble(expr.element, &expr.shape)?, contents(expr)?);
    to.write_all(&preamble)?;
    Ok(to.write_all(elements.bytes())?)
}
