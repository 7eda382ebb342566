//! Panics on a device, and kernels that cannot be lowered.
#![forbid(unsafe_code)]

use cuda_array::ArrayDevice;
use cuda_kernel::prelude::*;
use cuda_kernel::{Dialect, ErrorKind};
use cuda_nvrtc::{Arch, Options, Output, Program};
use test_support::Outcome;

use crate::support::{array, panic_of, quietly, zeros};

const FIRST_LINE: u32 = line!() + 8;

/// Thread 70 fails in the way that `case` chooses, on the line that many after `FIRST_LINE`.
#[kernel]
#[rustfmt::skip]
fn failing(t: Thread, case: u32, x: &[i32], grid: View<i32, 2>, out: &mut i32) {
    let (n, bad) = (t.index(), (t.index() == 70) as i32);
    *out = match case {
        0 => x[n + 100 * bad as usize],
        1 => 7 / (1 - bad),
        2 => i32::MIN % (1 - 2 * bad),
        3 => x[n..n + 31 * bad as usize].len() as i32,
        4 => grid[[n / 10, n % 10 + 10 * bad as usize]],
        5 => *x.get(n + 30 * bad as usize).unwrap(),
        6 => (0..n + 31 * bad as usize).map(|i| x[i]).sum(),
        7 => (0..40).fold(0, |bits, i| bits ^ x[(x[i] as usize).wrapping_mul([1, 10][bad as usize])]),
        8 => if bad == 1 { panic!("{:>5.1} and {n:#x}, {}", n as f32 / 4.0, bad < 0) } else { 0 },
        9 => { assert_eq!(bad, 0); 1 }
        10 => { assert!(bad < 1); 1 }
        11 => *x.get(n + 30 * bad as usize).expect("no {x}"),
        12 => i32::MAX + bad,
        13 => 1 << (32 * bad),
        _ => 1,
    };
}

fn a_panic_names_its_line_and_thread_and_leaves_the_device_usable(device: &ArrayDevice) -> Outcome {
    let messages = [
        "index 170 is outside length 100",
        "attempt to divide by zero",
        "attempt to calculate the remainder with overflow",
        "range 70..101 is outside length 100",
        "index 10 is outside length 10",
        "called `Option::unwrap()` on a `None` value",
        "index 100 is outside length 100",
        "index 100 is outside length 100",
        " 17.5 and 0x46, false",
        "assertion `left == right` failed\n  left: 1\n right: 0",
        "assertion failed: bad < 1",
        "no {x}",
        "attempt to add with overflow",
        "attempt to shift left with overflow",
    ];
    let panic = |device: &ArrayDevice, case| {
        let (x, mut out) = (array(device, &Vec::from_iter(0..100))?, zeros(device, 100)?);
        panic_of(
            device,
            failing::launch(
                device,
                Domain::cover(100),
                (case, &x, (&x, [10, 10]), &mut out),
            ),
        )
    };
    let mut wrong = Vec::new();
    for (case, message) in (0..).zip(messages) {
        let (found, native) = (
            panic(device, case)?,
            quietly(|| panic(&ArrayDevice::cpu(), case))?,
        );
        assert_eq!(
            native.is_some(),
            case < 12 || cfg!(debug_assertions),
            "case {case}"
        );
        let start = format!(
            "kernel `failing` panicked at {}:{}:",
            file!(),
            FIRST_LINE + case
        );
        let is_right = |found: &String| {
            found.starts_with(&start) && found.ends_with(&format!(" in thread (70, 0): {message}"))
        };
        if found.is_some() != native.is_some() || !found.iter().all(is_right) {
            wrong.push((case, found));
        }
        assert!(native.is_none_or(|native| native.contains(" in thread (70, 0): ")));
    }
    assert_eq!((wrong, panic(device, 99)?), (Vec::new(), None));
    Ok(())
}

/// Without the thread that panics, the others would never see the count reach 64.
#[kernel]
fn waiting(block: &mut Block<64>, x: &[u32], out: &mut u32) {
    let arrived = block.shared_atomics([0u32]);
    block.threads(|t| arrived[0].fetch_add(x[t.index()]));
    while arrived[0].load() < 64 {}
    *out = 1;
}

fn a_block_leaves_together_when_one_thread_panics(device: &ArrayDevice) -> Outcome {
    let (x, mut out) = (array(device, &[1u32; 191])?, zeros(device, 3)?);
    let found = panic_of(
        device,
        waiting::launch(device, Domain::blocks(3), (&x, &mut out)),
    )?
    .ok_or("no panic")?;
    assert!(
        found.ends_with("in thread (191, 0): index 191 is outside length 191"),
        "{found}"
    );
    assert_eq!(out.to_vec()?[2], 0);
    Ok(())
}

