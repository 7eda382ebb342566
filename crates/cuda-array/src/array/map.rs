//! What `cuda-kernel` needs to map its closures over arrays. None of this is promised to stay.

use std::any::Any;
use std::sync::Arc;

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::fused::Callee;

use super::Array;
use crate::element::type_of;
use crate::graph::Expr;
use crate::{Element, Result};

/// The type of an element in a kernel.
pub const fn element_type<T: Element>() -> ScalarType {
    type_of::<T>()
}

/// An element from its form in a buffer.
#[inline]
pub fn element<T: Element>(stored: &T::Stored) -> T {
    let bytes = bytemuck::bytes_of(stored);
    let mut one = [T::default()];
    if let Some(room) = T::bytes_mut(&mut one) {
        room.copy_from_slice(bytes);
    } else if let Some(truth) = (&mut one[0] as &mut dyn Any).downcast_mut::<bool>() {
        *truth = bytes[0] != 0;
    }
    one[0]
}

/// The results of `callee` for the elements of one array, or of two that broadcast together.
///
/// # Safety
/// Its code takes and gives elements of these types, and touches no memory but its own and the record.
pub unsafe fn map<T, U, R: Element>(
    first: &Array<T>,
    second: Option<&Array<U>>,
    callee: Arc<dyn Callee>,
) -> Result<Array<R>> {
    let both = [&first.expr, second.map_or(&first.expr, |array| &array.expr)];
    let operands = &both[..1 + usize::from(second.is_some())];
    Expr::call(callee, type_of::<R>(), operands).map(Array::from_expr)
}
