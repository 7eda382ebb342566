//! Programs that step a grid forward.

use cuda_array::{Array, Complex, Result, eval_all, s};

use super::Floats;

pub(super) fn jacobi([start]: &[Floats; 1]) -> Result<Floats> {
    let mut u = start.clone();
    for _ in 0..100 {
        let sum = u.slice(s![..-2, 1..-1])?
            + u.slice(s![2.., 1..-1])?
            + u.slice(s![1..-1, ..-2])?
            + u.slice(s![1..-1, 2..])?;
        u.assign(s![1..-1, 1..-1], sum * 0.25)?;
    }
    Ok(u)
}

pub(super) fn heat([start]: &[Floats; 1]) -> Result<Floats> {
    let mut u = start.clone();
    for _ in 0..50 {
        let centre = u.slice(s![1..-1, 1..-1, 1..-1])?;
        let around = u.slice(s![..-2, 1..-1, 1..-1])?
            + u.slice(s![2.., 1..-1, 1..-1])?
            + u.slice(s![1..-1, ..-2, 1..-1])?
            + u.slice(s![1..-1, 2.., 1..-1])?
            + u.slice(s![1..-1, 1..-1, ..-2])?
            + u.slice(s![1..-1, 1..-1, 2..])?;
        let next = &centre + (around - &centre * 6.0) * 0.125;
        u.assign(s![1..-1, 1..-1, 1..-1], next)?;
    }
    Ok(u)
}

/// The inside of a grid, and its neighbours to the west, east, south and north.
fn compass(grid: &Floats) -> Result<[Floats; 5]> {
    Ok([
        grid.slice(s![1..-1, 1..-1])?,
        grid.slice(s![1..-1, ..-2])?,
        grid.slice(s![1..-1, 2..])?,
        grid.slice(s![..-2, 1..-1])?,
        grid.slice(s![2.., 1..-1])?,
    ])
}

/// Flow under a moving lid, by Chorin's projection, in units of the grid's spacing.
pub(super) fn cavity([noise]: &[Floats; 1]) -> Result<Floats> {
    let (dt, viscosity) = (0.1, 0.5);
    let (mut u, mut v, mut p) = (noise * 0.1, noise.zeros_like(), noise.zeros_like());
    for _ in 0..10 {
        let ([uc, uw, ue, us, un], [vc, vw, ve, vs, vn]) = (compass(&u)?, compass(&v)?);
        let (ux, uy) = ((&ue - &uw) * 0.5, (&un - &us) * 0.5);
        let (vx, vy) = ((&ve - &vw) * 0.5, (&vn - &vs) * 0.5);
        let source = ((&ux + &vy) / dt - &ux * &ux - uy * vx * 2.0 - &vy * &vy).eval()?;
        for _ in 0..20 {
            let [_, west, east, south, north] = compass(&p)?;
            p.assign(
                s![1..-1, 1..-1],
                (west + east + south + north - &source) * 0.25,
            )?;
            p.assign(s![.., -1], p.slice(s![.., -2])?)?;
            p.assign(s![0], p.slice(s![1])?)?;
            p.assign(s![.., 0], p.slice(s![.., 1])?)?;
            p.assign(s![-1], 0.0)?;
        }
        let [_, west, east, south, north] = compass(&p)?;
        let carried = &uc * (&uc - &uw) + &vc * (&uc - &us);
        let spread = (&uw + &ue + &us + &un - &uc * 4.0) * viscosity;
        let next_u = &uc + (spread - carried - (east - west) * 0.5) * dt;
        let carried = &uc * (&vc - &vw) + &vc * (&vc - &vs);
        let spread = (&vw + &ve + &vs + &vn - &vc * 4.0) * viscosity;
        let next_v = &vc + (spread - carried - (north - south) * 0.5) * dt;
        u.assign(s![1..-1, 1..-1], next_u)?;
        v.assign(s![1..-1, 1..-1], next_v)?;
        u.assign(s![-1], 1.0)?;
    }
    Ok(u + v + p)
}

pub(super) fn mandelbrot([real, imaginary]: &[Floats; 2]) -> Result<Floats> {
    let c = Array::from_parts(&(real * 3.0 - 2.0), &(imaginary * 3.0 - 1.5))?;
    let mut z: Array<Complex<f32>> = c.zeros_like();
    let mut steps = Array::<i32>::zeros(c.device(), c.shape())?;
    for _ in 0..100 {
        let inside = z.abs().less(2.0)?;
        z = inside.select(&z * &z + &c, &z)?;
        steps += inside.cast::<i32>();
        eval_all(&[&z, &steps])?;
    }
    Ok(steps.cast())
}

pub(super) fn floyd_warshall([lengths]: &[Floats; 1]) -> Result<Floats> {
    let mut shortest = lengths.clone();
    for k in 0..lengths.shape()[0] {
        let through = shortest.slice(s![.., k..k + 1])? + shortest.slice(s![k])?;
        shortest = shortest.minimum(through)?.eval()?;
    }
    Ok(shortest)
}
