//! Programs in which rustc reads a name or a reference otherwise than their text suggests.
#![forbid(unsafe_code)]
#![allow(clippy::needless_borrow, reason = "the coercions are the subject")]

use cuda_array::ArrayDevice;
use cuda_kernel::prelude::*;
use cuda_kernel::{Dialect, ErrorKind};
use test_support::Outcome;

use crate::support::{agree, array, panic_of, zeros};

fn assert_refused(source: fn(Dialect) -> cuda_kernel::Result<String>, cause: &str) {
    let error = source(Dialect::Cuda).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Unsupported && error.to_string().contains(cause),
        "{error}"
    );
}

#[device]
fn same(x: &[u32]) -> &[u32] {
    x
}

#[device]
fn advance<'a>(cursor: &mut &'a [u32]) -> [&'a [u32]; 2] {
    let declared: &[u32] = cursor;
    let passed = same(cursor);
    *cursor = &cursor[1..];
    [declared, passed]
}

#[device]
trait Itself: Sized {
    fn itself(self) -> Self {
        self
    }
}

#[device]
impl<T> Itself for T {}

#[kernel]
fn coerces(_: Thread, x: &[u32], out: &mut [u32]) {
    let mut cursor = x;
    let borrowed: (&[u32],) = (&cursor,);
    let [declared, passed] = advance(&mut cursor);
    out[..4].copy_from_slice(&[borrowed.0[0], declared[0], passed[0], cursor[0]]);

    let mut own = [0; 2];
    (&mut own).itself()[0] = 9;
    out[4] = own[0];
}

fn a_coerced_reference_keeps_its_target(device: &ArrayDevice) -> Outcome {
    let found = agree(device, |device| {
        let (x, mut out) = (array(device, &[5, 6])?, zeros(device, 5)?);
        coerces::launch(device, Domain::cover(1), (&x, &mut out))?;
        Ok(out.to_vec()?)
    })?;
    assert_eq!(found, [5, 5, 5, 6, 9]);
    Ok(())
}

#[device]
fn first(x: &mut [u32], _: u32) -> &mut [u32] {
    x
}

#[kernel]
fn coerces_unseen<const IN_CALL: bool>(block: &mut Block<2>, a: &mut [u32], b: &mut [u32]) {
    let mut both = a;
    let r = &mut both;
    let old: (&mut [u32],);
    if IN_CALL {
        old = (first(r, {
            *r = b;
            0
        }),);
    } else {
        old = (r,);
        *r = b;
    }
    block.each(r.by_position(), |t, own| *own = old.0[1 - t.rank()]);
}

fn a_variable_that_a_coercion_may_skip_is_not_assigned() -> Outcome {
    assert_refused(coerces_unseen::source::<false>, "may still lead through");
    assert_refused(coerces_unseen::source::<true>, "may still lead through");
    Ok(())
}

#[kernel]
fn borrows_through(block: &mut Block<2>, a: &mut [u32], b: &mut [u32]) {
    let mut pair = (a,);
    let r = &mut pair;
    let old = |k: usize| r.0[k];
    r.0 = b;
    block.each(r.0.by_position(), |t, own| *own = old(1 - t.rank()));
}

#[kernel]
fn outlives_its_round(block: &mut Block<2>, out: &mut [u32]) {
    let (mut first, mut last) = (None, None);
    for (k, element) in out.iter_mut().enumerate() {
        #[allow(unused_mut, reason = "it gives the variable a slot")]
        let mut own = (element,);
        let count = || *own.0 += 1;
        if k == 0 {
            first = Some(count);
        } else {
            last = Some(count);
        }
    }
    block.each([first, last].iter_mut(), |_, count| {
        if let Some(count) = count {
            count();
        }
    });
}

fn a_closure_does_not_follow_what_it_has_not_borrowed() -> Outcome {
    assert_refused(borrows_through::source, "has since been given");
    assert_refused(outlives_its_round::source, "outlives the variables");
    Ok(())
}

#[kernel]
fn repoints_in_an_index(_: Thread, a: &mut [u32; 1], b: &mut [u32; 1]) {
    let mut r = a;
    r[0] = 1;
    r[{
        r = b;
        0
    }] = 2;
}

fn an_index_does_not_assign_to_its_array() -> Outcome {
    assert_refused(repoints_in_an_index::source, "assigns to what it indexes");
    Ok(())
}

#[derive(Clone, Copy, DeviceType)]
struct Seven;

impl std::ops::Index<Seven> for PerThread<u32> {
    type Output = u32;

    fn index(&self, _: Seven) -> &u32 {
        &7
    }
}

#[kernel]
fn indexes_its_own_way(block: &mut Block<1>, out: &mut [u32]) {
    let own = block.threads(|_| 1u32);
    block.each(out.by_position(), |_, out| *out = own[Seven]);
}

fn only_a_thread_indexes_the_values_of_threads() -> Outcome {
    assert_refused(indexes_its_own_way::source, "a `Thread` as the index");
    Ok(())
}

#[derive(Clone, Copy, DeviceType)]
enum Spot {
    Here(usize),
    There(usize),
}

#[kernel]
fn misnames(_: Thread, x: &[u32], out: &mut u32) {
    use Spot::Here as There;
    const FAR: usize = 1 << 40;
    let spot = match x[0] {
        0 => Spot::Here(0),
        k => Spot::There(FAR + k as usize % 2),
    };
    // What is stored as `There` is known to need no check.
    *out = match spot {
        There(_) => 0,
        Spot::There(k) => [x[0]; 2][k - FAR],
    };
}

fn a_misnamed_variant_is_not_taken_for_the_last(device: &ArrayDevice) -> Outcome {
    let (x, mut out) = (array(device, &[0])?, zeros(device, 1)?);
    let launched = misnames::launch(device, Domain::cover(1), (&x, &mut out));
    let message = panic_of(device, launched)?.ok_or("no panic")?;
    assert!(message.contains("no arm matches"), "{message}");
    Ok(())
}

#[derive(Clone, Copy, DeviceType)]
enum Either<A, B> {
    Left(A),
    #[expect(dead_code, reason = "only its name is used")]
    Right(B),
}

#[kernel]
fn lengthens_a_lifetime(_: Thread, x: &[u32], out: &mut u32) {
    use Either::Left as Right;
    let mut held: Either<Option<&[u32]>, Option<&'static [u32]>> = Right(None);
    if let Right(short) = &mut held {
        *short = Some(x);
    }
    if let Either::Right(Some(long)) = held {
        *out = long[0];
    }
}

fn a_misnamed_variant_gives_no_reference() -> Outcome {
    assert_refused(lengthens_a_lifetime::source, "cannot hold references");
    Ok(())
}

on_devices!(
    a_coerced_reference_keeps_its_target,
    a_misnamed_variant_is_not_taken_for_the_last
);
test_support::register!(needs: []; a_variable_that_a_coercion_may_skip_is_not_assigned);
test_support::register!(needs: []; a_closure_does_not_follow_what_it_has_not_borrowed);
test_support::register!(needs: []; an_index_does_not_assign_to_its_array);
test_support::register!(needs: []; only_a_thread_indexes_the_values_of_threads);
test_support::register!(needs: []; a_misnamed_variant_gives_no_reference);
