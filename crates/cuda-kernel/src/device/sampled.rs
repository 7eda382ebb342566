//! Textures, and how the CPU imitates their sampling.

use cuda_basic_types::bytemuck::{Pod, cast_slice, cast_slice_mut};
use cuda_basic_types::{float2, float4};
use cuda_driver::{AddressMode, Filter};
use cuda_kernel_macros::library;

use crate::DeviceType;

/// The hardware's weights are multiples of one over this.
const WEIGHT_STEPS: f32 = 256.0;

mod sealed {
    pub trait Sealed {}
}

/// What sampling a texture gives: `f32`, `float2` or `float4`.
pub trait Texel: DeviceType + Pod + sealed::Sealed {}

macro_rules! texels {
    ($($texel:ty)*) => {$(
        impl sealed::Sealed for $texel {}
        impl Texel for $texel {}
    )*};
}
texels!(f32 float2 float4);

/// A texture with 1, 2 or 3 axes, which its `Sampler` filters and continues beyond its edges.
///
/// On a `Stream` its argument is a `&Texture` with as many axes and channels, of floats or of
/// normalised integers. On the [`Cpu`](crate::Cpu) it is `(&elements, shape, sampler)`, with the
/// shape outermost first. There a blend may differ from the hardware's by a step of its weights.
///
/// ```
/// use cuda_driver::{Filter, Sampler};
/// use cuda_kernel::{Sampled, prelude::*};
///
/// #[kernel]
/// fn enlarge(t: Thread, picture: Sampled<f32, 2>, out: &mut f32) {
///     *out = picture.sample((t.x() as f32 + 0.5) / 2.0, (t.y() as f32 + 0.5) / 2.0);
/// }
///
/// let (picture, mut out) = ((&[0.0, 8.0], [1, 2], Sampler::new().filter(Filter::Linear)), [0.0; 4]);
/// enlarge::launch(&Cpu::new(), Domain::cover_2d(4, 1), (picture, &mut out))?;
/// assert_eq!(out, [0.0, 2.0, 6.0, 8.0]);
/// # Ok::<(), cuda_kernel::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Sampled<'a, T, const R: usize> {
    pub(crate) elements: &'a [T],
    pub(crate) rules: Rules<R>,
}

/// How the CPU samples.
#[derive(Clone, Copy, Debug)]
#[allow(unreachable_pub, reason = "a hidden trait names it")]
pub struct Rules<const R: usize> {
    /// Outermost first. None is 0.
    pub(crate) shape: [usize; R],
    pub(crate) filter: Filter,
    /// Along x, y and z.
    pub(crate) address: [AddressMode; 3],
    pub(crate) border: [f32; 4],
    pub(crate) is_normalised: bool,
}

impl<const R: usize> Rules<R> {
    /// The two positions along x, y or z that a coordinate blends, with their weights. The border has none.
    fn neighbours(&self, axis: usize, at: f32) -> [(Option<usize>, f32); 2] {
        let len = self.shape[R - 1 - axis] as i128;
        let at = if self.is_normalised {
            at * len as f32
        } else {
            at
        };
        let (at, share) = match self.filter {
            Filter::Linear => {
                let from_centre = at - 0.5;
                let steps = ((from_centre - from_centre.floor()) * WEIGHT_STEPS).round();
                (from_centre, steps.max(0.0) / WEIGHT_STEPS)
            }
            _ => (at, 0.0),
        };
        let place = |k: i128| match self.address[axis] {
            AddressMode::Wrap => Some(k.rem_euclid(len)),
            AddressMode::Mirror => Some(k.rem_euclid(2 * len).min((-1 - k).rem_euclid(2 * len))),
            AddressMode::Border => (0..len).contains(&k).then_some(k),
            _ => Some(k.clamp(0, len - 1)),
        };
        let first = i128::from(at.floor() as i64);
        [(first, 1.0 - share), (first + 1, share)]
            .map(|(k, weight)| (place(k).map(|k| k as usize), weight))
    }
}

impl<T: Texel, const R: usize> Sampled<'_, T, R> {
    /// `at` is x, y and z.
    fn fetch(self, at: [f32; R]) -> T {
        let neighbours: [_; R] = std::array::from_fn(|axis| self.rules.neighbours(axis, at[axis]));
        let mut total = [T::zeroed()];
        for corner in 0..1 << R {
            let (mut index, mut weight) = (Some(0), 1.0);
            for (axis, len) in (0..R).rev().zip(self.rules.shape) {
                let (position, share) = neighbours[axis][corner >> axis & 1];
                index = index.zip(position).map(|(outer, own)| outer * len + own);
                weight *= share;
            }
            if weight > 0.0 {
                let channels = index.map_or(&self.rules.border[..], |index| {
                    cast_slice(&self.elements[index..=index])
                });
                for (sum, channel) in cast_slice_mut::<T, f32>(&mut total)
                    .iter_mut()
                    .zip(channels)
                {
                    *sum += weight * channel;
                }
            }
        }
        total[0]
    }
}

#[library(Texture)]
impl<T: Texel> Sampled<'_, T, 1> {
    /// Its value at a point. Element `i` is centred on `i + 0.5`, unless coordinates are normalised.
    #[doc(alias = "tex1D")]
    #[makes(T)]
    pub fn sample(self, x: f32) -> T {
        self.fetch([x])
    }
}

#[library(Texture)]
impl<T: Texel> Sampled<'_, T, 2> {
    /// Its value at column `x` and row `y`.
    #[doc(alias = "tex2D")]
    #[makes(T)]
    pub fn sample(self, x: f32, y: f32) -> T {
        self.fetch([x, y])
    }
}

#[library(Texture)]
impl<T: Texel> Sampled<'_, T, 3> {
    /// Its value at column `x`, row `y` and layer `z`.
    #[doc(alias = "tex3D")]
    #[makes(T)]
    pub fn sample(self, x: f32, y: f32, z: f32) -> T {
        self.fetch([x, y, z])
    }
}
