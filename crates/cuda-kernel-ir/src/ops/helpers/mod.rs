//! The C functions that kernels call, written once for both dialects and every type.
//!
//! Each file is a list of paragraphs. A paragraph defines one helper, which is named on its first
//! line of code, and is copied into a kernel only if the kernel calls it. These placeholders stand
//! in helpers and in the spellings of the table's rows:
//!
//! | placeholder | stands for |
//! |---|---|
//! | `$A`, `$B` | in a row, the operands, which may be repeated |
//! | `$T`, `$R` | the type, and that of its parts |
//! | `$U`, `$LAST_BIT` | for an integer, the type that it computes in, and its width less 1 |
//! | `$W`, `$MAKE` | a pair of `$R`, which is a complex or a wide number, and its constructor |
//! | `$name`, `$real_name` | the helper of that name for `$T`, and for `$R` |
//! | `$RARE` | before a helper: it is not inlined |
//! | `$INFINITY`, `$NAN`, and the names in `maths::constants` | that number, as `$R` or `$W` |
//! | `$BITS`, `$FROM_BITS`, `$MUL_HI`, `$CLZ`, `$UINT4` | what the dialect calls these |
//! | `$PHILOX` | the helper `philox`, which all types share |

use std::collections::HashMap;
use std::sync::LazyLock;

use super::maths::{Precision, constants};
use crate::types::{Kind, kind};
use crate::{Dialect, ScalarType};

/// Each helper's definition, by its name.
type Index = LazyLock<HashMap<&'static str, String>>;

const RANDOM: &str = include_str!("random.c");
static INTEGER: Index = Index::new(|| {
    index(&[
        include_str!("integer.c"),
        include_str!("soft_double.c"),
        RANDOM,
    ])
});
static FLOAT: Index = Index::new(|| {
    index(&[
        include_str!("real.c"),
        include_str!("wide.c"),
        include_str!("half.c"),
        RANDOM,
    ])
});
/// What `f32` on OpenCL takes instead.
static LOOSE: Index = Index::new(|| index(&[include_str!("loose.c")]));
static COMPLEX: Index = Index::new(|| {
    index(&[
        include_str!("arithmetic.c"),
        include_str!("complex.c"),
        include_str!("inverse.c"),
        include_str!("power.c"),
    ])
});

/// Of two helpers with one name, the earlier counts.
fn index(files: &[&'static str]) -> HashMap<&'static str, String> {
    let lines = files.iter().flat_map(|file| file.lines().chain([""]));
    let lines: Vec<_> = lines.collect();
    let define = |paragraph: &[&'static str]| {
        let code = &paragraph[paragraph
            .iter()
            .position(|line| !line.starts_with([' ', '/']))?..];
        let (_, name) = code[0].split_once('(')?.0.rsplit_once(" $")?;
        Some((name, code.join("\n")))
    };
    lines
        .split(|line| line.is_empty())
        .filter_map(define)
        .rev()
        .collect()
}

/// The definition of a helper, without the comment before it.
pub(crate) fn template(helper: &str, scalar: ScalarType, dialect: Dialect) -> &'static str {
    let found = match kind(scalar) {
        Kind::Bool | Kind::Signed | Kind::Unsigned | Kind::Half => INTEGER.get(helper),
        Kind::Float if (scalar, dialect) == (ScalarType::F32, Dialect::OpenCl) => {
            LOOSE.get(helper).or_else(|| FLOAT.get(helper))
        }
        Kind::Float => FLOAT.get(helper),
        Kind::Complex => COMPLEX.get(helper),
    };
    found.unwrap_or_else(|| panic!("no helper {helper} for {scalar}"))
}

/// The literals of a named constant: one for a plain number, and two for a wide one.
pub(crate) fn constant(name: &str, scalar: ScalarType) -> Option<Vec<String>> {
    use ScalarType::*;

    fn literals<F: Precision + std::fmt::LowerExp>(name: &str) -> Option<Vec<String>> {
        let suffix = if F::SINGLE { "f" } else { "" };
        let values = constants::named::<F>(name)?;
        Some(values.iter().map(|x| format!("{x:e}{suffix}")).collect())
    }
    match scalar {
        F32 | ComplexF32 => literals::<f32>(name),
        F64 | ComplexF64 => literals::<f64>(name),
        Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 | F16 | BF16 => None,
    }
}
