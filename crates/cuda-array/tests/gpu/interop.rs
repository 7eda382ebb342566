//! Arrays among streams, buffers, graphs and hand-written kernels.

use std::error::Error;

use cuda_array::{Array, ArrayDevice, Complex, ErrorKind, Mode, s};
use cuda_driver::{Context, InOut, Kernel, LaunchConfig, Stream};
use cuda_nvrtc::Compile;
use test_support::{Outcome, Random, register, relative_l2_error};

fn open() -> Result<(ArrayDevice, Stream), Box<dyn Error>> {
    Ok((ArrayDevice::cuda(0)?, Context::new(0)?.new_stream()?))
}

fn a_buffer_passes_through_an_array_without_a_copy() -> Outcome {
    let (device, stream) = open()?;
    let buffer = stream.upload(&[1i32, 2, 3, 4, 5, 6])?;
    let address = buffer.as_raw();
    let array = Array::<i32>::from_buffer(&device, [2, 3], buffer)?;
    assert_eq!(array.sum(0)?.to_vec()?, [5, 7, 9]);

    let mut copy = array.clone().into_buffer()?;
    assert_ne!(copy.as_raw(), address, "a clone still needs the elements");
    stream.fill(&mut copy, 0)?;
    let back = array.into_buffer()?;
    assert_eq!(back.as_raw(), address);
    assert_eq!(stream.download(&back)?, [1, 2, 3, 4, 5, 6]);
    Ok(())
}

fn a_hand_written_kernel_runs_between_two_expressions() -> Outcome {
    const SOURCE: &str = "__global__ void twice(float* x, size_t n) {
        size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
        if (i < n) x[i] *= 2;
    }";
    const LEN: usize = 1 << 22;
    let (device, stream) = open()?;
    let twice: Kernel<(InOut<f32>, usize)> = stream.context().compile_kernel(SOURCE, "twice")?;
    let mut buffer = Array::arange(&device, 0f32, LEN as f32, 1.0)?.into_buffer()?;
    // SAFETY: the kernel touches the first `LEN` elements.
    unsafe { twice.launch(&stream, twice.cover(LEN)?, (&mut buffer, LEN)) }?;
    let result = (Array::<f32>::from_buffer(&device, [LEN], buffer)? + 1.0).to_vec()?;
    assert_eq!((0..LEN).find(|&i| result[i] != (2 * i + 1) as f32), None);
    Ok(())
}

fn any_nonzero_byte_is_true() -> Outcome {
    let (device, stream) = open()?;
    let flags = Array::<bool>::from_buffer(&device, [4], stream.upload(&[0u8, 1, 2, 255])?)?;
    assert_eq!(flags.sum(..)?.item()?, 3);
    assert_eq!(stream.download(&(!&flags).into_buffer()?)?, [1, 0, 0, 0]);
    assert_eq!(flags.to_vec()?, [false, true, true, true]);
    Ok(())
}

fn unsuitable_buffers_are_refused() -> Outcome {
    let (device, stream) = open()?;
    let refusal = |device, shape: [usize; 1], buffer| {
        let error = Array::<f32>::from_buffer(device, shape, buffer).expect_err("a refusal");
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        let message = error.to_string();
        let returned = stream.download(&error.into_buffer());
        assert_eq!(returned.expect("the buffer is handed back").len(), 4);
        message
    };
    assert!(refusal(&device, [5], stream.zeros(4)?).contains("[5]"));
    let cpu = ArrayDevice::cpu();
    assert!(refusal(&cpu, [4], stream.zeros(4)?).contains("CUDA device"));
    let mut held = stream.zeros(4)?;
    let _graph = stream.capture(|stream| stream.fill(&mut held, 1f32))?;
    assert!(refusal(&device, [4], held).contains("graph"));

    let array = Array::<f32>::zeros(&device, [5])?;
    assert!(
        array
            .eval_into(&stream, &mut stream.zeros::<f32>(4)?)
            .is_err()
    );
    assert!(cpu.stream().is_none() && Array::scalar(&cpu, 1u8).into_buffer().is_err());
    Ok(())
}

