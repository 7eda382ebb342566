//! A Python module that works on the arrays of NumPy, PyTorch and CuPy where they lie, through DLPack.
//!
//! `demo.py` calls it, and `docs/interop.md` says how to build it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::CStr;
use std::sync::{LazyLock, Mutex, PoisonError};

use managed_cuda::array::ArrayDevice;
use managed_cuda::interop::dlpack::{Abi, Export, Tensor, TensorDevice, stream_number};
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// Each struct, and the names of its capsule before and after a consumer has taken it.
const CAPSULES: [(Abi, &CStr, &CStr); 2] = [
    (
        Abi::Versioned,
        c"dltensor_versioned",
        c"used_dltensor_versioned",
    ),
    (Abi::Legacy, c"dltensor", c"used_dltensor"),
];

#[pymodule]
fn rust_dlpack(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(softmax, module)?)?;
    module.add_function(wrap_pyfunction!(fill, module)?)
}

/// The softmax of the last axis of `x`, which holds float32. Pass the result to any `from_dlpack`.
#[pyfunction]
fn softmax(x: &Bound<'_, PyAny>) -> PyResult<Exported> {
    let (tensor, device) = import(x)?;
    // SAFETY: the producer has made the device's stream wait, and our caller leaves `x` alone until we return.
    let x = unsafe { tensor.into_array::<f32>(&device) }.map_err(raise)?;
    let result = x.softmax(-1).map_err(raise)?;
    Export::from_array(result).map(Exported).map_err(raise)
}

/// Sets every element of `x`, which holds float32 in row-major order.
#[pyfunction]
fn fill(x: &Bound<'_, PyAny>, value: f32) -> PyResult<()> {
    let (tensor, device) = import(x)?;
    if !tensor.layout().is_row_major() {
        return Err(raise(format!("{tensor:?} is not in row-major order")));
    }
    if let Some(stream) = device.stream() {
        // SAFETY: as in `softmax`. Dropping the buffer waits for the fill.
        let mut buffer = unsafe { tensor.into_buffer(stream) }.map_err(raise)?;
        return stream.fill(&mut buffer, value).map_err(raise);
    }
    // SAFETY: our caller leaves `x` alone until we return.
    unsafe { tensor.into_host_buffer() }
        .map_err(raise)?
        .fill(value);
    Ok(())
}

/// A result, with the two methods of Python's DLPack protocol.
#[pyclass(frozen)]
struct Exported(Export);

#[pymethods]
impl Exported {
    fn __dlpack_device__(&self) -> (u32, i32) {
        self.0.device().to_numbers()
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(true) || dl_device.is_some_and(|it| it != self.__dlpack_device__()) {
            return Err(raise(format!(
                "{:?} is shared where it is, and never copied",
                self.0
            )));
        }
        let (abi, name, _) = CAPSULES[usize::from(max_version.is_none_or(|(major, _)| major < 1))];
        // SAFETY: the protocol has the consumer pass a live stream.
        let raw = unsafe { self.0.tensor(abi, stream) }
            .map_err(raise)?
            .into_raw();
        // SAFETY: the name is static, and the call returns a new reference or an error.
        let capsule = unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(raw, name.as_ptr(), Some(destroy)))
        };
        // SAFETY: without a capsule, the tensor is still ours.
        capsule.inspect_err(|_| drop(unsafe { Tensor::from_raw(raw, abi) }))
    }
}

/// Asks an array for its tensor, ready on the stream of the device that it lies on.
fn import(array: &Bound<'_, PyAny>) -> PyResult<(Tensor, ArrayDevice)> {
    let (kind, id) = array.call_method0("__dlpack_device__")?.extract()?;
    let device = open(TensorDevice::from_numbers(kind, id).map_err(raise)?)?;
    let options = PyDict::new(array.py());
    options.set_item("stream", device.stream().map(stream_number))?;
    options.set_item("max_version", (1, 3))?;
    let capsule = array.call_method("__dlpack__", (), Some(&options))?;
    // SAFETY: the object is live, and we hold the interpreter.
    let tensor = unsafe { take(capsule.as_ptr()) };
    Ok((
        tensor.ok_or_else(|| raise("`__dlpack__` gave no unused capsule"))??,
        device,
    ))
}

/// Takes the tensor out of a capsule, if it has one.
///
/// # Safety
/// `capsule` is a Python object, and this thread holds the interpreter.
unsafe fn take(capsule: *mut ffi::PyObject) -> Option<PyResult<Tensor>> {
    // SAFETY: the call accepts any object.
    let is_named = |name: &CStr| unsafe { ffi::PyCapsule_IsValid(capsule, name.as_ptr()) } != 0;
    let (abi, name, used) = CAPSULES.into_iter().find(|(_, name, _)| is_named(name))?;
    // SAFETY: a capsule of this name owns this struct, and gives it up by being renamed.
    unsafe {
        let raw = ffi::PyCapsule_GetPointer(capsule, name.as_ptr());
        ffi::PyCapsule_SetName(capsule, used.as_ptr());
        Some(Tensor::from_raw(raw, abi).map_err(raise))
    }
}

/// Calls the deleter of a tensor that no consumer took.
unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes the capsule, and holds the interpreter.
    drop(unsafe { take(capsule) });
}

/// Devices are kept, and with them their compiled kernels.
fn open(place: TensorDevice) -> PyResult<ArrayDevice> {
    static OPEN: LazyLock<Mutex<HashMap<TensorDevice, ArrayDevice>>> =
        LazyLock::new(Mutex::default);
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(match (open.entry(place), place) {
        (Entry::Occupied(known), _) => known.get().clone(),
        (Entry::Vacant(new), TensorDevice::Cuda(ordinal)) => new
            .insert(ArrayDevice::cuda(ordinal).map_err(raise)?)
            .clone(),
        (Entry::Vacant(new), _) => new.insert(ArrayDevice::cpu()).clone(),
    })
}

fn raise(error: impl ToString) -> PyErr {
    PyBufferError::new_err(error.to_string())
}
