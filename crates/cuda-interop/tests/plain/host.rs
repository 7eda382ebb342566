//! Tensors on the CPU.

use std::{ptr, slice};

use cuda_array::{Array, ArrayDevice, Complex, bf16, f16, s};
use cuda_interop::dlpack::{Abi, DataType, Export, Layout, Tensor};
use test_support::Outcome;

use crate::producer::{CPU, Raw, check_strided_arrays, import};

pub(crate) fn address<T>(elements: &mut [T]) -> u64 {
    elements.as_mut_ptr().expose_provenance() as u64
}

/// What `look` makes of the struct that a consumer gets.
pub(crate) fn inspect<R>(export: &Export, look: impl FnOnce(&Raw) -> R) -> R {
    // SAFETY: no stream is named, and the struct is handed straight back.
    unsafe {
        let raw = export.tensor(Abi::Versioned, None).unwrap().into_raw();
        let seen = look(&*raw.cast());
        Tensor::from_raw(raw, Abi::Versioned).unwrap();
        seen
    }
}

fn arrays_read_any_strides() -> Outcome {
    let mut numbers = Vec::from_iter(0..64i32);
    check_strided_arrays(&ArrayDevice::cpu(), CPU, address(&mut numbers))
}

fn a_negative_stride_that_lost_its_sign_in_bytes_is_read_backwards() -> Outcome {
    let mut numbers = [1, 2, 3, 4, 5, 6];
    let strides = [-12i64, -8].map(|bytes| (bytes as u64 / 4) as i64);
    let tensor = import(CPU, address(&mut numbers) + 20, (&[2, 2], &strides), |_| {}).0?;
    assert_eq!(tensor.layout().strides(), [-3, -2]);
    // SAFETY: nothing writes the numbers.
    let array = unsafe { tensor.into_array::<i32>(&ArrayDevice::cpu()) }?;
    assert_eq!(array.to_vec()?, [6, 4, 3, 1]);
    Ok(())
}

fn the_deleter_runs_when_no_expression_needs_the_memory() -> Outcome {
    let mut numbers = [1, 2, 3, 4];
    let (tensor, deletions) = import(CPU, address(&mut numbers), (&[2, 2], &[]), |raw| {
        (raw.strides, raw.flags) = (ptr::null(), 1);
    });
    // SAFETY: nothing writes the numbers.
    let doubled = unsafe { tensor?.into_array::<i32>(&ArrayDevice::cpu()) }? * 2;
    assert_eq!(deletions.count(), 0);
    assert_eq!(
        (doubled.to_vec()?, deletions.count()),
        (vec![2, 4, 6, 8], 1)
    );
    Ok(())
}

fn an_array_never_writes_the_producers_memory() -> Outcome {
    let cpu = ArrayDevice::cpu();
    let mut numbers = Vec::from_iter(0..64i32);
    let data = address(&mut numbers);
    // SAFETY: nothing writes the numbers.
    let mut array = unsafe {
        import(CPU, data, (&[64], &[1]), |_| {})
            .0?
            .into_array::<i32>(&cpu)
    }?;
    array.assign(s![..2], -1)?;
    assert_eq!(array.to_vec()?[..3], [-1, -1, 2]);
    assert!(numbers.into_iter().eq(0..64));

    // This transform overwrites an input that nothing else holds.
    let mut spectrum = [Complex::new(4.0f32, 0.0); 3];
    let as_complex = |raw: &mut Raw| (raw.code, raw.bits) = (5, 64);
    let tensor = import(CPU, address(&mut spectrum), (&[3], &[1]), as_complex).0?;
    // SAFETY: nothing writes the spectrum.
    let signal = unsafe { tensor.into_array::<Complex<f32>>(&cpu) }?.irfft(0)?;
    assert_eq!(signal.into_vec()?, [4.0, 0.0, 0.0, 0.0]);
    assert_eq!(spectrum, [Complex::new(4.0, 0.0); 3]);
    Ok(())
}

