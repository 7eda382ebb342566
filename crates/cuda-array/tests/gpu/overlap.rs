//! Matrix products and transforms on one stream, while another is stalled.

use std::sync::mpsc;
use std::time::Duration;

use cuda_array::{Array, ArrayDevice, Complex, Result};
use cuda_driver::Context;
use test_support::{Outcome, register};

/// The stall ends by itself after this long, so that a wrong wait fails the test.
const PATIENCE: Duration = Duration::from_secs(20);

type Work = fn(&ArrayDevice) -> Result<Array<Complex<f32>>>;

fn ones(device: &ArrayDevice, shape: &[usize]) -> Result<Array<Complex<f32>>> {
    Array::full(device, shape, Complex::ONE)?.eval()
}

/// Each has its first element as its sum's number of terms.
#[rustfmt::skip]
const WORKS: [(usize, Work); 4] = [
    (256, |device| ones(device, &[256, 256])?.matmul(&ones(device, &[256, 256])?)?.eval()),
    (40, |device| ones(device, &[40, 40])?.matmul(&ones(device, &[40, 40])?)?.eval()),
    (1024, |device| ones(device, &[1024])?.fft(0)?.eval()),
    // Its large prime factor makes cuFFT use a work area.
    (131 * 128, |device| ones(device, &[131 * 128])?.fft(0)?.eval()),
];

fn check(terms: usize, result: &Array<Complex<f32>>) -> Result<()> {
    let first = result.to_vec()?[0];
    assert!(
        (first / terms as f32 - 1.0).norm() < 1e-5,
        "{first}, not {terms}"
    );
    Ok(())
}

fn products_and_transforms_pass_a_stalled_stream() -> Outcome {
    let context = Context::new(0)?;
    let stalled = context.new_stream()?;
    let device = ArrayDevice::from_stream(&stalled)?;
    // Planning, and loading a kernel, may wait for the whole device.
    for (terms, work) in WORKS {
        check(terms, &work(&device)?)?;
    }
    let (release, released) = mpsc::channel::<()>();
    stalled.enqueue_callback(move || _ = released.recv_timeout(PATIENCE))?;
    let mut late = Vec::new();
    for (terms, work) in WORKS {
        late.push((terms, work(&device)?));
        drop(work(&device)?);
    }
    for _ in 0..20 {
        let other = ArrayDevice::from_stream(&context.new_stream()?)?;
        for (terms, work) in WORKS {
            check(terms, &work(&other)?)?;
            assert!(!stalled.is_done()?, "{terms} terms waited for the stall");
        }
    }
    drop(release);
    Ok(late
        .iter()
        .try_for_each(|(terms, result)| check(*terms, result))?)
}

fn many_busy_streams_share_a_few_workspaces() -> Outcome {
    let context = Context::new(0)?;
    let stalled = context.new_stream()?;
    let (device, (terms, work)) = (ArrayDevice::from_stream(&stalled)?, WORKS[0]);
    check(terms, &work(&device)?)?;
    // Making many streams can wait for the whole device.
    let streams: Vec<_> = (0..40)
        .map(|_| context.new_stream())
        .collect::<cuda_driver::Result<_>>()?;
    let before = context.pool().usage()?.used;
    let (release, released) = mpsc::channel::<()>();
    stalled.enqueue_callback(move || _ = released.recv_timeout(PATIENCE))?;
    let stall = stalled.record_event()?;
    let mut results = Vec::new();
    for stream in &streams {
        stream.wait_event(&stall)?;
        results.push(work(&ArrayDevice::from_stream(stream)?)?);
    }
    assert!(!stalled.is_done()?, "the host waited for the stall");
    // Seven further workspaces of 32 MiB, and 20 MiB of results.
    let added = context.pool().usage()?.used.saturating_sub(before);
    assert!(added <= 256 << 20, "{added} bytes");
    drop(release);
    Ok(results.iter().try_for_each(|result| check(terms, result))?)
}

register!(
    needs: [Gpu, Nvrtc, Cufft, Cublas], heavy;
    products_and_transforms_pass_a_stalled_stream,
    many_busy_streams_share_a_few_workspaces,
);
