//! How a texture turns coordinates into values.

use cuda_basic_types::ArrayFormat;
use cuda_sys::driver::{self as sys, CUDA_TEXTURE_DESC, CUaddress_mode, CUfilter_mode};

use crate::Result;
use crate::error::refuse;

/// What a fetch between elements, or between mipmap levels, gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest one.
    #[default]
    Point = 0,
    /// A blend of the neighbours, with weights in steps of 1/256. Element `i` is centred on `i + 0.5`.
    Linear = 1,
}

/// What a fetch outside the texture gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum AddressMode {
    /// The texture again. It needs normalised coordinates.
    Wrap = 0,
    /// The element at the edge.
    #[default]
    Clamp = 1,
    /// The texture's reflection. It needs normalised coordinates.
    Mirror = 2,
    /// The [border colour](Sampler::border_color).
    Border = 3,
}

/// The options of a [`Texture`](crate::Texture). By default a fetch takes coordinates in elements,
/// clamps them, and returns the nearest element as it is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(alias = "CUDA_TEXTURE_DESC", alias = "CudaTextureDescriptor")]
#[must_use]
pub struct Sampler {
    filter: Filter,
    address: [AddressMode; 3],
    border: [f32; 4],
    flags: u32,
    mipmap_filter: Filter,
    mipmap_bias: f32,
    mipmap_range: [f32; 2],
    anisotropy: u32,
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new()
    }
}

impl Sampler {
    /// The default options.
    pub fn new() -> Self {
        Self {
            filter: Filter::Point,
            address: [AddressMode::Clamp; 3],
            border: [0.0; 4],
            flags: sys::CU_TRSF_READ_AS_INTEGER,
            mipmap_filter: Filter::Point,
            mipmap_bias: 0.0,
            mipmap_range: [0.0, f32::MAX],
            anisotropy: 1,
        }
    }

    /// How to fetch between elements. Blending integers needs [`normalized_values`](Self::normalized_values).
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// What lies outside the texture, along every axis.
    pub fn address(self, mode: AddressMode) -> Self {
        self.address_by_axis([mode; 3])
    }

    /// What lies outside the texture along x, y and z.
    pub fn address_by_axis(self, address: [AddressMode; 3]) -> Self {
        Self { address, ..self }
    }

    /// The channels that [`AddressMode::Border`] gives where fetches return floats. They start as zeros.
    pub fn border_color(self, border: [f32; 4]) -> Self {
        Self { border, ..self }
    }

    /// Makes coordinates run from 0 to 1 across the texture. A mipmapped array needs this.
    pub fn normalized_coordinates(self) -> Self {
        self.with_flag(sys::CU_TRSF_NORMALIZED_COORDINATES)
    }

    /// Makes fetches of 8- and 16-bit integers return floats from 0, or if signed -1, to 1.
    #[doc(alias = "cudaReadModeNormalizedFloat")]
    pub fn normalized_values(self) -> Self {
        Self {
            flags: self.flags & !sys::CU_TRSF_READ_AS_INTEGER,
            ..self
        }
    }

    /// As [`normalized_values`](Self::normalized_values), also turning 8-bit sRGB into linear light.
    pub fn srgb(self) -> Self {
        self.normalized_values().with_flag(sys::CU_TRSF_SRGB)
    }

    /// Makes a cubemap blend across the edges of its faces.
    pub fn seamless(self) -> Self {
        self.with_flag(sys::CU_TRSF_SEAMLESS_CUBEMAP)
    }

    /// How to fetch between mipmap levels.
    pub fn mipmap_filter(self, mipmap_filter: Filter) -> Self {
        Self {
            mipmap_filter,
            ..self
        }
    }

    /// An offset to the mipmap level that a fetch computes.
    pub fn mipmap_bias(self, mipmap_bias: f32) -> Self {
        Self {
            mipmap_bias,
            ..self
        }
    }

    /// The first and last mipmap level that a fetch may use.
    pub fn mipmap_clamp(self, first: f32, last: f32) -> Self {
        Self {
            mipmap_range: [first, last],
            ..self
        }
    }

    /// The greatest ratio for anisotropic filtering, from 1 to 16.
    pub fn max_anisotropy(self, anisotropy: u32) -> Self {
        Self { anisotropy, ..self }
    }

