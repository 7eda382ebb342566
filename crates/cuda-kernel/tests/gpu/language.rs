//! The language: control flow, patterns, references, closures, iterators, traits and types.

use std::ops::{Add, AddAssign, Mul, Neg};

use cuda_array::ArrayDevice;
use cuda_kernel::prelude::*;
use test_support::{Outcome, Random};

use crate::support::{agree, array, zeros};

#[derive(Clone, Copy, DeviceType, PartialEq)]
enum Turn {
    Left = -3,
    Ahead,
    Right = 9,
}

#[derive(Clone, Copy, DeviceType)]
enum Figure {
    Dot,
    Line(i64, Turn),
    Box { sides: [i64; 2], inner: Option<u8> },
}

#[derive(Clone, Copy, DeviceType)]
struct Pair<T>(T, T);

#[device]
impl<T: Numeric> Add for Pair<T> {
    type Output = Self;
    fn add(self, other: Self) -> Self::Output {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

#[device]
impl AddAssign<i64> for Pair<i64> {
    fn add_assign(&mut self, step: i64) {
        *self = Pair(self.1, self.0 + step);
    }
}

#[device]
impl Mul<Pair<i64>> for i64 {
    type Output = i64;
    fn mul(self, pair: Pair<i64>) -> i64 {
        self * pair.0 - pair.1
    }
}

#[device]
impl Neg for Pair<i64> {
    type Output = Self;
    fn neg(self) -> Self {
        Pair(self.1, self.0)
    }
}

#[device]
impl PartialEq for Pair<i64> {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 2 == other.1 % 2
    }
}

#[device]
trait Measure {
    const UNIT: i64;
    fn size(&self) -> i64;
    fn double(&self) -> i64 {
        2 * self.size() + Self::UNIT
    }
}

#[device]
impl Measure for Figure {
    const UNIT: i64 = 1;
    fn size(&self) -> i64 {
        match self {
            Self::Dot => 0,
            Figure::Line(len, Turn::Left | Turn::Right) if *len > 3 => -len,
            &Self::Line(len, turn) => len + turn as i64,
            Self::Box {
                sides: [w, h],
                inner: Some(k @ 1..=5),
            } => w * h - *k as i64,
            Self::Box { sides, .. } => sides.iter().sum(),
        }
    }
}

/// It holds a reference, so it is made on the device only.
#[derive(Clone, Copy, DeviceType)]
struct Ring<'a> {
    items: &'a [i64],
    start: usize,
}

#[device]
impl Measure for Ring<'_> {
    const UNIT: i64 = 5;
    fn size(&self) -> i64 {
        self.items[self.start % self.items.len()]
    }
    fn double(&self) -> i64 {
        Self {
            start: self.start + 1,
            ..*self
        }
        .size()
    }
}

const TABLE: [(i64, Turn); 6] = [
    (4, Turn::Left),
    (8, Turn::Ahead),
    (15, Turn::Right),
    (16, Turn::Left),
    (23, Turn::Ahead),
    (42, Turn::Right),
];
const LIMIT: i64 = 6;

#[device]
fn types(x: &[i64], n: i64, given: Figure) -> i64 {
    let (len, turn) = TABLE[n as usize % TABLE.len()];
    let mut figures = [Figure::Dot; 5];
    figures[n as usize % 5] = Figure::Line(len - n, turn);
    figures[1] = Figure::Box {
        inner: (n > 2).then_some(n as u8),
        sides: [x[0], x[1]],
    };
    figures[4] = given;
    if let Figure::Box { sides, .. } = &mut figures[n as usize % 3] {
        sides[n as usize % 2] += 100;
    }
    let mut pair = Pair(n, x[2]) + -Pair(1, 2);
    pair += n;
    let ring = Ring {
        items: &x[1..],
        start: n as usize,
    };
    let sizes: i64 = figures.iter().map(|figure| figure.double()).sum();
    let equal = [
        turn == Turn::Left,
        pair != Pair(1, 1),
        x.get(9).copied() == Some(x[9]),
        (n, [n, 2]) == (3, [3, 2]),
    ];
    sizes
        + 3 * pair
        + ring.size() * ring.double()
        + equal.iter().fold(0, |bits, &bit| 2 * bits + bit as i64)
}

#[device]
fn first_even_after(x: &[i64], start: usize) -> Option<(usize, &i64)> {
    let position = start + x.get(start..)?.iter().position(|item| item % 2 == 0)?;
    Some((position, x.get(position)?))
}