#[kernel]
fn greeting(block: &mut Block<2>, scale: f64) {
    println!("block {} of {}", block.index(), block.count());
    block.threads(|t| {
        if t.rank() == 1 {
            println!("{:.2} {:?}", scale * t.x() as f64, -(t.x() as i8))
        }
    });
}

fn printing_formats_as_rust_does(device: &ArrayDevice) -> Outcome {
    if test_support::in_child() {
        greeting::launch(device, Domain::blocks(2), (0.5,))?;
        return Ok(device.synchronize()?);
    }
    let output = test_support::rerun(&[("RUST_BACKTRACE", "0")])?;
    let mut lines: Vec<_> = output
        .lines()
        .filter(|line| line.starts_with("block") || line.contains(" -"))
        .collect();
    lines.sort_unstable();
    assert_eq!(
        lines,
        ["0.50 -1", "1.50 -3", "block 0 of 2", "block 1 of 2"]
    );
    Ok(())
}

#[device]
fn fibonacci(n: u32) -> u32 {
    if n < 2 {
        n
    } else {
        fibonacci(n - 1) + fibonacci(n - 2)
    }
}

#[kernel]
fn recursive(t: Thread, out: &mut u32) {
    *out = fibonacci(t.index() as u32);
}

#[kernel]
fn greedy<const X: usize, const N: usize>(block: &mut Block<X>, out: &mut f32) {
    *out = block.shared([1.0; N])[block.index()];
}

#[kernel]
fn reassigning(block: &mut Block<1>, out: &mut u32) {
    let mut kept = block.shared(0);
    for round in 0..2 {
        let fresh = block.shared(round);
        *out += *kept;
        kept = fresh;
    }
}

#[kernel]
fn dividing_a_local(block: &mut Block<2>, out: &mut usize) {
    let mut local = [0; 2];
    block.each(local.by_position(), |t, own| *own = t.rank());
    *out = local[1];
}

#[kernel]
fn repointing(_: Thread, x: &[u32], y: &[u32], out: &mut u32) {
    let mut inputs = (x,);
    let first = || inputs.0[0];
    for _ in 0..*out {
        *out += first();
        inputs.0 = y;
    }
    *out += inputs.0[0];
}

#[kernel]
fn spinning(t: Thread, x: &[u32], out: &mut u32) {
    while t.index() >= x.len() {}
    *out = x[t.index()];
}

/// The index has no check, so a compiler that took the loop to end would let it overrun.
fn nvrtc_keeps_a_loop_that_never_ends() -> Outcome {
    let options = Options::new()
        .arch(Arch::sm(75))
        .output(Output::Ptx)
        .cache(None);
    let compiled = Program::new(spinning::source(Dialect::Cuda)?).compile(&options)?;
    let ptx = compiled.ptx().ok_or("no PTX")?;
    let is_jumped_back_to = |label: &str| {
        ptx.split_once(&format!("{label}:"))
            .is_some_and(|(_, after)| after.contains(&format!("{label};")))
    };
    assert!(
        ptx.lines()
            .filter_map(|line| line.strip_suffix(':'))
            .any(is_jumped_back_to),
        "{ptx}"
    );
    Ok(())
}

fn what_only_the_lowering_sees_is_refused_with_its_cause() -> Outcome {
    for (outcome, cause) in [
        (recursive::source(Dialect::Cuda), "`fibonacci` is recursive"),
        (
            greedy::source::<1, 12289>(Dialect::Cuda),
            "needs 49156 bytes of shared memory",
        ),
        (
            greedy::source::<1025, 1>(Dialect::Cuda),
            "blocks of 1025 x 1 threads",
        ),
        (
            reassigning::source(Dialect::Cuda),
            "a `Shared` cannot be assigned",
        ),
        (
            dividing_a_local::source(Dialect::Cuda),
            "put this array in `block.shared`",
        ),
        (repointing::source(Dialect::Cuda), "make the closure `move`"),
    ] {
        let error = outcome.expect_err(cause);
        assert!(
            error.kind() == ErrorKind::Unsupported && error.to_string().contains(cause),
            "{error}"
        );
    }
    Ok(())
}

on_devices!(
    a_panic_names_its_line_and_thread_and_leaves_the_device_usable,
    a_block_leaves_together_when_one_thread_panics,
    printing_formats_as_rust_does,
);
nvrtc_compiles!(failing::source, waiting::source, greeting::source);
test_support::register!(needs: []; what_only_the_lowering_sees_is_refused_with_its_cause);
test_support::register!(needs: [Nvrtc]; nvrtc_keeps_a_loop_that_never_ends);
