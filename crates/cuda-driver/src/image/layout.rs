//! The shapes that a CUDA array can have.

use std::fmt;

use cuda_basic_types::ArrayFormat;
use cuda_sys::driver::{self as sys, CUDA_ARRAY3D_DESCRIPTOR, CUarray_format};

use crate::error::refuse;
use crate::{Device, DeviceAttribute, Extent, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Shape {
    Line,
    Plane,
    Volume,
    Cube,
}

const FACES: usize = 6;

/// The shape of a [`CudaArray`](crate::CudaArray), and what it may be used for.
///
/// For copies, layers and a cubemap's faces (+x, -x, +y, -y, +z, -z) run along the depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct ArrayLayout {
    shape: Shape,
    /// Of one layer or face.
    size: Extent,
    layers: Option<usize>,
    levels: Option<usize>,
    flags: u32,
}

impl ArrayLayout {
    fn new(shape: Shape, size: impl Into<Extent>) -> Self {
        Self {
            shape,
            size: size.into(),
            layers: None,
            levels: None,
            flags: 0,
        }
    }

    /// One row, for `tex1D`.
    pub fn new_1d(width: usize) -> Self {
        Self::new(Shape::Line, width)
    }

    /// A picture, for `tex2D`.
    pub fn new_2d(width: usize, height: usize) -> Self {
        Self::new(Shape::Plane, (width, height))
    }

    /// A volume, for `tex3D`.
    pub fn new_3d(width: usize, height: usize, depth: usize) -> Self {
        Self::new(Shape::Volume, (width, height, depth))
    }

    /// Six square faces, for `texCubemap`.
    pub fn cubemap(side: usize) -> Self {
        Self::new(Shape::Cube, (side, side))
    }

    /// Makes it a stack of this many rows, pictures or cubemaps, for `tex2DLayered` and the like.
    pub fn layered(self, layers: usize) -> Self {
        Self {
            layers: Some(layers),
            ..self
        }
    }

    /// Gives it this many levels, each half the size of the one before, for `tex2DLod` and the like.
    pub fn mipmapped(self, levels: usize) -> Self {
        Self {
            levels: Some(levels),
            ..self
        }
    }

    /// Lets a [`Surface`](crate::Surface) be made of it.
    pub fn with_surface(self) -> Self {
        Self {
            flags: self.flags | sys::CUDA_ARRAY3D_SURFACE_LDST,
            ..self
        }
    }

    /// Lets `tex2Dgather` read it. Only a plain picture can be gathered from.
    pub fn with_gather(self) -> Self {
        Self {
            flags: self.flags | sys::CUDA_ARRAY3D_TEXTURE_GATHER,
            ..self
        }
    }

    /// Says that another API's image can be rendered to, which changes how its texels lie. It is only for
    /// mapping external memory with `cuda-interop`: no such array can be allocated.
    #[doc(alias = "CUDA_ARRAY3D_COLOR_ATTACHMENT")]
    pub fn with_color_attachment(self) -> Self {
        Self {
            flags: self.flags | sys::CUDA_ARRAY3D_COLOR_ATTACHMENT,
            ..self
        }
    }

    /// How many mipmap levels it has, which is 1 unless it is mipmapped.
    pub fn levels(&self) -> usize {
        self.levels.unwrap_or(1)
    }

    /// The most levels that its size allows, the last of which is one element wide.
    pub fn max_levels(&self) -> usize {
        let Extent {
            width,
            height,
            depth,
        } = self.size;
        width.max(height).max(depth).max(1).ilog2() as usize + 1
    }

    pub(super) fn is_mipmapped(&self) -> bool {
        self.levels.is_some()
    }

    pub(super) fn is_cubemap(&self) -> bool {
        self.shape == Shape::Cube
    }

    /// Its number of axes, unless it has layers or faces.
    pub(super) fn plain_axes(&self) -> Option<usize> {
        let plain = [Shape::Line, Shape::Plane, Shape::Volume];
        let position = plain.iter().position(|&shape| shape == self.shape)?;
        self.layers.is_none().then_some(position + 1)
    }

    pub(super) fn allows_surface(&self) -> bool {
        self.flags & sys::CUDA_ARRAY3D_SURFACE_LDST != 0
    }

    /// `level` is less than the number of levels.
    pub(super) fn extent(&self, level: usize) -> Extent {
        let halved = |side: usize| (side >> level).max(1);
        let faces = if self.is_cubemap() { FACES } else { 1 };
        let depth = halved(self.size.depth) * faces * self.layers.unwrap_or(1);
        (halved(self.size.width), halved(self.size.height), depth).into()
    }

    pub(super) fn check(&self) -> Result<()> {
        let Extent {
            width,
            height,
            depth,
        } = self.size;
        let sides = [width, height, depth, self.layers.unwrap_or(1)];
        if sides.contains(&0) {
            refuse!("a CUDA array cannot be empty");
        }
        // The driver narrows sizes to 32 bits; every device's limits are far lower.
        if sides.iter().any(|&side| side > i32::MAX as usize / FACES) {
            refuse!("no device has arrays of this size");
        }
        if self.shape == Shape::Volume && self.layers.is_some() {
            refuse!("a volume cannot be layered");
        }
        if !(1..=self.max_levels()).contains(&self.levels()) {
            refuse!("this size allows 1 to {} mipmap levels", self.max_levels());
        }
        let gathers = self.flags & sys::CUDA_ARRAY3D_TEXTURE_GATHER != 0;
        if gathers && (self.shape != Shape::Plane || self.layers.is_some()) {
            refuse!("only a 2-D array without layers can be gathered from");
        }
        Ok(())
    }