#[device]
fn control(x: &[i64], n: i64) -> i64 {
    let (mut total, mut k) = (0, n);
    'rows: for i in (0..=n).rev() {
        for j in 0..i {
            match (i - j, j) {
                (LIMIT, _) => continue 'rows,
                (_, 9..) => break 'rows,
                (gap, _) if gap % 3 == 0 => continue,
                (gap @ ..3, _) => total += gap,
                _ => total -= 1,
            }
        }
    }
    while let Some((position, &item)) = first_even_after(x, k as usize)
        && item != 4
    {
        (total, k) = (total + item, position as i64 + 2);
    }
    let late;
    let steps = loop {
        k = if k % 2 == 0 { k / 2 } else { 3 * k + 1 };
        if k < 2 || total > 500 {
            late = k;
            break total;
        }
        total += 1;
    };
    let [first, .., last] = x else { return -1 };
    let side = 'side: {
        if first > last && {
            total += 1;
            n > 4
        } || {
            total += 2;
            n == 2
        } {
            break 'side 1;
        }
        matches!(n, 1 | 5..=7) as i64
    };
    steps * 1000 + total * 7 + late + side
}

#[device]
fn peek(item: &i64) -> i64 {
    *item
}

#[device]
fn references(x: &[i64], n: i64) -> i64 {
    let (mut a, mut b, mut local) = (1, 2, [n; 6]);
    let (mut this, mut other) = (&mut a, &mut b);
    for step in 0..n {
        *this += *other * step % 17;
        (this, other) = (other, this);
    }
    // A variable that is read before the loop shows all that it can hold.
    let (mut best, mut window): (Option<&i64>, &[i64]) = (None, x);
    for round in 0..3 {
        for item in window {
            if best.is_none_or(|best| (item ^ n) > (best ^ n)) {
                best = Some(item);
            }
        }
        window = if round == n % 2 { &local } else { &window[1..] };
    }
    let chosen = *best.unwrap_or(&LIMIT) + *x.get(n as usize * 2).unwrap_or(&-5);
    let (low, high) = local.split_at_mut(n as usize % 6);
    low.fill(chosen);
    high[0] += 1;
    let before = local;
    local.swap(0, 5);
    let mut grid = [[0; 3]; 5];
    for (y, row) in grid.iter_mut().enumerate() {
        *row = [before[y], local[y], y as i64];
    }
    #[expect(clippy::needless_borrow, reason = "the coercion is the point")]
    let copied = peek(&&a);
    a = 0;
    a + b + copied + grid[n as usize % 5].iter().product::<i64>() + grid.last().unwrap()[0]
}

#[device]
fn twice<T>(mut change: impl FnMut(T) -> T, value: T) -> T {
    let once = change(value);
    change(once)
}

/// Its `n` is not its caller's.
macro_rules! hygienic {
    ($name:ident($argument:ident) = $result:expr) => {
        #[device]
        fn $name($argument: i64) -> i64 {
            let n = 1000;
            n + $result * 2
        }
    };
}
hygienic!(plus_one_doubled(n) = n + 1);

#[device]
fn closures(x: &[i64], n: i64) -> i64 {
    let (mut calls, mut offset, mut items) = (0, n, x);
    let mut counter = move || {
        offset += 1;
        offset
    };
    let mut copy = counter;
    let shifted = twice(
        |value| {
            calls += 1;
            value * 2 + counter()
        },
        n,
    );
    let at = |k: usize| items[k];
    items = &x[3..];
    let clamp = |value: i64| {
        if value > 9 {
            return 9;
        }
        value
    };
    let (mut i, mut order) = (0, [0; 3]);
    order[i] = {
        i += 1;
        5
    };
    shifted
        + calls
        + offset
        + copy() * counter()
        + at(1) * items[1]
        + clamp(n)
        + order[1]
        + plus_one_doubled(n)
}

