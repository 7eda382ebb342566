//! Another library's tensors. The structs are written out from the specification, apart from the
//! ones that the crate uses.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use cuda_array::{Array, ArrayDevice};
use cuda_interop::Result;
use cuda_interop::dlpack::{Abi, Tensor};
use test_support::Outcome;

pub(crate) const CPU: [i32; 2] = [1, 0];
pub(crate) const GPU: [i32; 2] = [2, 0];
pub(crate) const INT32: (u8, u8) = (0, 32);

/// `DLManagedTensorVersioned`, with its `DLTensor` in line.
#[repr(C)]
pub(crate) struct Raw {
    pub(crate) version: [u32; 2],
    context: *mut Context,
    deleter: unsafe extern "C" fn(*mut Raw),
    pub(crate) flags: u64,
    pub(crate) data: u64,
    pub(crate) device: [i32; 2],
    pub(crate) rank: i32,
    pub(crate) code: u8,
    pub(crate) bits: u8,
    pub(crate) lanes: u16,
    pub(crate) shape: *const i64,
    pub(crate) strides: *const i64,
    pub(crate) byte_offset: u64,
}

struct Context {
    numbers: [Vec<i64>; 2],
    deletions: Deletions,
}

/// How often a tensor's deleter has been called.
#[derive(Clone, Default)]
pub(crate) struct Deletions(Arc<AtomicUsize>);

impl Deletions {
    pub(crate) fn count(&self) -> usize {
        self.0.load(SeqCst)
    }
}

unsafe extern "C" fn delete(raw: *mut Raw) {
    // SAFETY: `import` made both boxes.
    let context = unsafe { Box::from_raw(Box::from_raw(raw).context) };
    context.deletions.0.fetch_add(1, SeqCst);
}

/// Imports a tensor of `i32`s at `data`, after `change` has had its way with the struct. The test
/// keeps the memory.
pub(crate) fn import(
    device: [i32; 2],
    data: u64,
    (shape, strides): (&[i64], &[i64]),
    change: impl FnOnce(&mut Raw),
) -> (Result<Tensor>, Deletions) {
    let deletions = Deletions::default();
    let context = Box::new(Context {
        numbers: [shape.to_vec(), strides.to_vec()],
        deletions: deletions.clone(),
    });
    let mut raw = Box::new(Raw {
        version: [1, 0],
        deleter: delete,
        flags: 0,
        data,
        device,
        rank: shape.len() as i32,
        code: INT32.0,
        bits: INT32.1,
        lanes: 1,
        shape: context.numbers[0].as_ptr(),
        strides: context.numbers[1].as_ptr(),
        byte_offset: 0,
        context: Box::into_raw(context),
    });
    change(&mut raw);
    // SAFETY: the struct is whole, and ours to give.
    let tensor = unsafe { Tensor::from_raw(Box::into_raw(raw).cast(), Abi::Versioned) };
    (tensor, deletions)
}

/// Checks views of the numbers 0 to 63, which lie at `data`, against their definition.
pub(crate) fn check_strided_arrays(device: &ArrayDevice, place: [i32; 2], data: u64) -> Outcome {
    let views: [(&[i64], &[i64], i64); 10] = [
        (&[8, 8], &[8, 1], 0),
        (&[4, 8], &[8, 1], 3),
        (&[8, 8], &[1, 8], 0),
        (&[3, 4], &[16, 3], 5),
        (&[4, 5], &[-9, -2], 63),
        (&[3, 4], &[0, 2], 1),
        (&[5, 4], &[1, 1], 6),
        (&[2, 1, 3], &[-3, i64::MAX, 20], 10),
        (&[], &[], 7),
        (&[3, 0], &[1, 1], 2),
    ];
    for (shape, strides, first) in views {
        let mut expected = vec![first];
        for (&extent, &stride) in shape.iter().zip(strides) {
            let along = |at: i64| (0..extent).map(move |index| at + index * stride);
            expected = expected.into_iter().flat_map(along).collect();
        }
        let (tensor, deletions) = import(place, data, (shape, strides), |raw| {
            raw.byte_offset = 4 * first as u64
        });
        // SAFETY: the numbers are ready, and nothing writes them.
        let array: Array<i32> = unsafe { tensor?.into_array(device) }?;
        assert!(
            array
                .shape()
                .iter()
                .map(|&it| it as i64)
                .eq(shape.iter().copied())
        );
        let sum = array.sum(..)?.item()?;
        assert_eq!(sum, expected.iter().sum::<i64>(), "{shape:?} {strides:?}");
        let elements = Vec::from_iter(array.into_vec()?.into_iter().map(i64::from));
        assert_eq!(elements, expected, "{shape:?} {strides:?}");
        assert_eq!(deletions.count(), 1, "{shape:?} {strides:?}");
    }
    Ok(())
}
