//! Each operation on 1 to 4 ranks against the single array, with uneven and empty shards.

use cuda_sharded::cuda_array::{Array, Boundary, FftOptions, f16};
use cuda_sharded::{Result, Sharded};

use crate::compare::{close, same};
use crate::on;

/// Runs `check` with the same random numbers sharded and whole, along each axis.
fn each(shape: &[usize], check: fn(&Sharded<f64>, &Array<f64>) -> Result<()>) {
    for size in 1..=4 {
        let work = |ranks: &_| {
            (0..shape.len()).try_for_each(|axis| {
                let sharded = Sharded::uniform(ranks, shape, axis, 3)?;
                check(&sharded, &Array::uniform(ranks.device(), shape, 3)?)
            })
        };
        on(size, &work).unwrap();
    }
}

#[test]
fn element_wise_work_broadcasts_and_stays_lazy() {
    each(&[5, 2, 3], |a, whole| {
        let column = Array::uniform(whole.device(), [2, 1], 4)?;
        let larger = Array::uniform(whole.device(), [2, 5, 1, 3], 5)?;
        let noise = Sharded::normal(a.ranks(), a.shape(), a.axis(), 6)?;
        let found = (a * 2.0 + &column - noise) / (a + 1.0) * &larger;
        assert!(found.local().is_empty() || !found.local().is_evaluated());
        let noise = Array::<f64>::normal(whole.device(), a.shape(), 6)?;
        same(
            &found,
            &((whole * 2.0 + &column - noise) / (whole + 1.0) * &larger),
        );
        let is_low = a.map_shards(|a| a.less(0.5))?;
        let expected = whole.less(0.5)?.select(1.0 - whole, &larger)?;
        same(&is_low.select(1.0 - a, &larger)?, &expected);
        same(&(-a).cast::<f32>(), &(-whole).cast());
        same(&a.insert_axis(1)?, &whole.insert_axis(1)?);
        same(&a.permute([2, 0, 1])?, &whole.permute([2, 0, 1])?);
        Ok(())
    });
}

#[test]
fn reductions_match() {
    each(&[5, 2, 3], |a, whole| {
        close(&a.sum()?, &whole.sum(..)?, "sum");
        close(&a.mean()?, &whole.mean(..)?, "mean");
        close(
            &(a + 0.5).product()?,
            &(whole + 0.5).product(..)?,
            "product",
        );
        close(&(a + 1.0).min()?, &(whole + 1.0).min(..)?, "min");
        close(&(a - 2.0).max()?, &(whole - 2.0).max(..)?, "max");
        close(&a.std(1)?, &whole.std(.., 1)?, "std");
        // Many elements tie, and in the second some are NaN.
        for steps in [
            |a: &Array<f64>| (a * 3.0).floor(),
            |a: &Array<f64>| (a - 0.3).sqrt(),
        ] {
            let (a, whole) = (a.map_shards(|a| Ok(steps(a)))?, steps(whole));
            close(&a.argmin()?, &whole.argmin(..)?, "argmin");
            close(&a.argmax()?, &whole.argmax(..)?, "argmax");
        }
        let (mask, whole_mask) = (a.map_shards(|a| a.less(0.5))?, whole.less(0.5)?);
        assert_eq!((mask.any()?.item()?, mask.all()?.item()?), (true, false));
        assert_eq!(mask.sum()?.item()?, whole_mask.sum(..)?.item()?);
        for axes in [&[0][..], &[1], &[2], &[2, 0], &[1, 2], &[]] {
            same(&a.mean_over(axes)?, &whole.mean(axes)?);
            same(&(a + 1.0).min_over(axes)?, &(whole + 1.0).min(axes)?);
            same(&mask.all_over(axes)?, &whole_mask.all(axes)?);
        }
        Ok(())
    });
}

