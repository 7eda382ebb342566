//! The types whose values can cross from the host to a device.

use std::mem::offset_of;
use std::rc::Rc;

use cuda_basic_types::num_complex::Complex;
use cuda_kernel_ir::ScalarType;
use smallvec::SmallVec;

/// The numbers of a value, one in the low bits of each word.
pub type Words = SmallVec<[u64; 64]>;

/// A type that a kernel can be passed, can keep in shared memory, and can have constants of.
///
/// Numbers, `f16`, `bf16`, `bool`, vectors and `Complex` are, and so are arrays, tuples and `Option`s of such
/// types. Derive it for a struct or an enum that is `Copy`. For the elements of a buffer, derive
/// `bytemuck::Pod` too.
///
/// ```
/// use cuda_kernel::prelude::*;
///
/// #[derive(Clone, Copy, DeviceType)]
/// enum Shape {
///     Circle { radius: f32 },
///     Box(float2),
/// }
/// ```
///
/// # Safety
/// Only the derive may implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a value on a device",
    note = "use numbers, arrays, tuples and `Option`, or put `#[derive(Clone, Copy, DeviceType)]` on your own type"
)]
pub unsafe trait DeviceType: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const WORDS: usize;
    #[doc(hidden)]
    fn describe() -> Type;
    #[doc(hidden)]
    fn flatten(&self, words: &mut Words);
}

/// Stands in for the fields of a variant that a value does not have.
pub fn pad<T: DeviceType>(words: &mut Words) {
    words.resize(words.len() + T::WORDS, 0);
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number that a device has",
    note = "use `bool`, `f32`, `f64` or an integer of up to 64 bits"
)]
pub trait Scalar: DeviceType {
    const TYPE: ScalarType;
}

#[diagnostic::on_unimplemented(
    message = "device code cannot make a `{Self}`",
    note = "put `#[derive(Clone, Copy, DeviceType)]` on your own type, and use `Option` for `Result`"
)]
pub trait Record {
    const NAMES: &'static Names;
}

/// The names in a struct, which has one variant, or in an enum.
#[derive(PartialEq)]
pub struct Names {
    pub is_enum: bool,
    pub variants: &'static [Variant],
}

#[derive(PartialEq)]
pub struct Variant {
    pub name: &'static str,
    pub fields: &'static [&'static str],
    /// What `as` gives, in an enum without fields.
    pub value: i128,
}

/// The names of a struct from another crate.
macro_rules! names {
    ($name:ident { $($field:ident)* }) => {
        &$crate::describe::types::Names {
            is_enum: false,
            variants: &[$crate::describe::types::Variant {
                name: stringify!($name),
                fields: &[$(stringify!($field)),*],
                value: 0,
            }],
        }
    };
}
pub(crate) use names;

pub(crate) const COMPLEX: &Names = names!(Complex { re im });
pub(crate) const OPTION: &Names = &Names {
    is_enum: true,
    variants: &[
        Variant {
            name: "None",
            fields: &[],
            value: 0,
        },
        Variant {
            name: "Some",
            fields: &["0"],
            value: 1,
        },
    ],
};

pub enum Type {
    Scalar(ScalarType),
    Array(Rc<Type>, usize),
    /// A struct, or without names a tuple. Each field has its offset.
    Record {
        names: Option<&'static Names>,
        size: usize,
        align: usize,
        fields: Vec<(usize, Rc<Type>)>,
    },
    /// The fields of each variant. No buffer holds an enum, so it has no layout.
    Enum(&'static Names, Vec<Vec<Type>>),
}

impl Type {
    pub fn of_struct<T: Record>(fields: Vec<(usize, Self)>) -> Self {
        Self::record::<T>(Some(T::NAMES), fields)
    }

    fn record<T>(names: Option<&'static Names>, fields: Vec<(usize, Self)>) -> Self {
        let fields = fields
            .into_iter()
            .map(|(offset, ty)| (offset, Rc::new(ty)))
            .collect();
        Self::Record {
            names,
            size: size_of::<T>(),
            align: align_of::<T>(),
            fields,
        }
    }

