//! The command, on a GPU.

use std::process::Command;

use cuda_driver::Device;
use cuda_nvrtc::Arch;
use serde_json::Value;
use test_support::{Outcome, program};

fn main() {
    test_support::main()
}

fn doctor_describes_the_gpu_and_passes() -> Outcome {
    let output = Command::new(program("managed-cuda")?)
        .args(["doctor", "--json"])
        .output()?;
    assert!(output.status.success(), "{output:?}");
    let (report, device): (Value, _) = (serde_json::from_slice(&output.stdout)?, Device::new(0)?);
    assert_eq!(report["ok"], true);
    assert_eq!(report["gpus"][0]["name"], device.name()?);
    assert_eq!(report["gpus"][0]["uuid"], device.uuid()?.to_string());
    assert_eq!(
        [0, 1, 2].map(|step| &report["self_test"][step]["status"]),
        ["ok"; 3]
    );
    Ok(())
}

fn doctor_has_the_readings_of_nvml_and_passes_without_them() -> Outcome {
    let report = |hide: bool| -> Result<Value, Box<dyn std::error::Error>> {
        let mut doctor = Command::new(program("managed-cuda")?);
        doctor.envs(hide.then_some(("MANAGED_CUDA_LIB_NVML", "/absent/nvml")));
        let output = doctor.args(["doctor", "--json"]).output()?;
        assert!(output.status.success(), "{output:?}");
        Ok(serde_json::from_slice(&output.stdout)?)
    };
    let (with, without) = (report(false)?, report(true)?);
    assert_eq!(with["driver_release"], cuda_nvml::driver_release()?);
    assert!(with["gpus"][0]["free_memory_mib"].is_u64(), "{with}");
    assert!(without["gpus"][0]["free_memory_mib"].is_null(), "{without}");
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc, Cufft, Nvml], heavy;
    doctor_has_the_readings_of_nvml_and_passes_without_them,
);

fn doctor_fails_if_only_cufft_is_missing() -> Outcome {
    let output = Command::new(program("managed-cuda")?)
        .arg("doctor")
        .env("MANAGED_CUDA_LIB_CUFFT", "/absent/cufft")
        .output()?;
    let stdout = String::from_utf8(output.stdout)?;
    assert_eq!(output.status.code(), Some(1), "{stdout}");
    assert!(
        stdout.contains("launch on GPU 0: ok") && stdout.contains("fft on GPU 0: failed"),
        "{stdout}"
    );
    Ok(())
}

fn compile_defaults_to_the_gpus_architecture() -> Outcome {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("k.cu"), "__global__ void k() {}")?;
    let output = Command::new(program("managed-cuda")?)
        .args(["compile", "k.cu"])
        .current_dir(&folder)
        .output()?;
    let expected = format!("CUBIN for {}", Arch::of(Device::new(0)?)?);
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(&expected),
        "{output:?}"
    );
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc, Cufft], heavy;
    doctor_describes_the_gpu_and_passes,
    doctor_fails_if_only_cufft_is_missing,
    compile_defaults_to_the_gpus_architecture,
);