#[test]
fn partial_results_of_16_bit_floats_do_not_overflow() {
    let work = |ranks: &_| {
        let [high, low] = [60_000.0, -60_000.0].map(f16::from_f32);
        let ones = Sharded::full(ranks, [8, 2], 0, f16::ONE)?;
        let signed = Array::from_slice(ranks.device(), [8, 1], &[[high; 4], [low; 4]].concat())?;
        let (a, zeros) = (&ones * &signed, Array::zeros(ranks.device(), [2, 2])?);
        assert_eq!(a.sum()?.item()?, f16::ZERO);
        assert_eq!((&ones * high).mean()?.item()?, high);
        assert_eq!(a.std(0)?.item()?, high);
        same(&a.mean_over([0])?, &zeros.sum(0)?);
        same(&a.permute([1, 0])?.matmul(&ones)?, &zeros);
        let wide = Sharded::full(ranks, [40, 8], 0, f16::ONE)?;
        same(&wide.matmul(&a)?, &Array::zeros(ranks.device(), [40, 2])?);
        Ok(())
    };
    (1..=3).for_each(|size| drop(on(size, &work).unwrap()));
}

#[test]
fn an_array_with_no_elements_works() {
    each(&[0, 3], |a, whole| {
        assert_eq!((a.sum()?.item()?, a.product()?.item()?), (0.0, 1.0));
        same(&a.product_over([0])?, &whole.product(0)?);
        same(
            &a.reshard(1 - a.axis())?
                .roll(0, 1)?
                .translate([1, 1], 0.0)?,
            whole,
        );
        Ok(())
    });
}

#[test]
fn shifts_match_however_far_they_go() {
    each(&[7, 2], |a, whole| {
        for by in [-9, -7, -3, -1, 0, 1, 2, 6, isize::MAX, isize::MIN] {
            same(&a.roll(a.axis(), by)?, &whole.roll(a.axis(), by)?);
            same(&a.translate([by, 1], 9.0)?, &whole.translate([by, 1], 9.0)?);
        }
        for range in [0..7, 1..6, 5..7, 3..3] {
            same(
                &a.slice_axis(0, range.clone())?,
                &whole.slice_axis(0, range)?,
            );
        }
        Ok(())
    });
}

#[test]
fn filters_match_at_every_boundary_with_halos_wider_than_a_shard() {
    use Boundary::*;
    let check = |a: &Sharded<f64>, whole: &Array<f64>| {
        let weights = Array::uniform(whole.device(), [4, 7], 8)?.eval()?;
        for boundary in [Zero, Nearest, Reflect, Mirror, Wrap] {
            same(
                &a.correlate(&weights, boundary)?,
                &whole.correlate(&weights, boundary)?,
            );
            same(
                &a.gaussian_filter(0.9, boundary)?,
                &whole.gaussian_filter(0.9, boundary)?,
            );
            for size in [2, 4] {
                same(
                    &a.uniform_filter(size, boundary)?,
                    &whole.uniform_filter(size, boundary)?,
                );
            }
            let row = weights.slice_axis(0, 0)?;
            same(
                &a.correlate(&row, boundary)?,
                &whole.correlate(&row, boundary)?,
            );
            for halo in [1, 3, 9] {
                let (axis, mut widths) = (a.axis(), [(0, 0); 2]);
                widths[axis] = (halo, halo);
                let by = halo as isize;
                let ends = |a: &Array<f64>| Ok(a.roll(axis, by)? - a.roll(axis, -by)? * 3.0);
                let expected = ends(&whole.pad_with(widths, boundary)?)?;
                let expected = expected.slice_axis(axis, halo..halo + a.shape()[axis])?;
                same(&a.with_halo(halo, boundary, ends)?, &expected);
            }
        }
        same(
            &a.median_filter(3, Mirror)?,
            &whole.median_filter(3, Mirror)?,
        );
        same(
            &a.minimum_filter(2, Reflect)?,
            &whole.minimum_filter(2, Reflect)?,
        );
        same(&a.maximum_filter(3, Zero)?, &whole.maximum_filter(3, Zero)?);
        let stencil = |a: &Array<f64>| Ok(a.roll(0, 1)? - a.roll(1, -1)?);
        same(&a.with_halo(1, Wrap, stencil)?, &stencil(whole)?);
        Ok(())
    };
    each(&[7, 3], check);
    each(&[1, 4], check);
}