    /// The bytes that it takes in a buffer.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, len) => element.size() * len,
            Self::Record { size, .. } => *size,
            Self::Enum(..) => 0,
        }
    }

    /// Calls `visit` with the type of each number in it, once for all elements of an array.
    pub(crate) fn scalars(&self, visit: &mut dyn FnMut(ScalarType)) {
        match self {
            Self::Scalar(scalar) => visit(*scalar),
            Self::Array(element, _) => element.scalars(visit),
            Self::Record { fields, .. } => {
                fields.iter().for_each(|(_, field)| field.scalars(visit))
            }
            Self::Enum(_, variants) => variants
                .iter()
                .flatten()
                .for_each(|field| field.scalars(visit)),
        }
    }
}

macro_rules! scalars {
    ($($scalar:ty: $variant:ident $(.$bits:ident())?),*) => {$(
        impl Scalar for $scalar {
            const TYPE: ScalarType = ScalarType::$variant;
        }

        // SAFETY: the description is exact.
        unsafe impl DeviceType for $scalar {
            const WORDS: usize = 1;
            fn describe() -> Type {
                Type::Scalar(Self::TYPE)
            }
            #[inline]
            fn flatten(&self, words: &mut Words) {
                words.push((*self)$(.$bits())? as u64);
            }
        }
    )*};
}
scalars! {
    bool: Bool, i8: I8, i16: I16, i32: I32, i64: I64, isize: I64, u8: U8, u16: U16, u32: U32, u64: U64,
    usize: U64, f32: F32.to_bits(), f64: F64.to_bits()
}

// SAFETY: the description is exact.
unsafe impl<T: DeviceType, const N: usize> DeviceType for [T; N] {
    const WORDS: usize = N * T::WORDS;
    fn describe() -> Type {
        Type::Array(Rc::new(T::describe()), N)
    }
    fn flatten(&self, words: &mut Words) {
        self.iter().for_each(|element| element.flatten(words));
    }
}

// SAFETY: the words are in the order that the derive gives an enum's.
unsafe impl<T: DeviceType> DeviceType for Option<T> {
    const WORDS: usize = 1 + T::WORDS;
    fn describe() -> Type {
        Type::Enum(OPTION, vec![vec![], vec![T::describe()]])
    }
    fn flatten(&self, words: &mut Words) {
        words.push(self.is_some().into());
        match self {
            Some(value) => value.flatten(words),
            None => pad::<T>(words),
        }
    }
}

impl<T> Record for Complex<T> {
    const NAMES: &'static Names = COMPLEX;
}

// SAFETY: the description is exact.
unsafe impl<T: DeviceType> DeviceType for Complex<T> {
    const WORDS: usize = 2 * T::WORDS;
    fn describe() -> Type {
        Type::of_struct::<Self>(vec![
            (offset_of!(Self, re), T::describe()),
            (offset_of!(Self, im), T::describe()),
        ])
    }
    fn flatten(&self, words: &mut Words) {
        [self.re, self.im].flatten(words);
    }
}

macro_rules! tuples {
    ($(($($field:tt $ty:ident)*))*) => {$(
        // SAFETY: the description is exact.
        unsafe impl<$($ty: DeviceType),*> DeviceType for ($($ty,)*) {
            const WORDS: usize = 0 $(+ $ty::WORDS)*;
            fn describe() -> Type {
                Type::record::<Self>(None, vec![$((offset_of!(Self, $field), $ty::describe())),*])
            }
            fn flatten(&self, _words: &mut Words) {
                $(self.$field.flatten(_words);)*
            }
        }

        impl<$($ty),*> crate::Item for ($($ty,)*) {}
    )*};
}
tuples!(() (0 A) (0 A 1 B) (0 A 1 B 2 C) (0 A 1 B 2 C 3 D) (0 A 1 B 2 C 3 D 4 E) (0 A 1 B 2 C 3 D 4 E 5 F));