fn empty_arrays_are_exchanged_too() -> Outcome {
    let (device, stream) = open()?;
    let empty = Array::<f64>::from_buffer(&device, [0, 3], stream.alloc(0)?)? + 1.0;
    empty.eval_into(&stream, &mut stream.alloc::<f64>(0)?)?;
    assert!(empty.into_buffer()?.is_empty());
    Ok(())
}

fn eval_into_fills_exactly_its_slice_at_any_offset() -> Outcome {
    const LEN: usize = 100_000;
    let (device, stream) = open()?;
    let x = Array::from_slice(&device, [LEN], &Random::new(1).f32s(LEN))?;
    let matrix = x.reshape([1000, 100])?;
    let last_steps = [
        ("a stored array", x.clone()),
        ("a kernel", &x * 2.0),
        ("a reduction", matrix.sum(1)?),
        ("a transform", x.rfft(0)?.irfft(0)?),
        ("a product", matrix.transpose().matmul(&matrix)?),
    ];
    for (name, array) in last_steps {
        let (len, mut results) = (array.len(), Vec::new());
        for offset in [0, 1, 2] {
            let mut buffer = stream.zeros::<f32>(len + 3)?;
            array.eval_into(&stream, buffer.slice_mut(offset..offset + len))?;
            let mut all = stream.download(&buffer)?;
            results.push(all.drain(offset..offset + len).collect::<Vec<_>>());
            assert_eq!(all, [0.0; 3], "around {name} at {offset}");
        }
        let expected = array.to_vec()?;
        for result in results {
            assert!(relative_l2_error(&result, &expected) < 1e-6, "{name}");
        }
    }
    Ok(())
}

fn eval_into_returns_while_its_stream_is_busy() -> Outcome {
    const SOURCE: &str = r#"__global__ void spin(unsigned long long nanoseconds) {
        unsigned long long start, now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
        do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        while (now - start < nanoseconds);
    }"#;
    let (device, stream) = open()?;
    let spin: Kernel<(u64,)> = stream.context().compile_kernel(SOURCE, "spin")?;
    let x = Array::from_slice(&device, [256, 256], &Random::new(3).f32s(256 * 256))?;
    let arrays = [
        ("a kernel", (&x * 2.0).tanh()),
        ("a reduction", (&x * &x).sum(..)?),
        ("a transform", (x.rfft(..)? * 0.5).irfft(..)?),
        ("a product", x.transpose().matmul(&x)?),
    ];
    // The first evaluation compiles, plans and loads code, any of which may wait for the device.
    let mut outputs = Vec::new();
    for (_, array) in &arrays {
        let mut output = stream.alloc::<f32>(array.len())?;
        array.eval_into(&stream, &mut output)?;
        stream.fill(&mut output, 0.0)?;
        outputs.push(output);
    }
    stream.synchronize()?;

    // SAFETY: the kernel touches no memory.
    unsafe { spin.launch(&stream, LaunchConfig::new(1, 1), (500_000_000,)) }?;
    let stall = stream.record_event()?;
    for ((name, array), output) in arrays.iter().zip(&mut outputs) {
        array.eval_into(&stream, output)?;
        assert!(!stall.is_done()? && !stream.is_done()?, "{name} waited");
    }
    for ((name, array), output) in arrays.iter().zip(&outputs) {
        let error = relative_l2_error(&stream.download(output)?, &array.to_vec()?);
        assert!(error < 1e-6, "{name}: {error}");
    }
    Ok(())
}

fn complex_elements_may_be_aligned_as_their_parts() -> Outcome {
    let (device, stream) = open()?;
    let z = Array::full(&device, [2], Complex::new(1f32, 2.0))?;
    let mut buffer = stream.zeros::<f32>(5)?;
    z.eval_into(&stream, buffer.slice_mut(1..).cast::<Complex<f32>>()?)?;
    assert_eq!(stream.download(&buffer)?, [0.0, 1.0, 2.0, 1.0, 2.0]);
    Ok(())
}

