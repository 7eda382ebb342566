//! The methods of `Option`.

use cuda_kernel_macros::library;

use crate::Numeric;

#[library(Number, for Option<T>)]
trait OptionMethods<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        matches!(self, None)
    }

    fn is_some_and(self, holds: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, holds)
    }

    fn is_none_or(self, holds: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, holds)
    }

    fn unwrap(self) -> T {
        let Some(value) = self else {
            panic!("called `Option::unwrap()` on a `None` value")
        };
        value
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self {
            value
        } else {
            default
        }
    }

    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T {
        if let Some(value) = self {
            value
        } else {
            default()
        }
    }

    fn map<U, F: FnOnce(T) -> U>(self, change: F) -> Option<U> {
        Some(change(self?))
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, change: F) -> U {
        if let Some(value) = self {
            change(value)
        } else {
            default
        }
    }

    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, change: F) -> Option<U> {
        change(self?)
    }

    fn filter<F: FnOnce(&T) -> bool>(self, keeps: F) -> Option<T> {
        let value = self?;
        keeps(&value).then_some(value)
    }

    fn or_else<F: FnOnce() -> Option<T>>(self, other: F) -> Option<T> {
        if self.is_some() { self } else { other() }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Numeric,
    {
        self.unwrap_or(T::ZERO)
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }
}

#[library(Number, for Option<&'a T>)]
trait BorrowedOptionMethods<'a, T: Copy> {
    fn copied(self) -> Option<T> {
        Some(*self?)
    }
}
