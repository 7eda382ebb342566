//! What can be passed for the parameter `Sampled<T, R>`.
#![allow(missing_docs)]

use std::any::type_name;
use std::marker::PhantomData;

use cuda_basic_types::{ArrayElement, ErrorKind};
use cuda_driver::{Sampler, Stream, Texture};

use super::cpu::Span;
use super::list::{List, Passed};
use super::parameters::{Argument, Input, Parameter, Reads, Role, Viewed};
use crate::device::sampled::Rules;
use crate::{Cpu, Error, Result, Sampled, Texel, Thread};

pub struct Textured<T, const R: usize>(PhantomData<T>);

impl<T: Texel, const R: usize> Parameter for Textured<T, R> {
    const ROLE: Role = {
        assert!(matches!(R, 1..=3), "a texture has 1, 2 or 3 axes");
        Role::Texture
    };
    type Item = T;
    /// Only the CPU has any.
    type Kept = Option<Rules<R>>;
    type Native<'n> = Sampled<'n, T, R>;

    #[inline]
    unsafe fn native<'n>(rules: &Self::Kept, span: Span, thread: &Thread) -> Self::Native<'n> {
        let rules = rules.expect("the CPU has its rules");
        // SAFETY: as the caller promises.
        let elements = unsafe { Input::native(&(), span, thread) };
        Sampled { elements, rules }
    }
}

impl<'a, T: Texel, const R: usize, A: Reads<'a, Cpu, T>> Argument<'a, Cpu, Textured<T, R>>
    for (A, [usize; R], Sampler)
{
    fn pass(self, list: &mut List<'a, Cpu>) -> Result<Option<Rules<R>>> {
        let (elements, shape, sampler) = self;
        let (filter, address, border, is_normalised) = sampler.rules_for_floats()?;
        if shape.contains(&0) {
            let message = format!("a texture of shape {shape:?} has nothing to sample");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Argument::<_, Viewed<T, R>>::pass((elements, shape), list)?;
        Ok(Some(Rules {
            shape,
            filter,
            address,
            border,
            is_normalised,
        }))
    }
}

impl<'a, T: Texel, const R: usize, E: ArrayElement> Argument<'a, Stream, Textured<T, R>>
    for &'a Texture<E>
{
    #[inline(always)]
    fn pass(self, list: &mut List<'a, Stream>) -> Result<Option<Rules<R>>> {
        let (axes, addresses) = self.float_axes_and_addresses();
        if axes != Some(R) || E::CHANNELS * size_of::<f32>() != size_of::<T>() {
            return Err(misfit::<T, E>(R, axes));
        }
        for access in self.accesses() {
            list.buffers.push(Passed {
                memory: (addresses.clone(), access),
                role: Role::Texture,
                position: list.position,
                word: list.words.len(),
            });
        }
        list.words.push(self.as_raw());
        Ok(None)
    }
}

#[cold]
fn misfit<T, E: ArrayElement>(wanted: usize, axes: Option<usize>) -> Error {
    let (element, channels) = (type_name::<E>(), size_of::<T>() / size_of::<f32>());
    let given = match axes {
        Some(axes) => format!("has {axes} and {}", E::CHANNELS),
        None => "gives integers, has layers or faces, is read by index or is borrowed".into(),
    };
    let message = format!(
        "a kernel samples floats from a texture with {wanted} axes and {channels} channels, but this one of `{element}` {given}"
    );
    Error::new(ErrorKind::InvalidArgument, message)
}