fn a_captured_evaluation_outlives_its_arrays() -> Outcome {
    let (device, stream) = open()?;
    let build = || {
        let signal = Array::from_slice(&device, [300], &Random::new(2).f32s(300))?;
        let filtered = signal.fft_convolve(&signal.slice(s![..9])?, Mode::Same)?;
        Ok::<_, cuda_array::Error>(&filtered - filtered.mean(..)?)
    };
    let mut output = stream.alloc::<f32>(300)?;
    let array = build()?;
    let graph = stream.capture(|stream| array.eval_into(stream, &mut output))?;
    drop(array);
    let expected = build()?.to_vec()?;
    for round in 0..3 {
        let churn: Vec<_> = (0..40)
            .map(|_| Array::full(&device, [300], f32::NAN)?.eval())
            .collect();
        drop(churn);
        stream.fill(&mut output, 0.0)?;
        graph.launch(&stream)?;
        let error = relative_l2_error(&stream.download(&output)?, &expected);
        assert!(error < 1e-6, "replay {round}: {error}");
    }
    Ok(())
}

fn each_replay_sorts_scans_and_checks_its_indices() -> Outcome {
    const LEN: usize = 50_000;
    let (device, stream) = open()?;
    let falling = Array::<i64>::arange(&device, 0, LEN as i64, 1)?.flip(0)?;
    let mut output = stream.alloc::<i64>(2)?;
    for (last, is_stray) in [(LEN as i64, true), (-1, false)] {
        let indices = Array::from_slice(&device, [2], &[3, last])?;
        let sums = falling.sort(0)?.cumulative_sum(0)?.take(0, &indices)?;
        let graph = stream.capture(|stream| sums.eval_into(stream, &mut output))?;
        let total = if is_stray { 0 } else { LEN * (LEN - 1) / 2 };
        for _ in 0..2 {
            stream.fill(&mut output, -1)?;
            graph.launch(&stream)?;
            assert_eq!(stream.download(&output)?, [6, total as i64]);
            assert_eq!(device.synchronize().is_err(), is_stray);
            assert_eq!(indices.take(0, &Array::scalar(&device, 0))?.item()?, 3);
        }
    }
    Ok(())
}

fn a_captured_evaluation_reuses_its_temporaries() -> Outcome {
    const SIDE: usize = 1024;
    let (device, stream) = open()?;
    let input = Array::full(&device, [SIDE, SIDE], 3.0f32)?.eval()?;
    let average = Array::full(&device, [SIDE, SIDE], 1.0 / SIDE as f32)?.eval()?;
    // The first product also makes cuBLAS's handle.
    let first = input.matmul(&average)?.eval()?;
    let last = (0..64).try_fold(first.clone(), |x, _| x.matmul(&average))?;
    let (mut output, pool) = (stream.zeros::<f32>(SIDE * SIDE)?, stream.context().pool());
    let mut bytes_of = |array: &Array<f32>| {
        let before = pool.usage()?.used;
        let graph = stream.capture(|stream| array.eval_into(stream, &mut output))?;
        graph.launch(&stream)?;
        Ok::<_, Box<dyn Error>>(pool.usage()?.used.saturating_sub(before))
    };
    let workspace = bytes_of(&first.matmul(&average)?)?;
    let temporaries = bytes_of(&last)?.saturating_sub(workspace);
    assert!(temporaries <= 3 * 4 * SIDE * SIDE, "{temporaries} bytes");
    assert!(stream.download(&output)?.iter().all(|&value| value == 3.0));
    Ok(())
}

fn devices_of_one_stream_are_equal_and_work_on_it() -> Outcome {
    let (own, stream) = open()?;
    let device = ArrayDevice::from_stream(&stream)?;
    assert!(device == ArrayDevice::from_stream(&stream)? && device != own);
    assert_eq!(device.stream(), Some(&stream));
    assert_eq!(
        ArrayDevice::from_stream(own.stream().ok_or("no stream")?)?,
        own
    );
    let array = Array::from_slice(&device, [2], &[1f32, 2.0])?;
    assert_eq!((array.to_device(&own)? + 1.0).to_vec()?, [2.0, 3.0]);
    Ok(())
}

