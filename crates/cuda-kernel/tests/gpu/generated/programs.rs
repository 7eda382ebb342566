// Written by writer.rs, with seed 1.
const THREAD_PROGRAMS: usize = 24;
#[device]
fn thread0(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    sum = mix(sum, x[(a / 6)]);
    if (5usize - b) == m.min(x.len()) {
        sum = mix(sum, x[(5usize - b)]);
    } else {
        if let Some(part) = x.get(7usize..=a) { sum = mix(sum, part[0]); }
    }
    sum = mix(sum, out[(0usize + 5)]);
    mix(sum, local[m % 9])
}
#[device]
fn thread1(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    if let Some(part) = local.get(((b as i16 as i32 - 3).abs() as usize).wrapping_add(a)..=a) { sum = mix(sum, part[2]); }
    m = b.wrapping_add(m);
    m = 2usize;
    mix(sum, local[m % 9])
}
#[device]
fn thread2(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    let v8 = ((b.wrapping_add(a) as i16 as i32 - 7).abs() as usize);
    if let Some(part) = out.get(x.len()..=a) { sum = mix(sum, part[0]); }
    m = ((a / 6) + 1);
    mix(sum, local[m % 9])
}
#[device]
fn thread3(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    sum = mix(sum, x[a]);
    if let Some(part) = x.get((0usize / 5).wrapping_sub(m)..=x.len()) { sum = mix(sum, part[2]); }
    if (a - m).wrapping_mul(a) >= b {
        local[(a - m).wrapping_mul(a).wrapping_add(1)] = sum;
    } else {
        for v14 in (0..b.wrapping_mul(a) % 9).skip(1) {
            sum = mix(sum, x[v14.wrapping_mul(m).wrapping_add(a)]);
            sum = mix(sum, x[b]);
        }
    }
    mix(sum, local[m % 9])
}
#[device]
fn thread4(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    for v16 in (0..1usize.wrapping_add(b).wrapping_mul(4usize) % 9) {
        sum = mix(sum, x[v16.wrapping_mul(a).wrapping_add(a)]);
        let v17 = 7usize;
    }
    let v18 = m;
    sum = mix(sum, x[v18]);
    mix(sum, local[m % 9])
}
#[device]
fn thread5(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    for v20 in (0..x.len() % 9) {
        sum = mix(sum, x[v20.wrapping_mul(m).wrapping_add(a)]);
    }
    if let Some(part) = x.get((m as i8 as usize).wrapping_sub(b)..=a) { sum = mix(sum, part[2]); }
    if local.len() > b && b < b.wrapping_sub(b) { return sum; }
    mix(sum, local[m % 9])
}
#[device]
fn thread6(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    sum = mix(sum, x[(a as u8 as usize)]);
    m = (((b as i16 as i32 - 5).abs() as usize) + 6);
    for v25 in (b..x.len()).rev() {
        sum = mix(sum, x[v25]);
        if ((a % (b | 1)) / 5) > a {
            out[((a % (b | 1)) / 5).wrapping_add(1)] = sum;
        } else {
            let v27 = a;
        }
    }
    mix(sum, local[m % 9])
}
#[device]
fn thread7(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    let v28 = (a + 5);
    sum = mix(sum, local[(0usize - 3usize).wrapping_mul(v28)]);
    m = a;
    mix(sum, local[m % 9])
}
#[device]
fn thread8(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    if b.max(a) > a.min(out.len()) {
        out[b.max(a)] = sum;
    } else {
        if 8usize <= out.len() && b < b.wrapping_mul(6usize) {
            sum = mix(sum, out[8usize]);
        } else {
            if let Some(part) = local.get((4usize + 3).max(6usize)..=a) { sum = mix(sum, part[2]); }
        }
    }
    for v34 in (0..=(if b < 8usize { 8usize } else { 5 }).wrapping_add(b).min(x.len())) {
        sum = mix(sum, x[v34.wrapping_mul(m).wrapping_add(a)]);
    }
    if let Some(part) = x.get((x[(a >> 8)] as usize)..=b) { sum = mix(sum, part[2]); }
    mix(sum, local[m % 9])
}
#[device]
fn thread9(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    for v36 in (b..out.len()) {
        out[x[v36] as usize] = sum;
    }
    for v37 in (0..(a / 4) % 9).rev() {
        sum = mix(sum, x[v37.wrapping_mul(m).wrapping_add(b)]);
    }
    if local.len() < a && b < (x[a] as usize) { return sum; }
    mix(sum, local[m % 9])
}
#[device]
fn thread10(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    if m > b.min(x.len()) {
        sum = mix(sum, x[m.wrapping_sub(1)]);
    } else {
        m = a;
    }
    m = a;
    sum = mix(sum, local[a.wrapping_sub(a)]);
    mix(sum, local[m % 9])
}
#[device]
fn thread11(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    m = 5usize;
    if m.wrapping_mul(a) < b.min(x.len()) {
        sum = mix(sum, x[m.wrapping_mul(a)]);
    } else {
        if b != local.len() {
            sum = mix(sum, local[b]);
        } else {
            local[(a as i8 as usize)] = sum;
        }
    }
    sum = mix(sum, local[0usize]);
    mix(sum, local[m % 9])
}
#[device]
fn thread12(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    sum = mix(sum, x[(if 8usize.wrapping_add(x.len()) < a { a } else { 5 })]);
    for v49 in (a..local.len()).skip(1) {
        local[v49] = sum;
        if ((v49 + 6) >> 8) == x.len() {
            sum = mix(sum, x[((v49 + 6) >> 8).wrapping_sub(1)]);
        } else {
            if let Some(part) = x.get(8usize.wrapping_add(m)..=x.len()) { sum = mix(sum, part[1]); }
        }
    }
    for v52 in (a..a.saturating_add(3)) {
        sum = mix(sum, x[b + v52]);
    }
    mix(sum, local[m % 9])
}
#[device]
fn thread13(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    if x.len() == m && a < m.wrapping_sub(m) { return sum; }
    out[m] = sum;
    if out.len() > b { return sum; }
    mix(sum, local[m % 9])
}
#[device]
fn thread14(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    if (b / 4) != x.len().min(x.len()) {
        sum = mix(sum, x[(b / 4).wrapping_add(1)]);
    } else {
        m = (x.len() - a);
    }
    let v58 = a;
    m = (if 5usize < m { m } else { 8 });
    mix(sum, local[m % 9])
}
#[device]
fn thread15(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    local[(x[m] as usize).saturating_sub(a)] = sum;
    let mut next = x.len(); while next < out.len() { let v61 = next; next += 1; sum ^= (v61 - x.len()) as u32;
        out[v61] = sum;
    }
    for v62 in (0..(x[a] as usize).wrapping_mul(b) % 9) {
        sum = mix(sum, x[v62]);
        if v62 != x.len() {
            sum = mix(sum, x[v62]);
        } else {
            let v64 = v62;
        }
    }
    mix(sum, local[m % 9])
}
#[device]
fn thread16(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    m = b;
    let v66 = a;
    out[a] = sum;
    mix(sum, local[m % 9])
}
#[device]
fn thread17(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    if let Some(part) = x.get(7usize.saturating_sub(2usize).wrapping_mul(b)..=b) { sum = mix(sum, part[2]); }
    if (b / 5).wrapping_sub(a) < a {
        sum = mix(sum, x[(b / 5).wrapping_sub(a)]);
    } else {
        m = (if 4usize < 3usize { 3usize } else { 3 }).wrapping_add(b);
    }
    sum = mix(sum, x[a]);
    mix(sum, local[m % 9])
}
#[device]
fn thread18(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    let mut next = x.len(); for _ in 0..(x[(2usize % (m | 1))] as usize) % 16 { next = next.wrapping_sub(1); let v72 = next;
        sum = mix(sum, x[v72]);
    }
    if let Some(part) = x.get(((a & 3) as u8 as usize)..=b) { sum = mix(sum, part[2]); }
    if (2usize + 2) < m.min(local.len()) {
        local[(2usize + 2).wrapping_add(1)] = sum;
    } else {
        if (x[a] as usize) >= a && m < (b & 2) {
            sum = mix(sum, x[(x[a] as usize).wrapping_add(1)]);
        } else {
            if let Some(part) = local.get(a..=b) { sum = mix(sum, part[0]); }
        }
    }
    mix(sum, local[m % 9])
}
#[device]
fn thread19(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    if let Some(part) = local.get(a.wrapping_add(m).wrapping_add(b)..=x.len()) { sum = mix(sum, part[2]); }
    if 0usize > x.len() && m < (x[b] as usize) {
        sum = mix(sum, x[0usize.wrapping_sub(1)]);
    } else {
        if (b.wrapping_add(5usize) % 5) > a && a < (a % 1) {
            sum = mix(sum, local[(b.wrapping_add(5usize) % 5)]);
        } else {
            sum = mix(sum, x[(if b < b { b } else { 1 }).wrapping_add(a)]);
        }
    }
    if local.len() < b { return sum; }
    mix(sum, local[m % 9])
}
#[device]
fn thread20(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    sum = mix(sum, local[a.wrapping_add(b).wrapping_add(m)]);
    for v83 in (0..(x[(a % (a | 1))] as usize) % 9) {
        sum = mix(sum, out[x[v83] as usize]);
    }
    sum = mix(sum, out[(0usize.wrapping_add(m) as u8 as usize)]);
    mix(sum, local[m % 9])
}
#[device]
fn thread21(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    if let Some(part) = local.get((2usize % (a | 1))..=a) { sum = mix(sum, part[1]); }
    for v86 in (0..=8usize.min(x.len())) {
        sum = mix(sum, x[v86]);
    }
    m = a;
    mix(sum, local[m % 9])
}
#[device]
fn thread22(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    if x.len() <= a { return sum; }
    sum = mix(sum, x[3usize]);
    if let Some(part) = x.get(a..=b) { sum = mix(sum, part[0]); }
    mix(sum, local[m % 9])
}
#[device]
fn thread23(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {
    let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);
    out[(m + 1)] = sum;
    if 5usize < x.len() {
        sum = mix(sum, x[5usize.wrapping_sub(1)]);
    } else {
        local[x.len().wrapping_add(a)] = sum;
    }
    let v94 = (6usize + 3);
    mix(sum, local[m % 9])
}
#[kernel]
fn block0(block: &mut Block<64>, seed: u32, x: &[u32], out: &mut [u32]) {
    let (mut p, mut q, counts) = (block.shared([1u32; 64]), block.shared([2u32; 64]), block.shared_atomics([0u32; 2]));
    let (mut all, mut own) = (mix(seed, block.index() as u32), block.threads(|t| mix(seed, t.index() as u32)));
    block.each(&mut own, |t, own| *own = mix(*own, q[(t.rank() * 9 + 55) % 64]));
    if all % 2 == 0 {
        block.each(&mut own, |t, own| *own ^= counts[0].load());
        for _ in 0..all % 4 {
            q[all as usize % 64] = mix(q[12], all);
            block.each(&mut own, |t, own| *own = mix(*own, q[(t.rank() * 9 + 60) % 64]));
            block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 9 + 34) % 64]));
        }
    } else {
    }
    block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 33 + 50) % 64]));
    if all % 2 == 0 {
        block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 13 + 43) % 64]));
        all = mix(all, counts[1].load());
    } else {
    }
    own = block.shuffle_xor(&own, 60);
    all = mix(all, p[19]);
    block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 15 + 55) % 64]));
    block.each(out.by_position(), |t, slot| *slot ^= mix(mix(p[63 - t.rank()], q[t.rank() ^ 33]), own[t] ^ all));
}
#[kernel]
fn block1(block: &mut Block<64>, seed: u32, x: &[u32], out: &mut [u32]) {
    let (mut p, mut q, counts) = (block.shared([1u32; 64]), block.shared([2u32; 64]), block.shared_atomics([0u32; 2]));
    let (mut all, mut own) = (mix(seed, block.index() as u32), block.threads(|t| mix(seed, t.index() as u32)));
    block.each(p.by_warp(), |t, slot| *slot ^= x[out[(t.rank() * 31 + 6) % 64] as usize % 64]);
    q[all as usize % 64] = mix(q[31], all);
    for _ in 0..all % 4 {
        block.each(q.by_warp(), |t, slot| *slot ^= x[out[(t.rank() * 29 + 53) % 64] as usize % 64]);
        block.each(p.by_warp(), |t, slot| *slot ^= x[q[(t.rank() * 23 + 63) % 64] as usize % 64]);
        block.each(&mut own, |t, own| *own = mix(*own, p[(t.rank() * 9 + 36) % 64]));
    }
    all = mix(all, out[40]);
    for _ in 0..all % 4 {
        block.each(&mut own, |t, own| *own = mix(*own, q[(t.rank() * 27 + 2) % 64]));
        own = block.shuffle_xor(&own, 6);
        q[all as usize % 64] = mix(q[47], all);
    }
    block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 37 + 21) % 64]));
    block.threads(|t| counts[t.rank() % 2].fetch_add(q[(t.rank() * 35 + 41) % 64]));
    block.each(out.by_position(), |t, slot| *slot ^= mix(mix(p[63 - t.rank()], q[t.rank() ^ 33]), own[t] ^ all));
}
#[kernel]
fn block2(block: &mut Block<64>, seed: u32, x: &[u32], out: &mut [u32]) {
    let (mut p, mut q, counts) = (block.shared([1u32; 64]), block.shared([2u32; 64]), block.shared_atomics([0u32; 2]));
    let (mut all, mut own) = (mix(seed, block.index() as u32), block.threads(|t| mix(seed, t.index() as u32)));
    block.each(q.by_warp(), |t, slot| *slot ^= x[out[(t.rank() * 13 + 26) % 64] as usize % 64]);
    block.each(&mut own, |t, own| *own = mix(*own, q[(t.rank() * 39 + 57) % 64]));
    for _ in 0..all % 4 {
        block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 29 + 27) % 64]));
        if all % 3 == 0 { continue; }
        block.threads(|t| counts[t.rank() % 2].fetch_add(out[(t.rank() * 19 + 27) % 64]));
    }
    if all % 2 == 0 {
        block.each(q.by_warp(), |t, slot| *slot ^= x[p[(t.rank() * 39 + 44) % 64] as usize % 64]);
        block.threads(|t| counts[t.rank() % 2].fetch_add(out[(t.rank() * 7 + 59) % 64]));
    } else {
        block.threads(|t| counts[t.rank() % 2].fetch_add(out[(t.rank() * 11 + 14) % 64]));
    }
    block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), out[(t.rank() * 9 + 58) % 64]));
    block.each(out.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 17 + 51) % 64]));
    block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), out[(t.rank() * 37 + 46) % 64]));
    block.each(out.by_position(), |t, slot| *slot ^= mix(mix(p[63 - t.rank()], q[t.rank() ^ 33]), own[t] ^ all));
}
#[kernel]
fn block3(block: &mut Block<64>, seed: u32, x: &[u32], out: &mut [u32]) {
    let (mut p, mut q, counts) = (block.shared([1u32; 64]), block.shared([2u32; 64]), block.shared_atomics([0u32; 2]));
    let (mut all, mut own) = (mix(seed, block.index() as u32), block.threads(|t| mix(seed, t.index() as u32)));
    q[all as usize % 64] = mix(q[4], all);
    for _ in 0..all % 4 {
        own = block.shuffle_xor(&own, 49);
        all = mix(all, counts[0].load());
        block.each(out.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 37 + 60) % 64]));
    }
    all = mix(all, counts[0].load());
    all = mix(all, counts[1].load());
    for _ in 0..all % 4 {
        block.each(out.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 33 + 27) % 64]));
        block.each(out.by_warp(), |t, slot| *slot ^= x[p[(t.rank() * 31 + 36) % 64] as usize % 64]);
        for _ in 0..all % 4 {
            block.each(&mut own, |t, own| *own = mix(*own, p[(t.rank() * 39 + 19) % 64]));
            if all % 3 == 0 { continue; }
            all = mix(all, counts[0].load());
        }
    }
    block.threads(|t| counts[t.rank() % 2].fetch_add(q[(t.rank() * 15 + 4) % 64]));
    block.each(&mut own, |t, own| *own = mix(*own, p[(t.rank() * 39 + 22) % 64]));
    block.each(out.by_position(), |t, slot| *slot ^= mix(mix(p[63 - t.rank()], q[t.rank() ^ 33]), own[t] ^ all));
}
#[kernel]
fn block4(block: &mut Block<64>, seed: u32, x: &[u32], out: &mut [u32]) {
    let (mut p, mut q, counts) = (block.shared([1u32; 64]), block.shared([2u32; 64]), block.shared_atomics([0u32; 2]));
    let (mut all, mut own) = (mix(seed, block.index() as u32), block.threads(|t| mix(seed, t.index() as u32)));
    block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), out[(t.rank() * 17 + 13) % 64]));
    if all % 2 == 0 {
        block.each(out.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 5 + 18) % 64]));
        if all % 2 == 0 {
            block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 29 + 31) % 64]));
            out[all as usize % 64] = mix(out[28], all);
        } else {
        }
    } else {
    }
    block.threads(|t| counts[t.rank() % 2].fetch_add(out[(t.rank() * 23 + 15) % 64]));
    block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 37 + 24) % 64]));
    all = mix(all, counts[0].load());
    block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 3 + 8) % 64]));
    for _ in 0..all % 4 {
        block.threads(|t| counts[t.rank() % 2].fetch_add(out[(t.rank() * 33 + 55) % 64]));
        block.each(p.by_warp(), |t, slot| *slot ^= x[q[(t.rank() * 5 + 14) % 64] as usize % 64]);
        own = block.shuffle_xor(&own, 25);
    }
    block.each(out.by_position(), |t, slot| *slot ^= mix(mix(p[63 - t.rank()], q[t.rank() ^ 33]), own[t] ^ all));
}
#[kernel]
fn block5(block: &mut Block<64>, seed: u32, x: &[u32], out: &mut [u32]) {
    let (mut p, mut q, counts) = (block.shared([1u32; 64]), block.shared([2u32; 64]), block.shared_atomics([0u32; 2]));
    let (mut all, mut own) = (mix(seed, block.index() as u32), block.threads(|t| mix(seed, t.index() as u32)));
    for _ in 0..all % 4 {
        block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 1 + 31) % 64]));
        for _ in 0..all % 4 {
            all = mix(all, q[2]);
            block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), out[(t.rank() * 25 + 37) % 64]));
            block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 21 + 27) % 64]));
        }
        all = mix(all, counts[0].load());
    }
    own = block.shuffle_xor(&own, 63);
    all = mix(all, counts[1].load());
    all = mix(all, counts[0].load());
    block.each(&mut own, |t, own| *own = mix(*own, p[(t.rank() * 25 + 15) % 64]));
    block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 35 + 28) % 64]));
    for _ in 0..all % 4 {
        block.threads(|t| counts[t.rank() % 2].fetch_add(out[(t.rank() * 5 + 43) % 64]));
        for _ in 0..all % 4 {
            block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), out[(t.rank() * 15 + 42) % 64]));
            if all % 3 == 0 { break; }
            own = block.shuffle_xor(&own, 54);
        }
        for _ in 0..all % 4 {
            block.each(out.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 7 + 13) % 64]));
            all = mix(all, p[32]);
            own = block.shuffle_xor(&own, 20);
        }
    }
    block.each(out.by_position(), |t, slot| *slot ^= mix(mix(p[63 - t.rank()], q[t.rank() ^ 33]), own[t] ^ all));
}
#[kernel]
fn block6(block: &mut Block<64>, seed: u32, x: &[u32], out: &mut [u32]) {
    let (mut p, mut q, counts) = (block.shared([1u32; 64]), block.shared([2u32; 64]), block.shared_atomics([0u32; 2]));
    let (mut all, mut own) = (mix(seed, block.index() as u32), block.threads(|t| mix(seed, t.index() as u32)));
    block.each(out.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 19 + 8) % 64]));
    all = mix(all, counts[1].load());
    if all % 2 == 0 {
        if all % 2 == 0 {
            p[all as usize % 64] = mix(p[7], all);
            own = block.shuffle_xor(&own, 6);
        } else {
        }
        block.each(&mut own, |t, own| *own ^= counts[1].load());
    } else {
        all = mix(all, counts[0].load());
    }
    block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 17 + 12) % 64]));
    for _ in 0..all % 4 {
        if all % 3 == 0 { break; }
        all = mix(all, counts[1].load());
        p[all as usize % 64] = mix(p[52], all);
    }
    for _ in 0..all % 4 {
        if all % 3 == 0 { break; }
        all = mix(all, counts[1].load());
        if all % 3 == 0 { continue; }
    }
    block.each(out.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 39 + 2) % 64]));
    block.each(out.by_position(), |t, slot| *slot ^= mix(mix(p[63 - t.rank()], q[t.rank() ^ 33]), own[t] ^ all));
}
#[kernel]
fn block7(block: &mut Block<64>, seed: u32, x: &[u32], out: &mut [u32]) {
    let (mut p, mut q, counts) = (block.shared([1u32; 64]), block.shared([2u32; 64]), block.shared_atomics([0u32; 2]));
    let (mut all, mut own) = (mix(seed, block.index() as u32), block.threads(|t| mix(seed, t.index() as u32)));
    if all % 2 == 0 {
        if all % 2 == 0 {
            block.threads(|t| counts[t.rank() % 2].fetch_add(q[(t.rank() * 7 + 12) % 64]));
            block.each(&mut own, |t, own| *own = mix(*own, p[(t.rank() * 31 + 4) % 64]));
        } else {
            block.each(&mut own, |t, own| *own = mix(*own, out[(t.rank() * 1 + 62) % 64]));
        }
        block.each(p.by_warp(), |t, slot| *slot ^= x[out[(t.rank() * 33 + 17) % 64] as usize % 64]);
    } else {
        own = block.shuffle_xor(&own, 0);
    }
    for _ in 0..all % 4 {
        if all % 3 == 0 { break; }
        for _ in 0..all % 4 {
            all = mix(all, p[50]);
            all = mix(all, out[60]);
            block.each(p.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), q[(t.rank() * 17 + 18) % 64]));
        }
        block.each(q.by_warp(), |t, slot| *slot ^= x[p[(t.rank() * 3 + 24) % 64] as usize % 64]);
    }
    block.each(q.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), out[(t.rank() * 25 + 32) % 64]));
    block.each(out.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), p[(t.rank() * 15 + 6) % 64]));
    block.each(p.by_warp(), |t, slot| *slot ^= x[out[(t.rank() * 27 + 55) % 64] as usize % 64]);
    all = mix(all, counts[1].load());
    own = block.shuffle_xor(&own, 22);
    block.each(out.by_position(), |t, slot| *slot ^= mix(mix(p[63 - t.rank()], q[t.rank() ^ 33]), own[t] ^ all));
}
#[kernel]
fn by_thread(_: Thread, which: usize, x: &[u32], a: usize, b: usize, out: &mut [u32]) {
    out[0] = match which { 0 => thread0(x, a, b, out), 1 => thread1(x, a, b, out), 2 => thread2(x, a, b, out), 3 => thread3(x, a, b, out), 4 => thread4(x, a, b, out), 5 => thread5(x, a, b, out), 6 => thread6(x, a, b, out), 7 => thread7(x, a, b, out), 8 => thread8(x, a, b, out), 9 => thread9(x, a, b, out), 10 => thread10(x, a, b, out), 11 => thread11(x, a, b, out), 12 => thread12(x, a, b, out), 13 => thread13(x, a, b, out), 14 => thread14(x, a, b, out), 15 => thread15(x, a, b, out), 16 => thread16(x, a, b, out), 17 => thread17(x, a, b, out), 18 => thread18(x, a, b, out), 19 => thread19(x, a, b, out), 20 => thread20(x, a, b, out), 21 => thread21(x, a, b, out), 22 => thread22(x, a, b, out), 23 => thread23(x, a, b, out), _ => 0 };
}
const BY_BLOCK: &[BlockProgram] = &[(|on, domain, all| block0::launch(on, domain, all), block0::source), (|on, domain, all| block1::launch(on, domain, all), block1::source), (|on, domain, all| block2::launch(on, domain, all), block2::source), (|on, domain, all| block3::launch(on, domain, all), block3::source), (|on, domain, all| block4::launch(on, domain, all), block4::source), (|on, domain, all| block5::launch(on, domain, all), block5::source), (|on, domain, all| block6::launch(on, domain, all), block6::source), (|on, domain, all| block7::launch(on, domain, all), block7::source), ];
