//! A picture, and the memory that it passes through.

use std::sync::OnceLock;

use cuda_driver::{Access, Result, Stream, refuse};
use cuda_sys::nvjpeg::nvjpegOutputFormat_t;

use super::combine::{Combine, Planes};
use super::job::Job;
use super::settings::Picture;
use super::turn::Turn;
use crate::raw::Pixels;
use crate::{Image, ImageViewMut, Orientation, PixelFormat};

/// nvJPEG writes to the first of `planes`, `stored` and `output` that there is.
pub(super) struct Task<'a, C> {
    picture: Picture<'a>,
    planes: Option<Planes>,
    /// The pixels before they are turned.
    stored: Option<Image<u8, C>>,
    output: ImageViewMut<'a, u8, C>,
}

/// The kernels that follow nvJPEG, each loaded on first use.
#[derive(Default)]
pub(super) struct Kernels {
    combine: Option<Combine>,
    turn: Option<Turn>,
}

impl<'a, C: PixelFormat> Task<'a, C> {
    pub(super) fn new(
        stream: &Stream,
        picture: Picture<'a>,
        output: ImageViewMut<'a, u8, C>,
    ) -> Result<Self> {
        let (width, height) = picture.output_size();
        if (output.width(), output.height()) != (width, height) {
            refuse!(
                "the picture has {width} x {height} pixels, but the output has {} x {}",
                output.width(),
                output.height()
            );
        }
        let (width, height) = picture.info.size();
        Ok(Self {
            planes: Planes::for_unusual(stream, &picture.info)?,
            stored: (picture.orientation != Orientation::Upright)
                .then(|| Image::new(stream, width, height))
                .transpose()?,
            picture,
            output,
        })
    }

    /// nvJPEG's part, and what that writes.
    pub(super) fn job(&mut self) -> (Job<'_>, Access<'_>) {
        let Picture { file, info, .. } = &self.picture;
        let (format, pixels, memory) = match (&mut self.planes, &mut self.stored) {
            (Some(Planes(planes)), _) => {
                let pixels = Pixels {
                    size: info.size(),
                    planes: 4,
                    ..Pixels::of(planes.view())
                };
                (
                    nvjpegOutputFormat_t::NVJPEG_OUTPUT_UNCHANGED,
                    pixels,
                    planes.samples_mut(),
                )
            }
            (None, stored) => {
                let image = stored
                    .as_mut()
                    .map_or(self.output.view_mut(), Image::view_mut);
                let format = match C::PACKED {
                    1 => nvjpegOutputFormat_t::NVJPEG_OUTPUT_Y,
                    _ => nvjpegOutputFormat_t::NVJPEG_OUTPUT_RGBI,
                };
                (format, Pixels::of(image.view()), image.into_memory())
            }
        };
        (
            Job {
                file,
                info,
                format,
                pixels,
                is_accepted: OnceLock::new(),
            },
            Access::write(memory),
        )
    }

    /// Enqueues what is left after the [job](Self::job).
    pub(super) fn finish(mut self, stream: &Stream, kernels: &mut Kernels) -> Result<()> {
        let Picture {
            info, orientation, ..
        } = &self.picture;
        if let Some(planes) = &self.planes {
            let combine = match &mut kernels.combine {
                Some(combine) => combine,
                none => none.insert(Combine::load(stream.context())?),
            };
            let image = (self.stored.as_mut()).map_or(self.output.view_mut(), Image::view_mut);
            combine.apply(stream, info, planes, image)?;
        }
        if let Some(stored) = &self.stored {
            let turn = match &mut kernels.turn {
                Some(turn) => turn,
                none => none.insert(Turn::load(stream.context())?),
            };
            turn.apply(stream, *orientation, stored.view(), &mut self.output)?;
        }
        Ok(())
    }
}