    /// For `cuda-kernel`, which samples floats on the host: the filter, the address modes, the
    /// border, and whether coordinates are normalised. It is not promised to stay.
    #[doc(hidden)]
    pub fn rules_for_floats(&self) -> Result<(Filter, [AddressMode; 3], [f32; 4], bool)> {
        self.describe(ArrayFormat::Float, 1)?;
        let is_normalised = self.has(sys::CU_TRSF_NORMALIZED_COORDINATES);
        Ok((self.filter, self.address, self.border, is_normalised))
    }

    fn with_flag(self, flag: u32) -> Self {
        Self {
            flags: self.flags | flag,
            ..self
        }
    }

    pub(super) fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// Whether it sets anything that only a fetch by coordinates obeys.
    pub(super) fn uses_coordinates(&self) -> bool {
        self.filter != Filter::Point
            || self.address != Self::new().address
            || self.has(sys::CU_TRSF_NORMALIZED_COORDINATES)
    }

    /// Refuses what the hardware would silently replace with something else.
    pub(super) fn describe(&self, format: ArrayFormat, levels: usize) -> Result<CUDA_TEXTURE_DESC> {
        let is_float = matches!(format, ArrayFormat::Half | ArrayFormat::Float);
        let as_stored = self.has(sys::CU_TRSF_READ_AS_INTEGER);
        if !as_stored && (is_float || format.channel_size() > 2) {
            refuse!("only 8- and 16-bit integers can be normalised, not {format:?}");
        }
        if self.has(sys::CU_TRSF_SRGB) && format != ArrayFormat::UnsignedInt8 {
            refuse!("sRGB needs unsigned 8-bit channels, not {format:?}");
        }
        if as_stored && !is_float && [self.filter, self.mipmap_filter].contains(&Filter::Linear) {
            refuse!("linear filtering returns floats, so {format:?} needs `normalized_values`");
        }
        let repeats = |mode: &&AddressMode| matches!(mode, AddressMode::Wrap | AddressMode::Mirror);
        if let Some(mode) = self.address.iter().find(repeats)
            && !self.has(sys::CU_TRSF_NORMALIZED_COORDINATES)
        {
            refuse!("the address mode {mode:?} needs `normalized_coordinates`");
        }
        let ([first, last], bias) = (self.mipmap_range, self.mipmap_bias);
        if !(0.0..=last).contains(&first) || !bias.is_finite() {
            refuse!("mipmap levels {first} to {last} with a bias of {bias} make no sense");
        }
        if !(1..=16).contains(&self.anisotropy) {
            refuse!("an anisotropy of {} is outside 1 to 16", self.anisotropy);
        }
        let smallest = (levels - 1) as f32;
        Ok(CUDA_TEXTURE_DESC {
            addressMode: self.address.map(|mode| CUaddress_mode(mode as u32)),
            filterMode: CUfilter_mode(self.filter as u32),
            flags: if is_float {
                self.normalized_values().flags
            } else {
                self.flags
            },
            maxAnisotropy: self.anisotropy,
            mipmapFilterMode: CUfilter_mode(self.mipmap_filter as u32),
            mipmapLevelBias: bias,
            minMipmapLevelClamp: first.min(smallest),
            maxMipmapLevelClamp: last.min(smallest),
            borderColor: self.border,
            ..Default::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use ArrayFormat::*;

    use super::*;

    #[test]
    fn options_that_would_be_ignored_are_refused() {
        let plain = Sampler::new();
        for (sampler, format, reason) in [
            (plain.normalized_values(), SignedInt32, "16-bit"),
            (plain.normalized_values(), Half, "16-bit"),
            (plain.srgb(), UnsignedInt16, "sRGB"),
            (
                plain.filter(Filter::Linear),
                UnsignedInt8,
                "normalized_values",
            ),
            (
                plain.address(AddressMode::Mirror),
                Float,
                "normalized_coordinates",
            ),
            (plain.mipmap_clamp(2.0, 1.0), Float, "2 to 1"),
            (plain.mipmap_bias(f32::NAN), Float, "NaN"),
            (plain.max_anisotropy(17), Float, "17"),
        ] {
            let error = sampler.describe(format, 1).unwrap_err();
            assert!(error.to_string().contains(reason), "{error}");
        }
    }
}
