//! Readings of a real GPU, against what the CUDA driver says of it. Other work may run meanwhile.

use cuda_driver::{Context, Device, DeviceUuid};
use cuda_nvml::{Clock, ErrorKind, Monitor};
use test_support::Outcome;

fn main() {
    test_support::main()
}

fn a_cuda_device_is_found_by_its_uuid() -> Outcome {
    let device = Device::new(0)?;
    let gpu = Monitor::of(device)?;
    assert_eq!((gpu.uuid()?, gpu.name()?), (device.uuid()?, device.name()?));
    let all: Result<Vec<_>, _> = Monitor::all()?.into_iter().map(Monitor::uuid).collect();
    assert!(all?.contains(&device.uuid()?));
    let release = cuda_nvml::driver_release()?;
    let (major, _) = release.split_once('.').ok_or("a release has a dot")?;
    assert!(major.parse::<u32>()? >= 525, "{release}");
    Ok(())
}

fn an_unknown_uuid_is_named() -> Outcome {
    let uuid = DeviceUuid::from_bytes([0x5a; 16]);
    let error = Monitor::from_uuid(uuid).unwrap_err();
    assert!(error.to_string().contains(&uuid.to_string()), "{error}");
    assert_eq!(error.kind(), ErrorKind::NoDevice, "{error}");
    Ok(())
}

fn memory_adds_up_and_counts_our_buffer() -> Outcome {
    const BYTES: u64 = 256 << 20;
    let stream = Context::new(0)?.new_stream()?;
    let _held = stream.zeros::<u8>(BYTES as usize)?;
    stream.synchronize()?;
    let device = stream.context().device();
    let memory = Monitor::of(device)?.memory()?;
    let near = |a: u64, b: u64| a.abs_diff(b) < memory.total / 20;
    assert!(memory.used >= BYTES, "{memory:?}");
    assert!(
        near(memory.reserved + memory.used + memory.free, memory.total),
        "{memory:?}"
    );
    assert!(
        near(device.total_memory()? as u64, memory.total),
        "{memory:?}"
    );
    Ok(())
}

fn load_power_temperature_and_clocks_are_in_their_units() -> Outcome {
    let gpu = Monitor::of(Device::new(0)?)?;
    let load = gpu.utilization()?;
    assert!(load.kernels <= 100 && load.memory <= 100, "{load:?}");
    let (power, limit) = (gpu.power_watts()?, gpu.power_limit_watts()?);
    assert!((10.0..3000.0).contains(&limit), "{limit} W");
    assert!((1.0..2.0 * limit).contains(&power), "{power} of {limit} W");
    let temperature = gpu.temperature_celsius()?;
    assert!((5..110).contains(&temperature), "{temperature} C");
    for clock in [
        Clock::Graphics,
        Clock::Multiprocessor,
        Clock::Memory,
        Clock::Video,
    ] {
        let rates = [gpu.clock_mhz(clock)?, gpu.max_clock_mhz(clock)?];
        assert!(
            rates.iter().all(|rate| (100..20_000).contains(rate)),
            "{clock:?}: {rates:?}"
        );
    }
    Ok(())
}

fn a_process_with_a_context_is_listed() -> Outcome {
    const BYTES: u64 = 64 << 20;
    let stream = Context::new(0)?.new_stream()?;
    let _held = stream.zeros::<u8>(BYTES as usize)?;
    stream.synchronize()?;
    let gpu = Monitor::of(stream.context().device())?;
    let (compute, total) = (gpu.compute_processes()?, gpu.memory()?.total);
    let graphics = gpu.graphics_processes()?;
    assert!(
        graphics.iter().all(|it| it.memory <= Some(total)),
        "{graphics:?}"
    );
    if compute.is_empty() {
        return test_support::skip("NVML shows no process, as in some containers");
    }
    // A container changes the ids, so ours is known only by its size.
    let could_be_ours = |bytes: u64| (BYTES..=total).contains(&bytes);
    assert!(
        compute.iter().any(|it| it.memory.is_none_or(could_be_ours)),
        "{compute:?}"
    );
    Ok(())
}

test_support::register!(needs: [Gpu, Nvml];
    a_cuda_device_is_found_by_its_uuid,
    an_unknown_uuid_is_named,
    memory_adds_up_and_counts_our_buffer,
    load_power_temperature_and_clocks_are_in_their_units,
    a_process_with_a_context_is_listed,
);