fn a_product_reads_strided_tensors() -> Outcome {
    let mut numbers = [9.0f32, 1.0, 2.0, 9.0, 3.0, 4.0];
    let data = address(&mut numbers) + 16;
    let tensor = import(CPU, data, (&[2, 2], &[1, -3]), |raw| raw.code = 2).0?;
    // SAFETY: nothing writes the numbers.
    let matrix = unsafe { tensor.into_array::<f32>(&ArrayDevice::cpu()) }?;
    assert_eq!(matrix.matmul(&matrix)?.to_vec()?, [13.0, 5.0, 20.0, 8.0]);
    Ok(())
}

fn a_host_buffer_is_the_producers_memory() -> Outcome {
    let mut numbers = [0, 1, 2, 3, 4, 5];
    let (tensor, deletions) = import(CPU, address(&mut numbers) + 16, (&[2], &[-3]), |_| {});
    // SAFETY: nothing else uses the numbers meanwhile.
    let mut buffer = unsafe { tensor?.into_host_buffer::<i32>() }?;
    assert_eq!(*buffer.layout(), Layout::strided([2], [-3], 3)?);
    buffer.fill(9);
    assert_eq!(deletions.count(), 0);
    drop(buffer);
    assert_eq!((numbers, deletions.count()), ([0, 9, 9, 9, 9, 5], 1));
    Ok(())
}

fn an_export_describes_its_own_memory() -> Outcome {
    let mut numbers = vec![0u16; 8];
    let data = address(&mut numbers);
    let export = Export::from_vec(numbers, Layout::strided([2, 3], [-4, 1], 5)?)?;
    inspect(&export, |raw| {
        assert_eq!(
            (raw.version[0], raw.flags, raw.device, raw.rank),
            (1, 0, CPU, 2)
        );
        assert_eq!((raw.data, raw.byte_offset), (data + 10, 0));
        // SAFETY: it has two axes.
        let axes = [raw.shape, raw.strides].map(|it| unsafe { slice::from_raw_parts(it, 2) });
        assert_eq!(axes, [[2, 3], [-4, 1]]);
    });
    Ok(())
}

fn types_have_the_codes_of_the_specification() -> Outcome {
    fn code<T: DataType>() -> (u8, u8, u16) {
        let export = Export::from_vec(Vec::<T>::new(), Layout::row_major([0]).unwrap());
        inspect(&export.unwrap(), |raw| (raw.code, raw.bits, raw.lanes))
    }
    assert_eq!(
        [code::<i8>(), code::<u64>(), code::<bool>()],
        [(0, 8, 1), (1, 64, 1), (6, 8, 1)]
    );
    assert_eq!(
        [code::<f16>(), code::<bf16>(), code::<Complex<f64>>()],
        [(2, 16, 1), (4, 16, 1), (5, 128, 1)]
    );
    Ok(())
}

fn an_array_is_copied_for_export_only_if_it_is_still_needed() -> Outcome {
    let array = Array::from_slice(&ArrayDevice::cpu(), [3], &[1, 2, 3])?;
    let own = cuda_array::foreign::Elements::read(&array)?
        .on_host()
        .addr() as u64;
    let copy = Export::from_array(array.clone())?;
    // SAFETY: there is one consumer.
    let raw = unsafe { copy.tensor(Abi::Legacy, None) }?.into_raw();
    drop(copy);
    // SAFETY: the tensor is ours, and keeps the memory.
    let mut buffer = unsafe { Tensor::from_raw(raw, Abi::Legacy)?.into_host_buffer::<i32>() }?;
    buffer.reverse();
    assert_eq!((&*buffer, array.to_vec()?), (&[3, 2, 1][..], vec![1, 2, 3]));
    assert_eq!(inspect(&Export::from_array(array)?, |raw| raw.data), own);
    Ok(())
}

test_support::register!(needs: [];
    arrays_read_any_strides,
    a_negative_stride_that_lost_its_sign_in_bytes_is_read_backwards,
    the_deleter_runs_when_no_expression_needs_the_memory,
    an_array_never_writes_the_producers_memory,
    a_product_reads_strided_tensors,
    a_host_buffer_is_the_producers_memory,
    an_export_describes_its_own_memory,
    types_have_the_codes_of_the_specification,
    an_array_is_copied_for_export_only_if_it_is_still_needed,
);
