//! Signatures, arguments and grids.

use cuda_driver::{
    Access, ArgumentList, Dynamic, ErrorKind::InvalidArgument, In, InOut, KernelValue,
    LaunchConfig, Out, types::float4,
};
use test_support::{Outcome, register, skip};

use crate::fixture::{Gpu, assert_fails, assert_same};

fn a_wrong_count_or_size_of_parameters_is_refused() -> Outcome {
    let Gpu {
        module,
        streams: [stream, ..],
        ..
    } = &Gpu::new()?;
    let dynamic = module.kernel::<Dynamic>("axpy")?;
    if !dynamic.is_checked() {
        return skip("the driver is older than 12.4");
    }
    let too_few = module.kernel::<(u32, In<u32>, InOut<u32>)>("axpy");
    assert_fails(too_few, InvalidArgument, &["`axpy` has 4", "3 were given"]);
    let too_wide = module.kernel::<(f64, In<u32>, InOut<u32>, u64)>("axpy");
    assert_fails(
        too_wide,
        InvalidArgument,
        &["parameter 1", "4 bytes", "of 8"],
    );
    assert_fails(
        module.kernel::<()>("absent"),
        InvalidArgument,
        &["`absent`"],
    );
    // SAFETY: it is refused.
    let launch = unsafe { dynamic.launch(stream, LaunchConfig::new(1, 1), &ArgumentList::new()) };
    assert_fails(launch, InvalidArgument, &["0 were given"]);
    Ok(())
}

fn a_zero_or_oversized_launch_is_refused_with_its_values() -> Outcome {
    let Gpu {
        module,
        streams: [stream, ..],
        ..
    } = &Gpu::new()?;
    let spin = module.kernel::<(u64,)>("spin")?;
    for (config, value) in [
        (LaunchConfig::new(0, 1), "grid (0"),
        (LaunchConfig::new(1, 0), "block (0"),
        (LaunchConfig::new((1, 65_536), 1), "65536"),
        (LaunchConfig::new(1, 1025), "1025"),
        (LaunchConfig::new(1, (64, 32)), "2048"),
        (LaunchConfig::new(1, 1).shared_bytes(1 << 20), "1048576"),
    ] {
        // SAFETY: the kernel touches no memory.
        assert_fails(
            unsafe { spin.launch(stream, config, (0,)) },
            InvalidArgument,
            &[value],
        );
    }
    assert_fails(spin.cover(1 << 50), InvalidArgument, &["limit"]);
    Ok(stream.synchronize()?)
}

fn values_of_every_alignment_arrive() -> Outcome {
    #[repr(C)]
    #[derive(Clone, Copy, cuda_kernel_macros::KernelValue)]
    struct Padded(bool, f64, i16);

    let Gpu {
        module,
        streams: [stream, ..],
        ..
    } = &Gpu::new()?;
    let typed = module.kernel::<(i8, f64, bool, float4, Padded, Out<f64>)>("mixed")?;
    let (vector, padded) = (float4::new(3.0, 0.0, 0.0, 4.0), Padded(true, 5.5, -6));
    let (mut out, one) = (stream.zeros::<f64>(16)?, LaunchConfig::new(1, 1));
    let (first, second) = out.split_at_mut(8);
    let mut list = ArgumentList::new();
    list.value(-1i8).bytes(&2.5f64.to_ne_bytes()).value(true);
    list.value(vector).value(padded).write(second);
    // SAFETY: the kernel writes eight elements.
    unsafe {
        typed.launch(stream, one, (-1, 2.5, true, vector, padded, first))?;
        module
            .kernel::<Dynamic>("mixed")?
            .launch(stream, one, &list)?;
    }
    drop(list);
    assert_eq!(
        stream.download(&out)?,
        [-1.0, 2.5, 1.0, 3.0, 4.0, 1.0, 5.5, -6.0].repeat(2)
    );
    Ok(())
}

fn cover_reaches_every_element() -> Outcome {
    let Gpu {
        module,
        streams: [stream, ..],
        ..
    } = &Gpu::new()?;
    let number = module.kernel::<(Out<u32>, u32, u32, u32)>("number")?;
    for (config, [width, height, depth]) in [
        (number.cover(257)?, [257, 1, 1]),
        (number.cover_2d(33, 17)?, [33, 17, 1]),
        (number.cover_3d(33, 5, 3)?, [33, 5, 3]),
    ] {
        let expected: Vec<u32> = (0..width * height * depth).collect();
        let mut out = stream.zeros(expected.len())?;
        // SAFETY: the kernel checks its coordinates against the buffer's shape.
        unsafe { number.launch(stream, config, (&mut out, width, height, depth)) }?;
        assert_same(&stream.download(&out)?, &expected);
    }
    Ok(())
}

fn dynamic_shared_memory_is_given() -> Outcome {
    let Gpu {
        module,
        streams: [stream, ..],
        ..
    } = &Gpu::new()?;
    let reverse = module.kernel::<(InOut<u32>,)>("reverse")?;
    let mut data = stream.upload(&[1, 2, 3])?;
    // SAFETY: each of three threads touches one word of the buffer and of shared memory.
    unsafe {
        reverse.launch(
            stream,
            LaunchConfig::new(1, 3).shared_bytes(12),
            (&mut data,),
        )
    }?;
    assert_eq!(stream.download(&data)?, [3, 2, 1]);
    Ok(())
}

fn memory_behind_a_pointer_in_a_struct_is_ordered_when_declared() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, _] = &gpu.streams;
    let first_of = gpu.module.kernel::<([u64; 1], Out<u32>)>("first_of")?;
    let mut out = b.zeros(1)?;
    gpu.stall(a, 20)?;
    let source = a.upload(&[42u32])?;
    let arguments = ([source.as_raw()], &mut out);
    // SAFETY: the kernel reads one element of `source`, which is declared, and writes one.
    unsafe {
        first_of.launch_with(
            b,
            LaunchConfig::new(1, 1),
            arguments,
            &[Access::read(&source)],
        )
    }?;
    assert_eq!(b.download(&out)?, [42]);
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    a_wrong_count_or_size_of_parameters_is_refused,
    a_zero_or_oversized_launch_is_refused_with_its_values,
    values_of_every_alignment_arrive,
    cover_reaches_every_element,
    dynamic_shared_memory_is_given,
    memory_behind_a_pointer_in_a_struct_is_ordered_when_declared,
);