    /// The layout has been checked.
    pub(super) fn describe(&self, format: ArrayFormat, channels: usize) -> CUDA_ARRAY3D_DESCRIPTOR {
        let Extent {
            width,
            height,
            depth,
        } = self.extent(0);
        let flag = |set, flag| if set { flag } else { 0 };
        let deep = self.layers.is_some() || matches!(self.shape, Shape::Volume | Shape::Cube);
        CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: if self.shape == Shape::Line { 0 } else { height },
            Depth: if deep { depth } else { 0 },
            Format: CUarray_format(format.as_raw()),
            NumChannels: channels as u32,
            Flags: self.flags
                | flag(self.layers.is_some(), sys::CUDA_ARRAY3D_LAYERED)
                | flag(self.is_cubemap(), sys::CUDA_ARRAY3D_CUBEMAP),
        }
    }

    pub(super) fn from_descriptor(raw: &CUDA_ARRAY3D_DESCRIPTOR) -> Self {
        let has = |flag| raw.Flags & flag != 0;
        let (cube, layered) = (
            has(sys::CUDA_ARRAY3D_CUBEMAP),
            has(sys::CUDA_ARRAY3D_LAYERED),
        );
        let base = match (raw.Height, raw.Depth) {
            _ if cube => Self::cubemap(raw.Width),
            (0, _) => Self::new_1d(raw.Width),
            (height, depth) if depth == 0 || layered => Self::new_2d(raw.Width, height),
            (height, depth) => Self::new_3d(raw.Width, height, depth),
        };
        Self {
            layers: layered.then_some(if cube { raw.Depth / FACES } else { raw.Depth }),
            flags: raw.Flags & (sys::CUDA_ARRAY3D_SURFACE_LDST | sys::CUDA_ARRAY3D_TEXTURE_GATHER),
            ..base
        }
    }

    /// The device's limits for this kind of array, for an error.
    pub(super) fn limits(&self, device: Device) -> String {
        let uses = if self.allows_surface() {
            &["TEXTURE", "SURFACE"][..]
        } else {
            &["TEXTURE"]
        };
        let shape = ["1D", "2D", "3D", "CUBEMAP"][self.shape as usize];
        let variants = [
            Some(if self.layers.is_some() {
                "_LAYERED"
            } else {
                ""
            }),
            self.is_mipmapped().then_some("_MIPMAPPED"),
            (self.flags & sys::CUDA_ARRAY3D_TEXTURE_GATHER != 0).then_some("_GATHER"),
        ];
        let applies = |attribute: &&DeviceAttribute| {
            let name = format!("{attribute:?}");
            let kind = name.rsplit_once('_').map_or("", |(kind, _side)| kind);
            uses.iter().any(|used| {
                variants
                    .iter()
                    .flatten()
                    .any(|variant| kind == format!("MAXIMUM_{used}{shape}{variant}"))
            })
        };
        let limits: Vec<String> = (DeviceAttribute::ALL.iter().filter(applies))
            .filter_map(|&limit| Some(format!("{limit:?} = {}", device.attribute(limit).ok()?)))
            .collect();
        limits.join(", ")
    }
}

impl fmt::Display for ArrayLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Extent { width, height, .. } = self.size;
        match self.shape {
            Shape::Line => write!(f, "a 1-D array of {width}"),
            Shape::Plane => write!(f, "a 2-D array of {width} x {height}"),
            Shape::Volume => write!(f, "a 3-D array of {}", self.size),
            Shape::Cube => write!(f, "a cubemap of {width} x {height}"),
        }?;
        for (count, noun) in [(self.layers, "layers"), (self.levels, "levels")] {
            count.map_or(Ok(()), |count| write!(f, ", {count} {noun}"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_survive_the_drivers_description() {
        for (layout, sides) in [
            (ArrayLayout::new_1d(9).with_surface(), [9, 0, 0]),
            (ArrayLayout::new_1d(9).layered(4), [9, 0, 4]),
            (ArrayLayout::new_2d(9, 1).with_gather(), [9, 1, 0]),
            (ArrayLayout::new_2d(9, 5).layered(1), [9, 5, 1]),
            (ArrayLayout::new_3d(9, 5, 1), [9, 5, 1]),
            (ArrayLayout::cubemap(8), [8, 8, 6]),
            (ArrayLayout::cubemap(8).layered(3), [8, 8, 18]),
        ] {
            layout.check().unwrap();
            let raw = layout.describe(ArrayFormat::Float, 1);
            assert_eq!([raw.Width, raw.Height, raw.Depth], sides);
            assert_eq!(ArrayLayout::from_descriptor(&raw), layout);
        }
    }

    #[test]
    fn levels_halve_a_volumes_depth_but_not_layers() {
        assert_eq!(ArrayLayout::new_3d(9, 2, 16).max_levels(), 5);
        assert_eq!(ArrayLayout::new_3d(9, 2, 16).extent(2), (2, 1, 4).into());
        assert_eq!(
            ArrayLayout::new_2d(9, 2).layered(16).extent(2),
            (2, 1, 16).into()
        );
    }

    #[test]
    fn impossible_layouts_are_refused() {
        for (layout, reason) in [
            (ArrayLayout::new_2d(4, 0), "empty"),
            (ArrayLayout::cubemap(4).layered(usize::MAX), "size"),
            (ArrayLayout::new_1d((1 << 32) + 1), "size"),
            (ArrayLayout::new_3d(4, 4, 4).layered(2), "volume"),
            (ArrayLayout::new_1d(7).mipmapped(4), "1 to 3"),
            (ArrayLayout::new_1d(7).mipmapped(0), "1 to 3"),
            (ArrayLayout::cubemap(4).with_gather(), "gathered"),
        ] {
            assert!(
                layout.check().unwrap_err().to_string().contains(reason),
                "{layout}"
            );
        }
    }
}