fn threads_share_a_device() -> Outcome {
    let device = &ArrayDevice::cuda(0)?;
    let count_up = |start: i32| {
        let first = Array::full(device, [32], start)?;
        (0..200)
            .try_fold(first, |state, _| (state + 1).eval())?
            .to_vec()
    };
    std::thread::scope(|scope| {
        let threads =
            [0, 1000, 2000, 3000].map(|start| (start, scope.spawn(move || count_up(start))));
        for (start, thread) in threads {
            assert_eq!(thread.join().expect("no panic")?, [start + 200; 32]);
        }
        Ok(())
    })
}

fn a_fused_expression_allocates_only_its_result() -> Outcome {
    const LEN: usize = 1 << 22;
    let (device, stream) = open()?;
    let pool = stream.context().pool();
    let a = Array::<f32>::uniform(&device, [2048, 2048], 1)?.eval()?;
    // An array of a new size frees the spare buffers, which would hide allocations.
    let _new = Array::<u8>::zeros(&device, [100_003])?.eval()?;
    let before = pool.usage()?.used;
    pool.reset_peak();
    let _result = ((&a * &a + a.transpose()).tanh() * 0.5).eval()?;
    let _sum = (&a * &a).sum(..)?.eval()?;
    let grown = pool.usage()?.peak - before;
    assert!(grown < 5 * LEN, "{grown} bytes for a result of {}", 4 * LEN);
    Ok(())
}

fn running_out_of_memory_is_an_error_that_loses_nothing() -> Outcome {
    let huge = Array::full(&ArrayDevice::cuda(0)?, [1 << 20, 1 << 20], 3f32)?;
    assert_eq!(
        huge.eval().expect_err("4 TiB").kind(),
        ErrorKind::OutOfMemory
    );
    assert_eq!(huge.slice(s![..1, ..2])?.to_vec()?, [3.0; 2]);
    Ok(())
}

fn indexes_reach_beyond_32_bits() -> Outcome {
    const LEN: usize = (1 << 32) + 5;
    let counted = Array::arange(&ArrayDevice::cuda(0)?, 0i64, LEN as i64, 1)?;
    let bytes = (counted >> 25).cast::<u8>().eval()?;
    assert_eq!(
        bytes.slice(s![-7..])?.to_vec()?,
        [127, 127, 128, 128, 128, 128, 128]
    );
    assert_eq!(bytes.argmax(..)?.item()?, 1 << 32);
    assert_eq!(bytes.sum(..)?.item()?, ((127 * 64) << 25) + 5 * 128);
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    a_buffer_passes_through_an_array_without_a_copy, a_hand_written_kernel_runs_between_two_expressions,
    any_nonzero_byte_is_true, unsuitable_buffers_are_refused, empty_arrays_are_exchanged_too,
    complex_elements_may_be_aligned_as_their_parts, devices_of_one_stream_are_equal_and_work_on_it,
    threads_share_a_device, a_fused_expression_allocates_only_its_result);
register!(needs: [Gpu, Nvrtc, Cufft, Cublas];
    eval_into_fills_exactly_its_slice_at_any_offset, a_captured_evaluation_outlives_its_arrays);
register!(needs: [Gpu, Nvrtc], isolated; each_replay_sorts_scans_and_checks_its_indices);
register!(needs: [Gpu, Nvrtc, Cublas], isolated; a_captured_evaluation_reuses_its_temporaries);
// Under compute-sanitizer a launch waits for the device.
register!(needs: [Gpu, Nvrtc, Cufft, Cublas], heavy; eval_into_returns_while_its_stream_is_busy);
register!(needs: [Gpu, Nvrtc], heavy;
    running_out_of_memory_is_an_error_that_loses_nothing, indexes_reach_beyond_32_bits);
