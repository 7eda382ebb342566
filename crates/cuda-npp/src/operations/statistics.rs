//! Statistics, histograms and template matching. Results stay on the device, so nothing blocks.

use cuda_driver::library::{new_result, prepare_result};

use super::prelude::*;

/// A method that gives a new buffer, of `$len` elements, for each result.
macro_rules! statistic {
    (
        [$($docs:tt)*] $name:ident $op:ident [$len:expr] ($($result:ident: $result_type:ty),*)
        $(($($argument:ident: $type:ty => $how:ident),*))*
    ) => {
        $($docs)*
        #[allow(unused_parens, clippy::type_complexity, clippy::needless_lifetimes)]
        pub fn $name<'a>(
            &'a self,
            stream: &Stream,
            $($($argument: $type,)*)*
        ) -> Result<($(DeviceBuffer<$result_type>),*)>
        where
            op::$op: Supports<T, C>,
        {
            $(let mut $result = new_result::<$result_type>(stream, $len)?;)*
            let mut call = call!(stringify!($name), $op [T, C]);
            call.image(self.view());
            $($(call.$how($argument);)*)*
            // The results are borrowed for less long than the arguments.
            #[allow(unused_mut)]
            let mut call: Call<'_> = call;
            $(call.table_mut($result.slice_mut(..), 1);)*
            call.run(stream)?;
            $(prepare_result(stream, &$result);)*
            Ok(($($result),*))
        }
    };
}

