//! Every example that checks its own result, found by listing those that were built.

use std::{
    error::Error,
    fs,
    process::{Command, Output, Stdio},
};

use test_support::{Outcome, program, register};

/// These take files or choose a device, and have tests of their own.
const TESTED_ELSEWHERE: &[&str] = &[
    "align",
    "classify",
    "clusters",
    "fft_blur",
    "heat",
    "kmeans",
    "sharded_poisson",
    "sharpen",
    "sparse_solve",
    "thumbnails",
];

/// Starts them all at once, since most of an example's time goes to starting CUDA.
fn run_all(variables: &[(&str, &str)]) -> Result<Vec<(String, Output)>, Box<dyn Error>> {
    let mut running = Vec::new();
    for entry in fs::read_dir(program("vector_add")?.with_file_name(""))? {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().display().to_string();
        // Cargo also keeps dependency lists and copies with a hash in their names here.
        let is_example = !name.contains('-') && program(&name).is_ok_and(|found| found == path);
        if is_example && !TESTED_ELSEWHERE.contains(&name.as_str()) {
            let mut command = Command::new(path);
            if name == "iq_stream" {
                command.args(["--blocks", "200"]);
            }
            command.envs(variables.iter().copied());
            running.push((
                name,
                command
                    .stdout(Stdio::piped())
                    .stderr(Stdio::piped())
                    .spawn()?,
            ));
        }
    }
    let finished = running.into_iter();
    finished
        .map(|(name, child)| Ok((name, child.wait_with_output()?)))
        .collect()
}

fn each_passes_its_own_check() -> Outcome {
    let mut failures = String::new();
    for (name, output) in run_all(&[])? {
        println!("--- {name}\n{}", String::from_utf8_lossy(&output.stdout));
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            failures += &format!("{name} ({}): {stderr}\n", output.status);
        }
    }
    assert!(failures.is_empty(), "{failures}");
    Ok(())
}

fn without_a_driver_each_prints_the_error_and_exits_with_1() -> Outcome {
    for (name, output) in run_all(&[("MANAGED_CUDA_LIB_DRIVER", "/absent/libcuda.so")])? {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let explained = stderr.contains("/absent/libcuda.so") && !stderr.contains("panicked");
        assert!(
            output.status.code() == Some(1) && explained,
            "{name} ({}): {stderr}",
            output.status
        );
    }
    Ok(())
}

register!(needs: [Gpu, Nvrtc, Cufft, Cublas, Curand], heavy; each_passes_its_own_check);
register!(needs: []; without_a_driver_each_prints_the_error_and_exits_with_1);
