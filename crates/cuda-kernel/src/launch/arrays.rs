//! Launches on the device of some arrays.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use cuda_array::foreign::{self, Elements, Function};
use cuda_array::{Array, ArrayDevice, DeviceKind, Element};
use cuda_basic_types::ErrorKind;
use cuda_basic_types::bytemuck::{Pod, bytes_of};
use cuda_kernel_ir::Dialect;

use super::cpu::{Cpu, Native};
use super::domain::Domain;
use super::list::List;
use super::parameters::{Argument, Reads, Viewed, Writes};
use super::{Definition, ENTRY, Key, Launcher, lock, report, sealed};
use crate::{DeviceType, Error, Result};

/// The groups that keep one of an OpenCL device's compute units busy.
const GROUPS_PER_UNIT: usize = 8;

/// The kernels of OpenCL devices, which stay open until the process ends.
static COMPILED: Mutex<Vec<(Key, Arc<Function>)>> = Mutex::new(Vec::new());

impl sealed::Sealed for ArrayDevice {}

impl Launcher for ArrayDevice {
    type Memory<'a> = Elements<'a>;
    type Ready<'s> = ();

    fn ready(&self, _: &Definition, _: Domain) -> Result<()> {
        Ok(())
    }

    fn run(
        &self,
        (): (),
        (kernel, domain): (&Definition, Domain),
        list: &mut List<'_, Self>,
        native: Native<'_>,
    ) -> Result<()> {
        if let Some(other) = list
            .buffers
            .iter()
            .find(|buffer| buffer.memory.device() != self)
        {
            let message = format!(
                "kernel `{}` is launched on {self}, but has an array on {}",
                kernel.name,
                other.memory.device()
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        match self.stream() {
            Some(stream) => {
                let ready = stream.ready(kernel, domain)?;
                ready.run_at((kernel, domain), list, Elements::on_cuda)
            }
            None if self.kind() == DeviceKind::Cpu => {
                Cpu::new().run_at((kernel, domain), list, Elements::on_host, native)
            }
            None => run_on_opencl(self, kernel, domain, list),
        }
    }
}

fn run_on_opencl(
    device: &ArrayDevice,
    kernel: &Definition,
    domain: Domain,
    list: &mut List<'_, ArrayDevice>,
) -> Result<()> {
    let (key, profile) = (kernel.key(domain), Function::profile(device)?);
    let (ticket, lowered) = kernel.lowered(key, Dialect::OpenCl)?;
    lowered.check(&profile, list.shared_bytes.unwrap_or(0))?;
    let known = lock(&COMPILED)
        .iter()
        .find(|one| one.0 == key && one.1.device() == device)
        .map(|one| one.1.clone());
    let function = match known {
        Some(function) => function,
        None => {
            let function = Function::compile(device, &lowered.source, ENTRY, lowered.group_size);
            let function = Arc::new(function.map_err(|error| {
                Error::new(error.kind(), format!("kernel `{}`: {error}", kernel.name))
            })?);
            lock(&COMPILED).push((key, function.clone()));
            function
        }
    };
    let resident = profile.compute_units as usize * GROUPS_PER_UNIT;
    let Some(groups) = list.fit((kernel, domain), lowered, resident)? else {
        return Ok(());
    };

    let low_bytes = |&(word, size): &(usize, usize)| &bytes_of(&list.words[word])[..size];
    let values = lowered
        .passed
        .iter()
        .map(low_bytes)
        .map(foreign::Argument::Bytes);
    let buffers = list
        .buffers
        .iter()
        .map(|buffer| foreign::Argument::Buffer(&buffer.memory));
    let arguments: Vec<_> = values.chain(buffers).collect();
    let shared = Vec::from_iter(
        list.shared_bytes
            .map(|bytes| foreign::Argument::Local(bytes.max(16))),
    );
    // SAFETY: the kernel checks every index against these lengths, and writes only its own share of
    // the outputs, which are unshared. Its barriers keep its phases apart.
    let launch =
        |more: &[_]| unsafe { function.launch(groups, &[&arguments, more, &shared].concat()) };
    if lowered.sites.is_empty() {
        return Ok(launch(&[])?);
    }
    let len = report::words(lowered.prints);
    let mut record = Array::from_slice(device, [len], &vec![0u64; len])?;
    let elements = Elements::write(&mut record)?;
    launch(&[
        foreign::Argument::Bytes(bytes_of(&ticket)),
        foreign::Argument::Buffer(&elements),
    ])?;
    drop(elements);
    report::deliver(&Vec::from_iter(
        record.into_vec()?.into_iter().map(AtomicU64::new),
    ))
}

impl<'a, T: Element + Pod> Reads<'a, ArrayDevice, T> for &'a Array<T> {
    fn read(self) -> Result<(Elements<'a>, usize)> {
        Ok((Elements::read(self)?, self.len()))
    }
}

impl<'a, T: Element + Pod> Writes<'a, ArrayDevice, T> for &'a mut Array<T> {
    fn write(self) -> Result<(Elements<'a>, usize)> {
        let len = self.len();
        Ok((Elements::write(self)?, len))
    }
}

impl<'a, T: Element + Pod + DeviceType, const R: usize> Argument<'a, ArrayDevice, Viewed<T, R>>
    for &'a Array<T>
{
    fn pass(self, list: &mut List<'a, ArrayDevice>) -> Result<[usize; R]> {
        let Ok(shape) = <[usize; R]>::try_from(self.shape()) else {
            let message = format!(
                "a view with {R} axes was given an array of shape {:?}",
                self.shape()
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        };
        Argument::<_, Viewed<T, R>>::pass((self, shape), list)
    }
}
