use std::collections::BTreeSet;

use test_support::Random;

use super::*;
use crate::fused::{Form, FusedKernel, Quotient};

/// The value of each of a kernel's forms at each point of its domain.
fn form_values(kernel: &FusedKernel) -> impl Iterator<Item = Vec<i64>> {
    (0..kernel.points() as usize).map(|mut rest| {
        let mut at = vec![0; kernel.domain.len()];
        for (slot, extent) in at.iter_mut().zip(&kernel.domain).rev() {
            (*slot, rest) = ((rest % extent) as i64, rest / extent);
        }
        let value = |form: &Form, at: &[i64]| {
            form.offset + (0..).zip(at).map(|(n, x)| form.step(n) * x).sum::<i64>()
        };
        for (quotient, divisor) in kernel.structure.quotients.iter().zip(&kernel.divisors) {
            let dividend = value(&kernel.forms[quotient.dividend], &at);
            // The quotient of a negative number may be anything.
            at.push(if dividend < 0 { 1 } else { dividend / divisor });
        }
        kernel.forms.iter().map(|form| value(form, &at)).collect()
    })
}

/// A kernel that reads a box of this shape through a view, which is form 0. Form 1 is any other.
fn random_view(shape: &[usize], below: &mut impl FnMut(usize) -> usize) -> FusedKernel {
    let mut kernel = Piece::copy(ScalarType::F32, 1);
    let (mut axes, mut offset, mut stride) = (Vec::new(), 0, 1);
    for &extent in shape.iter().rev() {
        let (first, by) = (below(2) * below(extent), 1 + below(2) * below(3));
        let len = (extent - first).div_ceil(by);
        let (len, step) = (len - below(2) * below(len), (by * stride) as i64);
        let is_flipped = below(4) == 0;
        offset += (first * stride) as i64 + i64::from(is_flipped) * step * (len as i64 - 1);
        axes.insert(
            below(axes.len() + 1),
            (len, if is_flipped { -step } else { step }),
        );
        stride *= extent;
    }
    let mut quotient = None;
    if below(2) == 0 && axes.len() > 1 {
        // Two axes as one, cropped at both ends.
        let ((outer, far), (inner, near)) = (axes.remove(0), axes[0]);
        let start = below(2) * below(inner);
        axes[0].0 = outer * inner - start - below(outer * inner - start);
        offset += start as i64 * near;
        quotient = Some((start, inner, far - inner as i64 * near));
    } else if let (2.., step) = axes[0] {
        let (len, shift) = (axes[0].0, below(axes[0].0));
        offset += shift as i64 * step;
        quotient = (shift > 0).then_some((shift, len, -step * len as i64));
    }
    kernel.domain = axes.iter().map(|axis| axis.0).collect();
    let steps = axes
        .iter()
        .map(|axis| axis.1)
        .chain(quotient.map(|it| it.2));
    kernel.forms[0] = Form {
        offset,
        steps: steps.collect(),
    };
    let steps = kernel.forms[0]
        .steps
        .iter()
        .map(|_| below(99) as i64)
        .collect();
    kernel.push_form(Form { offset: 5, steps });
    if let Some((offset, divisor, _)) = quotient {
        let (offset, steps) = (offset as i64, [1].into_iter().collect());
        let dividend = kernel.push_form(Form { offset, steps });
        kernel.structure.quotients.push(Quotient::of(dividend));
        kernel.divisors.push(divisor as i64);
    }
    kernel
}

#[test]
fn a_piece_has_just_the_points_of_its_kernel() {
    let (mut random, mut solved) = (Random::new(1), 0);
    let mut below = |n: usize| (random.u64() % n as u64) as usize;
    for _ in 0..2000 {
        let shape: Vec<_> = (0..=below(4)).map(|_| 1 + below(6)).collect();
        let (len, kernel) = (
            shape.iter().product::<usize>(),
            random_view(&shape, &mut below),
        );
        let points = (1 + below(len)..)
            .find(|&it| len.is_multiple_of(it))
            .unwrap();
        let lines = [len / points, points];

        let original = || (0..).zip(form_values(&kernel));
        let before = Piece::before(&kernel, [1, kernel.output_len()]).unwrap();
        let first_two = |forms: Vec<i64>| (forms[0], forms[1]);
        assert!(
            form_values(&before.kernel)
                .map(first_two)
                .eq(form_values(&kernel).map(first_two))
        );

        let Some(piece) = Piece::after(&kernel, 0, lines) else {
            continue;
        };
        let (store, guards) = (piece.store().unwrap(), &piece.kernel.structure.guards);
        let holds = |forms: &[i64]| {
            std::iter::successors(store.guard, |&id| guards[id].parent)
                .all(|id| (0..piece.kernel.extents[id]).contains(&forms[guards[id].form]))
        };
        let stored = (0..)
            .zip(form_values(&piece.kernel))
            .filter(|it| holds(&it.1));
        let actual: BTreeSet<_> = stored
            .map(|(at, it)| (at, it[store.address], it[1]))
            .collect();
        let expected = original().map(|(position, forms)| (forms[0], position, forms[1]));
        assert_eq!(actual, expected.collect(), "{kernel:?} over {lines:?}");
        solved += 1;
    }
    assert!(solved > 1700, "{solved}");
}

#[test]
fn a_broadcast_result_makes_no_piece() {
    let mut kernel = Piece::copy(ScalarType::F32, 8);
    kernel.domain.push(2);
    assert!(Piece::after(&kernel, 0, [1, 8]).is_none());
}

#[test]
fn every_length_that_fits_keeps_to_the_limits() {
    let devices = [
        (1024, 99 << 10),
        (1024, 48 << 10),
        (256, 32 << 10),
        (16, 960),
        (1, 0),
    ];
    let lengths = (2..=1 << 15).filter(|&len| is_smooth(len));
    for (number, len) in lengths.enumerate() {
        let (threads, shared_bytes) = devices[number % devices.len()];
        let limits = Limits {
            threads,
            shared_bytes,
            registers: 64 << 10,
        };
        let complex = [ScalarType::ComplexF32, ScalarType::ComplexF64][number % 2];
        let kind = [Kind::Forward, Kind::Inverse, Kind::RealToComplex][number % 3];
        if !limits.fits(len, kind.is_real(), complex) {
            continue;
        }
        // The lines are columns, so a group wants several.
        let [taken, given] = kind.points(len);
        let mut columns = Piece::copy(complex, 64);
        columns.domain.push(taken);
        columns.forms[0].steps.push(64);
        let pieces = [
            Piece::before(&columns, [64, taken]),
            Piece::after(&Piece::copy(complex, 64 * given), 0, [64, given]),
        ];
        let (kinds, pieces) = (vec![kind], pieces.map(Option::unwrap).into());
        let transform = Transform {
            len,
            complex,
            kinds,
            pieces,
            limits,
        };
        let layout = Layout::choose(&transform, &Profile::CUDA);
        assert_eq!(layout.radices.iter().product::<usize>(), layout.len);
        assert!(layout.threads() <= threads, "{len}");
        assert!(
            layout.shared_len() * complex.size() <= shared_bytes,
            "{len}"
        );
        assert!(
            layout.pitch >= layout.len || layout.radices.len() == 1,
            "{len}"
        );
    }
}