#[device]
fn iterators(x: &[i64], n: i64) -> i64 {
    let (k, mix) = (n as usize, |hash: i64, item: i64| {
        (hash * 31 + item) % 1_000_003
    });
    let mut hash = (-n as i32..7)
        .step_by(k % 3 + 1)
        .rev()
        .map(|item| item as i64)
        .fold(0, mix);
    hash = x
        .iter()
        .copied()
        .zip(&x[k % 4..])
        .skip(k)
        .take(5)
        .rev()
        .map(|(a, b)| a * b)
        .fold(hash, mix);
    hash = x
        .chunks(k + 1)
        .enumerate()
        .map(|(i, chunk)| i as i64 * chunk[chunk.len() - 1])
        .fold(hash, mix);
    hash = (250..=255u8)
        .step_by(k + 1)
        .map(|byte| byte as i64)
        .fold(hash, mix);
    hash = (i64::MAX - n..=i64::MAX).fold(hash, |hash, item| mix(hash, item % 10));
    hash = (u32::MAX - 20..u32::MAX)
        .step_by(k + 7)
        .fold(hash, |hash, item| mix(hash, item as i64));
    hash = (-128..=n as i8)
        .rev()
        .step_by(50)
        .fold(hash, |hash, item| mix(hash, item as i64));
    [n, 2, 3, 4, 5]
        .into_iter()
        .rev()
        .enumerate()
        .for_each(|(i, item)| hash = mix(hash, i as i64 * item));
    hash = x
        .iter()
        .rev()
        .filter(|item| **item > n)
        .copied()
        .enumerate()
        .map(|(i, item)| i as i64 * item)
        .fold(hash, mix);
    hash = x
        .windows(k + 1)
        .zip(x.chunks_exact(k % 4 + 1).rev())
        .map(|(a, b)| a[k] * b[0])
        .fold(hash, mix);
    let mut row = [1, 2, 3, 4, 5, 6, n];
    row.chunks_exact_mut(k % 3 + 2)
        .for_each(|chunk| chunk.reverse());
    hash = row.into_iter().fold(hash, mix) + (0..n).filter(|item| item % 3 == 0).count() as i64;
    hash += (k.next_power_of_two() as i64) << (n + 1).ilog2();
    let least = x.iter().skip(k).min().map_or(99, |least| *least);
    hash = mix(
        hash,
        least * x.iter().map(|item| item ^ n).max().expect("some {items}"),
    );
    let found = x.iter().find(|item| **item > n).map_or(-1, |item| *item);
    hash + found
        + x.contains(&n) as i64
        + 4 * (2..7).contains(&n) as i64
        + 8 * (0.5..=3.0).contains(&(n as f32)) as i64
        + 2 * (0..n).all(|item| item < 5) as i64
}

#[device]
fn orders(x: &[i64], n: i64) -> i64 {
    let mix = |hash: i64, item: i64| (hash * 31 + item) % 1_000_003;
    let floats = [
        0.0,
        -0.0,
        -f32::NAN,
        n as f32 - 9.0,
        f32::INFINITY,
        1.5,
        -2.0,
    ];
    let mut ranks: [usize; 7] = std::array::from_fn(|k| (k + n as usize) % 7);
    ranks.sort_by(|&a, &b| floats[a].total_cmp(&floats[b]).then(b.cmp(&a)));
    let mut hash = ranks.into_iter().map(|rank| rank as i64).fold(0, mix);
    let mut some: [i64; 3] = core::array::from_fn(|k| x[k] ^ n);
    some.sort();
    let [mut low, _, mut high] = some;
    std::mem::swap(&mut low, &mut high);
    hash = mix(
        hash,
        std::mem::replace(&mut low, i64::default()) * std::cmp::max(high, low),
    );
    let odd = || {
        x.iter()
            .enumerate()
            .filter_map(|(k, item)| (item & 1 == n & 1).then_some(k))
    };
    let least = odd().min_by_key(|&k| x[k] / 8).unwrap_or_default();
    let greatest = odd()
        .max_by_key(|&k| x[k] / 8)
        .or_else(|| (0..x.len()).max());
    hash = mix(hash, (least + 100 * greatest.unwrap()) as i64);
    let largest = floats[..4]
        .iter()
        .cloned()
        .fold(float2::default().y - 1.0, f32::max);
    let sign = floats[n as usize % 7].partial_cmp(&0.0);
    mix(hash, largest as i64) + sign.map_or(5, |order| order.reverse() as i64)
}

#[kernel]
fn everything(t: Thread, x: &[i64], given: Figure, row: &mut [i64]) {
    let n = t.index() as i64;
    row.copy_from_slice(&[
        types(x, n, given),
        control(x, n),
        references(x, n),
        closures(x, n),
        iterators(x, n),
        orders(x, n),
    ]);
}

fn the_language_means_what_it_does_in_rust(device: &ArrayDevice) -> Outcome {
    let x = Random::new(1).vec(13, |random| random.index(0..24) as i64 - 6);
    for given in [
        Figure::Dot,
        Figure::Line(7, Turn::Right),
        Figure::Box {
            sides: [3, 4],
            inner: Some(2),
        },
    ] {
        agree(device, |device| {
            let mut rows = zeros(device, 6 * 20)?;
            everything::launch(
                device,
                Domain::cover(20),
                (&array(device, &x)?, given, &mut rows),
            )?;
            Ok(rows.to_vec()?)
        })?;
    }
    Ok(())
}

on_devices!(the_language_means_what_it_does_in_rust);
nvrtc_compiles!(everything::source);
