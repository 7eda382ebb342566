//! Units, lists and failures, against a stand-in for NVML. It proves nothing about the real one.

use cuda_driver::DeviceUuid;
use cuda_nvml::{Clock, ErrorKind, Monitor};
use test_support::{Outcome, in_child, rerun, shared_library};

fn main() {
    test_support::main()
}

/// Runs `check` in a process whose NVML is the stand-in, after the start that it refuses.
fn with_stand_in(check: fn() -> Outcome) -> Outcome {
    if in_child() {
        assert_eq!(Monitor::all().unwrap_err().kind(), ErrorKind::NotInstalled);
        return check();
    }
    let library = shared_library(include_str!("library.rs"), &[])?;
    rerun(&[("MANAGED_CUDA_LIB_NVML", library)]).map(drop)
}

fn uuid(number: u128) -> DeviceUuid {
    DeviceUuid::from_bytes(number.to_be_bytes())
}

fn gpus_and_mig_instances_are_found_and_forbidden_ones_left_out() -> Outcome {
    with_stand_in(|| {
        let all = Monitor::all()?;
        assert_eq!((all.len(), all[0].uuid()?), (1, uuid(1)));
        assert_eq!(Monitor::from_uuid(uuid(1))?.uuid()?, uuid(1));
        assert_eq!(Monitor::from_uuid(uuid(2))?.uuid()?, uuid(2));
        let error = Monitor::from_uuid(uuid(3)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoDevice);
        assert!(error.to_string().contains(&uuid(3).to_string()), "{error}");
        Ok(())
    })
}

fn readings_have_their_fields_and_units() -> Outcome {
    with_stand_in(|| {
        let gpu = Monitor::from_uuid(uuid(1))?;
        let (memory, load) = (gpu.memory()?, gpu.utilization()?);
        assert_eq!(
            [memory.total, memory.reserved, memory.free, memory.used],
            [100, 5, 70, 25]
        );
        assert_eq!(
            (load.kernels, load.memory, gpu.power_watts()?),
            (90, 40, 71.5)
        );
        let clocks = [
            Clock::Graphics,
            Clock::Multiprocessor,
            Clock::Memory,
            Clock::Video,
        ];
        assert_eq!(
            clocks.map(|it| gpu.clock_mhz(it).unwrap()),
            [1000, 1001, 1002, 1003]
        );
        Ok(())
    })
}

fn a_reading_that_is_lacking_is_unsupported_and_named() -> Outcome {
    with_stand_in(|| {
        let instance = Monitor::from_uuid(uuid(2))?;
        for (error, call) in [
            (instance.utilization().unwrap_err(), "GetUtilizationRates"),
            (
                instance.temperature_celsius().unwrap_err(),
                "GetTemperature",
            ),
        ] {
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().contains(call), "{error}");
        }
        Ok(())
    })
}

fn a_list_of_processes_that_grows_is_read_whole() -> Outcome {
    with_stand_in(|| {
        let list = Monitor::all()?[0].compute_processes()?;
        assert!(list.iter().map(|process| process.id).eq(0..50));
        assert_eq!([list[0].memory, list[49].memory], [None, Some(49)]);
        Ok(())
    })
}

test_support::register!(needs: [];
    gpus_and_mig_instances_are_found_and_forbidden_ones_left_out,
    readings_have_their_fields_and_units,
    a_reading_that_is_lacking_is_unsupported_and_named,
    a_list_of_processes_that_grows_is_read_whole,
);
