//! `managed-cuda doctor`.

mod conflicts;
mod gpu;
mod readings;
mod self_test;

use std::fmt::{self, Write};

use cuda_nvrtc::Cache;
use cuda_sys::{Component, Library, LoadError};
use serde_json::{Value, json};

use crate::Result;
use gpu::Gpu;
use self_test::Step;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args, out: &mut String) -> Result {
    let report = Report::gather();
    if args.json {
        writeln!(out, "{:#}", report.to_json())?;
    } else {
        write!(out, "{report}")?;
    }
    match report.steps.iter().find(|step| step.outcome.is_err()) {
        None => Ok(()),
        Some(step) => Err(format!("the self-test did not pass: {step}").into()),
    }
}

struct Report {
    libraries: Vec<(Component, std::result::Result<&'static Library, LoadError>)>,
    /// Such as 580.65.06.
    driver_release: Option<String>,
    include_dirs: Vec<String>,
    cache: Option<String>,
    conflicts: Vec<String>,
    gpus: std::result::Result<Vec<Gpu>, String>,
    steps: Vec<Step>,
}

impl Report {
    fn gather() -> Self {
        // The choice of a toolkit heeds the GPU only once the driver is initialised.
        let gpus = Gpu::all().map_err(|error| error.to_string());
        let libraries: Vec<_> = Component::ALL
            .iter()
            .map(|&one| (one, one.library()))
            .collect();
        let versions: Vec<_> = libraries
            .iter()
            .filter_map(|(component, library)| {
                Some((*component, library.as_ref().ok()?.version()?))
            })
            .collect();
        let capabilities = Vec::from_iter(gpus.iter().flatten().map(|gpu| gpu.capability));
        let include_dirs = cuda_nvrtc::toolkit_include_dirs().unwrap_or_default();
        Self {
            libraries,
            driver_release: cuda_nvml::driver_release().ok(),
            include_dirs: include_dirs
                .iter()
                .map(|dir| dir.display().to_string())
                .collect(),
            cache: Cache::user().map(|cache| cache.dir().display().to_string()),
            conflicts: conflicts::between(&versions, &capabilities),
            steps: self_test::run(gpus.as_deref().unwrap_or_default()),
            gpus,
        }
    }

    fn to_json(&self) -> Value {
        let library =
            |(component, library): &(Component, std::result::Result<&Library, LoadError>)| {
                let loaded = library.as_ref().ok();
                json!({
                    "name": component.to_string(),
                    "found": loaded.is_some(),
                    "path": loaded.map(|library| library.path().display().to_string()),
                    "version": loaded.and_then(|library| Some(library.version()?.to_string())),
                    "error": library.as_ref().err().map(LoadError::to_string),
                })
            };
        json!({
            "ok": self.steps.iter().all(|step| step.outcome.is_ok()),
            "version": env!("CARGO_PKG_VERSION"),
            "libraries": Value::from_iter(self.libraries.iter().map(library)),
            "driver_release": self.driver_release,
            "include_dirs": self.include_dirs,
            "cache_dir": self.cache,
            "conflicts": Value::from_iter(self.conflicts.iter().map(|text| json!({ "message": text }))),
            "gpus": Value::from_iter(self.gpus.iter().flatten().map(Gpu::to_json)),
            "gpu_error": self.gpus.as_ref().err(),
            "self_test": Value::from_iter(self.steps.iter().map(Step::to_json)),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "managed-cuda {}\n\nLibraries", env!("CARGO_PKG_VERSION"))?;
        for (component, library) in &self.libraries {
            match library {
                Ok(library) => {
                    let version = library
                        .version()
                        .map_or("?".to_owned(), |version| version.to_string());
                    row(
                        f,
                        component,
                        format_args!("{version:<6}{}", library.path().display()),
                    )?;
                }
                Err(error) => row(f, component, error)?,
            }
        }
        if let Some(release) = &self.driver_release {
            row(f, "driver release", release)?;
        }
        match &self.include_dirs[..] {
            [] => row(
                f,
                "headers",
                "none beside NVRTC; cuda_fp16.h, CUB and the like need `pip install 'cuda-toolkit[cudart,crt,cccl]'` or the full toolkit",
            )?,
            dirs => row(f, "headers", dirs.join("\n"))?,
        }
        row(f, "cache", self.cache.as_deref().unwrap_or("off"))?;

        writeln!(f, "\nVersion conflicts")?;
        if self.conflicts.is_empty() {
            writeln!(f, "  none")?;
        }
        self.conflicts
            .iter()
            .try_for_each(|conflict| writeln!(f, "  {conflict}"))?;

        match &self.gpus {
            Ok(gpus) => gpus.iter().try_for_each(|gpu| write!(f, "\n{gpu}"))?,
            Err(_) if self.libraries[0].1.is_err() => {
                writeln!(f, "\nGPUs\n  none, without a driver")?
            }
            Err(error) => writeln!(f, "\nGPUs\n  none: {error}")?,
        }
        writeln!(f, "\nSelf-test")?;
        self.steps
            .iter()
            .try_for_each(|step| writeln!(f, "  {}", step.to_string().replace('\n', "\n    ")))
    }
}

/// A label, and text whose later lines stay under its first.
fn row(
    f: &mut fmt::Formatter<'_>,
    label: impl fmt::Display,
    text: impl fmt::Display,
) -> fmt::Result {
    writeln!(
        f,
        "  {label:<18}{}",
        text.to_string().replace('\n', &format!("\n{:20}", ""))
    )
}