/// Rows of `name: Operation`, its variants, the parameters, the results and their length.
macro_rules! statistics {
    ($(
        $(#[$doc:meta])* $name:ident: $op:ident
        $(, masked $masked:ident: $masked_op:ident, $both:ident: $both_op:ident)?
        $(; channel $channel:ident: $channel_op:ident)? => $arguments:tt $results:tt $len:tt;
    )*) => {
        impl<T: Sample, C: Channels, S: Storage<T>> Image<T, C, S> {$(
            statistic!([$(#[$doc])*] $name $op $len $results $arguments);
            $(
                statistic!(
                    [#[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") where the mask is not zero.")]]
                    $masked $masked_op [1] $results $arguments (mask: impl Into<ImageView<'a, u8, C1>> => image)
                );
                statistic!(
                    [#[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") of one of three channels, where the mask is not zero.")]]
                    $both $both_op [1] $results $arguments
                    (channel: usize => channel, mask: impl Into<ImageView<'a, u8, C1>> => image)
                );
            )?
            $(statistic!(
                [#[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") of one of three channels.")]]
                $channel $channel_op [1] $results $arguments (channel: usize => channel)
            );)?
        )*}
    };
}

statistics! {
    /// The sum of each channel.
    sum: Sum => () (sum: f64) [C::ACTIVE];
    /// The mean of each channel. Like every statistic it stays on the device, and an empty image is refused.
    ///
    /// ```no_run
    /// # use cuda_npp::{C3, Image};
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// # let photo = Image::<u8, C3>::zeros(&stream, 8, 8)?;
    /// let red_green_blue: Vec<f64> = stream.download(&photo.mean(&stream)?)?;
    /// # Ok::<(), cuda_npp::Error>(())
    /// ```
    mean: Mean, masked mean_masked: MeanMasked, mean_channel_masked: MeanChannelMasked => () (mean: f64) [C::ACTIVE];
    /// The mean, and the standard deviation of the population.
    mean_std_dev: MeanStdDev, masked mean_std_dev_masked: MeanStdDevMasked,
    mean_std_dev_channel_masked: MeanStdDevChannelMasked; channel mean_std_dev_channel: MeanStdDevChannel
        => () (mean: f64, deviation: f64) [1];
    /// The least sample of each channel.
    min: Min => () (min: T) [C::ACTIVE];
    /// The greatest sample of each channel.
    max: Max => () (max: T) [C::ACTIVE];
    /// The least and the greatest sample of each channel.
    min_max: MinMax => () (min: T, max: T) [C::ACTIVE];
    /// The least sample of each channel, its column and its row. If several pixels hold it, NPP gives
    /// the least of their columns and the least of their rows, which may be those of different pixels.
    min_position: MinIndx => () (min: T, x: i32, y: i32) [C::ACTIVE];
    /// [`min_position`](Self::min_position), for the greatest sample.
    max_position: MaxIndx => () (max: T, x: i32, y: i32) [C::ACTIVE];
    /// The least sample, the greatest, and the `[column, row]` of each. Ties are as for
    /// [`min_position`](Self::min_position).
    min_max_position: MinMaxIndx, masked min_max_position_masked: MinMaxIndxMasked,
    min_max_position_channel_masked: MinMaxIndxChannelMasked; channel min_max_position_channel: MinMaxIndxChannel
        => () (min: T, max: T, min_at: [i32; 2], max_at: [i32; 2]) [1];
    /// The greatest magnitude in each channel.
    norm_max: NormInf, masked norm_max_masked: NormInfMasked, norm_max_channel_masked: NormInfChannelMasked
        => () (norm: f64) [C::ACTIVE];
    /// The sum of the magnitudes in each channel.
    norm_l1: NormL1, masked norm_l1_masked: NormL1Masked, norm_l1_channel_masked: NormL1ChannelMasked
        => () (norm: f64) [C::ACTIVE];
    /// The root of the sum of the squares in each channel.
    norm_l2: NormL2, masked norm_l2_masked: NormL2Masked, norm_l2_channel_masked: NormL2ChannelMasked
        => () (norm: f64) [C::ACTIVE];
    /// The number of samples from `low` to `high` in each channel.
    count_in_range: CountInRange => (low: C::Pixel<T> => value, high: C::Pixel<T> => value) (count: i32) [C::ACTIVE];
}

/// Rows of statistics of two images, with one result.
macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident: $op:ident $(, $masked:ident: $masked_op:ident, $both:ident: $both_op:ident)? => $type:ident $len:tt;)*) => {
        statistics!($(
            $(#[$doc])* $name: $op $(, masked $masked: $masked_op, $both: $both_op)?
                => (other: impl Into<ImageView<'a, T, C>> => image) (result: $type) $len;
        )*);
    };
}

comparisons! {
    /// [`norm_max`](Self::norm_max) of `self - other`.
    distance_max: NormDiffInf, distance_max_masked: NormDiffInfMasked,
    distance_max_channel_masked: NormDiffInfChannelMasked => f64 [C::ACTIVE];
    /// [`norm_l1`](Self::norm_l1) of `self - other`.
    distance_l1: NormDiffL1, distance_l1_masked: NormDiffL1Masked,
    distance_l1_channel_masked: NormDiffL1ChannelMasked => f64 [C::ACTIVE];
    /// [`norm_l2`](Self::norm_l2) of `self - other`.
    distance_l2: NormDiffL2, distance_l2_masked: NormDiffL2Masked,
    distance_l2_channel_masked: NormDiffL2ChannelMasked => f64 [C::ACTIVE];
    /// [`distance_max`](Self::distance_max), divided by that norm of `other`.
    relative_max: NormRelInf, relative_max_masked: NormRelInfMasked,
    relative_max_channel_masked: NormRelInfChannelMasked => f64 [C::ACTIVE];
    /// [`distance_l1`](Self::distance_l1), divided by that norm of `other`.
    relative_l1: NormRelL1, relative_l1_masked: NormRelL1Masked,
    relative_l1_channel_masked: NormRelL1ChannelMasked => f64 [C::ACTIVE];
    /// [`distance_l2`](Self::distance_l2), divided by that norm of `other`.
    relative_l2: NormRelL2, relative_l2_masked: NormRelL2Masked,
    relative_l2_channel_masked: NormRelL2ChannelMasked => f64 [C::ACTIVE];
    /// The sum of `self * other` in each channel.
    dot: DotProd => f64 [C::ACTIVE];
    /// The greatest `|self - other|` in any channel.
    max_error: MaximumError => f64 [1];
    /// The mean of `|self - other|` over all channels.
    mean_error: AverageError => f64 [1];
    /// The greatest `|self - other| / max(|self|, |other|)` in any channel.
    max_relative_error: MaximumRelativeError => f64 [1];
    /// The mean of `|self - other| / max(|self|, |other|)` over all channels.
    mean_relative_error: AverageRelativeError => f64 [1];
    /// Wang and Bovik's index of quality, which is 1 for equal images.
    quality_index: QualityIndex => f32 [1];
    /// The mean of `(self - other)²`.
    mean_squared_error: Mse => f32 [1];
    /// The peak signal-to-noise ratio, in decibels.
    psnr: Psnr => f32 [1];
}

updates! {
    /// `self = min(self, other)`
    minimum_in_place: MinEveryInPlace => [] [T, C] (other: impl Into<ImageView<'a, T, C>> => image);
    /// `self = max(self, other)`
    maximum_in_place: MaxEveryInPlace => [] [T, C] (other: impl Into<ImageView<'a, T, C>> => image);
}

transforms! {
    /// The magnitude of each complex sample.
    magnitude: Magnitude => [] () [f32, C; f32, C] ();
    /// The square of the magnitude of each complex sample.
    magnitude_squared: MagnitudeSqr => [] () [f32, C; f32, C] ();
    /// `start` plus the sum of the pixels above and to the left. The destination has one more column
    /// and one more row.
    integral: Integral => [U: Sample] () [U, C; U, C] (start: U => integral_start);
    /// `Σ a t` for each place of [`match_correlation`](Self::match_correlation), which divides it by the norms.
    match_product: CorrelateRawValid => [U: Sample] (template: impl Into<ImageView<'a, T, C>> => inside) [U, C; U, C] ();
}

/// Rows of the ways to compare a template with each place in an image.
macro_rules! matchings {
    ($($(#[$doc:meta])* $valid:ident: $valid_op:ident, $same:ident: $same_op:ident, $full:ident: $full_op:ident;)*) => {
        transforms!($(
            $(#[$doc])*
            ///
            /// It is for each place at which the template lies inside the image, so each side of the
            /// destination is shorter by the template's, less one.
            $valid: $valid_op => [U: Sample] (template: impl Into<ImageView<'a, T, C>> => inside)
                [U, C; U, C] ();
            #[doc = concat!("[`", stringify!($valid), "`](Self::", stringify!($valid), ") with the template's centre on each pixel, and zeros around the image.")]
            $same: $same_op => [U: Sample] (template: impl Into<ImageView<'a, T, C>> => centred)
                [U, C; U, C] ();
            #[doc = concat!("[`", stringify!($valid), "`](Self::", stringify!($valid), ") wherever the template overlaps the image. Each side of the destination is longer by the template's, less one.")]
            $full: $full_op => [U: Sample] (template: impl Into<ImageView<'a, T, C>> => overlapping)
                [U, C; U, C] ();
        )*);
    };
}

matchings! {
    /// `Σ (a - t)² / √(Σ a² Σ t²)`, where `t` is the template and `a` the pixels under it.
    match_distance: DistanceValid, match_distance_same: DistanceSame, match_distance_full: DistanceFull;
    /// `Σ a t / √(Σ a² Σ t²)`, where `t` is the template and `a` the pixels under it.
    match_correlation: CorrelateValid, match_correlation_same: CorrelateSame, match_correlation_full: CorrelateFull;
    /// The correlation coefficient of the template and the pixels under it.
    match_coefficient: CoefficientValid, match_coefficient_same: CoefficientSame, match_coefficient_full: CoefficientFull;
}

impl<T: Sample, C: Channels, S: Storage<T>> Image<T, C, S> {
    /// Counts the samples in `bins` equal parts of `range`, for one channel after another.
    ///
    /// ```no_run
    /// # use cuda_npp::{C1, Image};
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// # let grey = Image::<u8, C1>::zeros(&stream, 8, 8)?;
    /// let counts = stream.download(&grey.histogram(&stream, 256, 0..256)?)?;
    /// # Ok::<(), cuda_npp::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the range is not within -32,768 and 65,536, or there are no bins or more than it has values.
    pub fn histogram(
        &self,
        stream: &Stream,
        bins: usize,
        range: std::ops::Range<i32>,
    ) -> Result<DeviceBuffer<i32>>
    where
        op::HistogramEven: Supports<T, C>,
    {
        if range.start < -32_768 || range.end > 65_536 || !(1..=range.len()).contains(&bins) {
            cuda_driver::refuse!(
                "histogram: {bins} bins over {range:?}, but the range must be within -32768..65536, \
                 and there must be from one bin to one for each value"
            );
        }
        check_device(stream)?;
        let mut counts = stream.alloc(bins * C::ACTIVE)?;
        let mut call = call!("histogram", HistogramEven[T, C]);
        call.image(self.view());
        call.table_mut(counts.slice_mut(..), C::ACTIVE);
        for value in [bins as i32 + 1, range.start, range.end] {
            call.for_each_channel(C::ACTIVE, value);
        }
        call.run(stream)?;
        Ok(counts)
    }

    /// Counts the samples from each level up to the next, for one channel after another.
    pub fn histogram_between<L: Sample>(
        &self,
        stream: &Stream,
        levels: &Levels<L>,
    ) -> Result<DeviceBuffer<i32>>
    where
        op::HistogramRange: Supports<T, C, T, C, L>,
    {
        check_device(stream)?;
        let count = levels.values.len();
        let mut counts = stream.alloc((count - 1) * C::ACTIVE)?;
        let mut call = call!("histogram_between", HistogramRange[T, C, T, C, L]);
        call.image(self.view());
        call.table(levels.values.slice(..), 1);
        call.table_mut(counts.slice_mut(..), C::ACTIVE);
        call.for_each_channel(C::ACTIVE, count as i32);
        call.run(stream)?;
        Ok(counts)
    }
}

/// Reports a fault. A histogram's scratch query would end the process with a C++ exception.
fn check_device(stream: &Stream) -> Result<()> {
    if !stream.is_capturing() {
        stream.is_done()?;
    }
    Ok(())
}

impl<'a> Call<'a> {
    /// NPP counts these from one.
    fn channel(&mut self, channel: usize) {
        self.require(
            channel < 3,
            format_args!("there is no channel {channel} among 3"),
        );
        self.count(channel.saturating_add(1));
    }

    fn integral_start(&mut self, start: impl Sample) {
        let [width, height] = self.input_size(0);
        self.writes(width + 1, height + 1);
        self.value(start);
    }

    /// `side` gives a side of the destination from the image's, and the template's less one.
    fn template<T: Sample, C>(
        &mut self,
        template: ImageView<'a, T, C>,
        side: fn(usize, usize) -> usize,
    ) {
        self.image(template);
        let ([width, height], [across, down]) = (self.input_size(0), self.input_size(1));
        self.require(
            (1..=width).contains(&across) && (1..=height).contains(&down),
            format_args!("a template of {across} x {down} pixels is empty or does not fit into {width} x {height}"),
        );
        self.writes(
            side(width, across.saturating_sub(1)),
            side(height, down.saturating_sub(1)),
        );
    }

    fn inside<T: Sample, C>(&mut self, template: impl Into<ImageView<'a, T, C>>) {
        self.template(template.into(), usize::saturating_sub);
    }

    fn centred<T: Sample, C>(&mut self, template: impl Into<ImageView<'a, T, C>>) {
        self.template(template.into(), |side, _| side);
    }

    fn overlapping<T: Sample, C>(&mut self, template: impl Into<ImageView<'a, T, C>>) {
        self.template(template.into(), usize::saturating_add);
    }
}
