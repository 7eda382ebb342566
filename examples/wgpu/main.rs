//! Two galaxies collide. CUDA moves a million stars, and wgpu draws them from the same memory.
//!
//! It needs Linux and Vulkan, but no display. The last frame is saved as `galaxies.png`, or where the
//! argument says. `sharing.rs` has all that a program of your own needs of Vulkan.

mod drawing;
mod sharing;

use std::f32::consts::TAU;
use std::time::Instant;
use std::{env, fs};

use drawing::{Canvas, HEIGHT, WIDTH};
use managed_cuda::prelude::*;
use sharing::Gpu;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SOURCE: &str = r#"
// A star is its position and its velocity. `cores` has the positions of the two that attract it.
__global__ void step(float4* stars, float4 cores, float softening, float dt, size_t n) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i >= n) return;
    float4 star = stars[i];
    for (int core = 0; core < 2; core++) {
        float dx = (core ? cores.z : cores.x) - star.x, dy = (core ? cores.w : cores.y) - star.y;
        float nearness = rsqrtf(dx * dx + dy * dy + softening);
        star.z += dx * nearness * nearness * nearness * dt;
        star.w += dy * nearness * nearness * nearness * dt;
    }
    star.x += star.z * dt;
    star.y += star.w * dt;
    stars[i] = star;
}"#;

const STARS: usize = 1 << 20;
const FRAMES: u64 = 240;
const STEPS_PER_FRAME: usize = 8;
const DT: f32 = 0.008;
/// It is added to the square of each distance, which keeps the force finite.
const SOFTENING: f32 = 0.05;

/// The first galaxy's centre. The second is its mirror image through the origin.
#[derive(Clone, Copy)]
struct Core {
    position: float2,
    velocity: float2,
}

impl Core {
    fn step(&mut self) {
        let apart = self.position * 2.0;
        let distance = (apart.x * apart.x + apart.y * apart.y + SOFTENING).sqrt();
        self.velocity -= apart * (DT / distance.powi(3));
        self.position += self.velocity * DT;
    }

    /// The stars of both galaxies, on circular orbits.
    fn stars(self) -> Vec<float4> {
        let star = |index: usize| {
            let rank = (index % (STARS / 2)) as f64;
            let radius = 0.02 + 1.3 * (rank as f32 / (STARS / 2) as f32).powf(0.8);
            // Turning by the golden ratio spreads them evenly.
            let (sin, cos) = (TAU * (rank * 0.618_033_988_749_895).fract() as f32).sin_cos();
            let speed = radius / (radius * radius + SOFTENING).powf(0.75);
            let (p, v) = (
                self.position + float2::new(cos, sin) * radius,
                self.velocity + float2::new(-sin, cos) * speed,
            );
            float4::new(p.x, p.y, v.x, v.y) * if index < STARS / 2 { 1.0 } else { -1.0 }
        };
        (0..STARS).map(star).collect()
    }
}

fn main() -> Result<()> {
    let path = env::args_os().nth(1).unwrap_or("galaxies.png".into());
    let context = Context::new(0)?;
    let stream = context.new_stream()?;
    let step: Kernel<(InOut<float4>, float4, f32, f32, usize)> =
        context.compile_module(SOURCE, &["step"])?.kernel("step")?;

    let gpu = Gpu::open(&context)?;
    let canvas = Canvas::new(&gpu.device);
    let (vertices, mut stars) = gpu.share_buffer::<float4>(STARS, wgpu::BufferUsages::VERTEX)?;
    let mut core = Core {
        position: float2::new(-1.5, 3.0),
        velocity: float2::new(-0.06, -0.33),
    };

    // At an even value of the timeline the stars are CUDA's, and at an odd one wgpu's.
    // The host waits for neither until the last frame.
    let start = Instant::now();
    for frame in 0..FRAMES {
        // SAFETY: wgpu uses the stars only in the submission below, which ends at an even value.
        unsafe { gpu.turns.wait(&stream, 2 * frame, &[&stars]) }?;
        if frame == 0 {
            stream.upload_into(&core.stars(), &mut stars)?;
        }
        for _ in 0..STEPS_PER_FRAME {
            let cores = float4::new(
                core.position.x,
                core.position.y,
                -core.position.x,
                -core.position.y,
            );
            // SAFETY: the kernel touches the first `STARS` elements.
            unsafe {
                step.launch(
                    &stream,
                    step.cover(STARS)?,
                    (&mut stars, cores, SOFTENING, DT, STARS),
                )
            }?;
            core.step();
        }
        gpu.turns.signal(&stream, 2 * frame + 1, &[&stars])?;
        gpu.submit_between(
            2 * frame + 1,
            canvas.draw(&vertices, STARS as u32),
            2 * frame + 2,
        );
    }
    let pixels = canvas.read(&gpu.queue)?;
    println!(
        "{FRAMES} frames of {STARS} stars in {:.2?}",
        start.elapsed()
    );

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, WIDTH, HEIGHT);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header()?.write_image_data(&pixels)?;
    fs::write(&path, file).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("saved {}", path.display());

    // SAFETY: wgpu has drawn its last frame.
    unsafe { gpu.turns.wait(&stream, 2 * FRAMES, &[&stars]) }?;
    check(&pixels, &stream.download(&stars)?)
}

/// The pixels that are lit must be those that hold a star, but for rounding at their edges.
fn check(pixels: &[u8], stars: &[float4]) -> Result<()> {
    let mut expected = vec![false; pixels.len() / 4];
    for pixel in stars
        .iter()
        .filter_map(|star| drawing::pixel_at(star.x, star.y))
    {
        expected[pixel] = true;
    }
    let lit = pixels.chunks(4).map(|pixel| pixel[..3] != [0; 3]);
    let wrong = lit
        .zip(&expected)
        .filter(|(lit, expected)| lit != *expected)
        .count();
    let all = expected.iter().filter(|&&expected| expected).count();
    println!("{all} pixels hold a star, and the picture differs in {wrong}");
    if wrong * 100 >= all {
        return Err("wgpu did not draw the stars that CUDA left".into());
    }
    Ok(())
}