#[test]
fn resharding_gathering_and_scattering_keep_the_elements() {
    each(&[5, 2, 3], |a, whole| {
        for axis in 0..3 {
            let moved = a.reshard(axis)?;
            assert_eq!(moved.axis(), axis);
            same(&moved, whole);
        }
        close(&a.all_gather()?, whole, "all_gather");
        let (ranks, root) = (a.ranks(), a.ranks().size() - 1);
        let gathered = a.gather(root)?;
        assert_eq!(gathered.is_some(), ranks.rank() == root);
        gathered
            .iter()
            .for_each(|found| close(found, whole, "gather"));
        same(
            &Sharded::scatter(ranks, a.shape(), 1, gathered.as_ref(), root)?,
            whole,
        );
        Ok(())
    });
}

#[test]
fn transforms_match_over_any_axes() {
    let check = |a: &Sharded<f64>, whole: &Array<f64>| {
        let choices = [
            &[0][..],
            &[1],
            &[0, 1],
            &[1, 0],
            &[0, 2],
            &[0, 1, 2],
            &[2, 0, 1],
        ];
        for axes in choices
            .into_iter()
            .filter(|axes| axes.iter().all(|&it| it < whole.rank()))
        {
            same(&a.fft(axes)?, &whole.fft(axes)?);
            same(&a.ifft(axes)?, &whole.ifft(axes)?);
            let (spectrum, expected) = (a.rfft(axes)?, whole.rfft(axes)?);
            same(&spectrum, &expected);
            let lengths: Vec<_> = axes.iter().map(|&axis| whole.shape()[axis]).collect();
            let back = expected.irfft_with(axes, &FftOptions::new().lengths(&lengths))?;
            for axis in 0..whole.rank() {
                same(
                    &spectrum
                        .reshard(axis)?
                        .irfft(axes, lengths[axes.len() - 1])?,
                    &back,
                );
            }
        }
        Ok(())
    };
    each(&[5, 3, 4], check);
    each(&[3, 6], check);
}

#[test]
fn the_sharded_axis_of_a_transform_does_not_depend_on_the_number_of_ranks() {
    let axes = |ranks: &_| {
        let mut found = Vec::new();
        for (shape, axis) in [
            (&[4, 6][..], 0),
            (&[4, 6], 1),
            (&[4, 4, 8], 0),
            (&[4, 6, 8], 2),
        ] {
            let all: Vec<_> = (0..shape.len()).collect();
            let spectrum = Sharded::<f64>::zeros(ranks, shape, axis)?.rfft(&all)?;
            found.extend([
                spectrum.axis(),
                spectrum.reshard(axis)?.irfft(&all, 6)?.axis(),
            ]);
        }
        Ok(found)
    };
    assert_eq!(on(1, &axes).unwrap()[0], on(3, &axes).unwrap()[0]);
}

#[test]
fn matrix_products_match_in_every_layout() {
    let check = |a: &Sharded<f64>, whole: &Array<f64>| {
        let inner = whole.shape()[1];
        let (narrow, wide) = ([inner, 2], [inner, 9]);
        let rights = [
            (&narrow[..], 0),
            (&narrow, 1),
            (&wide, 0),
            (&wide, 1),
            (&[inner], 0),
        ];
        for (shape, axis) in rights {
            let right = Array::uniform(whole.device(), shape, 9)?;
            let expected = whole.matmul(&right)?;
            same(
                &a.matmul(&Sharded::from_whole(a.ranks(), &right, axis)?)?,
                &expected,
            );
            same(&a.matmul_whole(&right)?, &expected);
        }
        Ok(())
    };
    each(&[3, 7], check);
    each(&[6, 2], check);
    each(&[2, 0], check);
}
