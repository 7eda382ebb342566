//! Kernels that draw from the tables.

use cuda_driver::{In, Kernel, LaunchConfig, Out};
use cuda_nvrtc::Compile;
use cuda_rand::{Algorithm, Generator, PoissonAddress, PoissonTable, SobolTables};
use test_support::{Outcome, register};

use crate::{draw, new_stream};

const SOURCE: &str = r#"
#include <curand_kernel.h>

__global__ void points(const unsigned* directions, const unsigned* scramble, unsigned* out) {
    curandStateScrambledSobol32 state;
    curand_init(const_cast<unsigned*>(directions) + 32 * threadIdx.x, scramble[threadIdx.x], 0, &state);
    for (int i = 0; i < 8; i++) out[8 * threadIdx.x + i] = curand(&state);
}

__global__ void counts(curandDiscreteDistribution_t table, unsigned* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    curandStatePhilox4_32_10 state;
    curand_init(7, i, 0, &state);
    out[i] = curand_discrete(&state, table);
}"#;

fn kernels_draw_sobol_points_and_poisson_counts() -> Outcome {
    let stream = new_stream()?;
    let (context, tables) = (stream.context(), SobolTables::<u32>::scrambled()?);
    let points: Kernel<(In<u32>, In<u32>, Out<u32>)> = context.compile_kernel(SOURCE, "points")?;
    let directions = stream.upload(&tables.directions()[..3 * 32])?;
    let scramble = stream.upload(&tables.scramble_constants()[..3])?;
    // SAFETY: each of three threads reads its dimension's tables, and writes its eight values.
    let drawn = draw(&stream, 24, |out| unsafe {
        points.launch(
            &stream,
            LaunchConfig::new(1, 3),
            (&directions, &scramble, out),
        )
    })?;
    let mut generator = Generator::builder(Algorithm::ScrambledSobol32)
        .dimensions(3)
        .build(context)?;
    assert_eq!(
        drawn,
        draw::<u32>(&stream, 24, |out| generator.bits(&stream, out))?
    );

    let counts: Kernel<(PoissonAddress, Out<u32>)> = context.compile_kernel(SOURCE, "counts")?;
    for lambda in [0.01, 4.5, 1999.0, 400_000.0] {
        let (table, mut out) = (
            PoissonTable::new(context, lambda)?,
            stream.alloc::<u32>(1 << 16)?,
        );
        let (config, address) = (LaunchConfig::new(256, 256), table.address());
        // SAFETY: each thread reads the table and writes its own element.
        let graph = stream.capture(|stream| unsafe {
            counts.launch_with(stream, config, (address, &mut out), &[table.access()])
        })?;
        drop(table);
        graph.launch(&stream)?;
        let deviations: Vec<_> = stream
            .download(&out)?
            .into_iter()
            .map(|n| f64::from(n) - lambda)
            .collect();
        let moment = |power| deviations.iter().map(|d| d.powi(power)).sum::<f64>() / 65_536.0;
        assert!(
            moment(1).abs() < 5.0 * lambda.sqrt() / 256.0,
            "{lambda}: the mean is off by {}",
            moment(1)
        );
        assert!(
            (moment(2) / lambda - 1.0).abs() < 0.2,
            "{lambda}: the variance is {}",
            moment(2)
        );
    }
    assert!(
        PoissonTable::new(context, f64::NAN)
            .unwrap_err()
            .to_string()
            .contains("above 0")
    );
    Ok(())
}

register!(needs: [Gpu, Nvrtc, Curand]; kernels_draw_sobol_points_and_poisson_counts);
