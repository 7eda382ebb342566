//! `cargo xtask toolkit`: NVIDIA's wheels, unpacked as one toolkit root for each release.

mod fetch;
mod release;

use std::path::{Path, PathBuf};
use std::{fs, io};

use cuda_sys::Component;
use cuda_sys::facts::{self, Companion};
pub(crate) use release::Release;

use crate::libraries::{self, Library};
use crate::{Result, workspace_root};

/// What is installed when no library is named.
pub(crate) const USUAL: &[Component] = &[
    Component::Nvrtc,
    Component::NvJitLink,
    Component::Cufft,
    Component::Cublas,
    Component::Curand,
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The libraries, by their features [default: nvrtc nvjitlink cufft cublas curand]
    libraries: Vec<String>,
    /// The release of CUDA: 12 (12.9), 13 (13.0), 12.0, 12.4, newest, or one in full, such as 12.6.3
    #[arg(long, default_value = "13")]
    cuda: Release,
}

pub(crate) fn run(args: &Args) -> Result {
    let toolkit = Toolkit::open(args.cuda)?;
    let mut wanted = USUAL.to_vec();
    if !args.libraries.is_empty() {
        let named = libraries::named(&args.libraries)?;
        wanted = named.iter().map(|named| named.facts.component).collect();
    }
    toolkit.install(&wanted)?;
    println!("{}", toolkit.root.display());
    Ok(())
}

/// The folder of one release, which grows as libraries are asked for. Other processes wait for it.
pub(crate) struct Toolkit {
    pub(crate) root: PathBuf,
    release: Release,
    /// The metadata of `cuda-toolkit`, which gives the version of each wheel.
    metadata: String,
    _lock: fs::File,
}

impl Toolkit {
    pub(crate) fn open(release: Release) -> Result<Self> {
        let root = workspace_root().join("target/toolkit");
        fs::create_dir_all(&root)?;
        let lock = fs::File::create(root.join(format!("{}.lock", release.folder())))?;
        lock.lock()?;
        let root = root.join(release.folder());
        let kept = root.join("cuda-toolkit.txt");
        if !kept.exists() {
            fs::create_dir_all(&root)?;
            let download = tempfile::tempdir_in(&root)?;
            fetch::pip(&[format!("cuda-toolkit=={release}")], download.path())?;
            let package = (fs::read_dir(download.path())?.next())
                .ok_or("the package cuda-toolkit is empty")??;
            fs::rename(package.path().join("METADATA"), &kept)?;
        }
        Ok(Self {
            metadata: fs::read_to_string(kept)?,
            root,
            release,
            _lock: lock,
        })
    }

    /// Adds the runtime's headers, `components` and what they load, unless they are there.
    pub(crate) fn install(&self, components: &[Component]) -> Result {
        let headers = match self.release.major() {
            facts::Release::Cuda12 => ["cccl-cu12", "nvcc-cu12", "runtime-cu12"],
            facts::Release::Cuda13 => ["cccl", "crt", "runtime"],
        };
        let mut missing = Vec::new();
        for name in headers {
            let package = format!("nvidia-cuda-{name}");
            missing.push(format!("{package}=={}", self.pin(&package)?));
        }
        for component in with_companions(components, self.release.major()) {
            missing.extend(self.wheel(libraries::of(component)?)?);
        }
        let mut installed = self.installed();
        missing.retain(|wheel| !installed.contains(wheel));
        missing.sort();
        missing.dedup();
        if missing.is_empty() {
            return Ok(());
        }

        let root = &self.root;
        eprintln!("installing {} in {}", missing.join(" "), root.display());
        let download = tempfile::tempdir_in(root)?;
        fetch::pip(&missing, download.path())?;
        // CUDA 12 has a folder per wheel under `nvidia`, CUDA 13 a single one.
        for folder in fs::read_dir(download.path().join("nvidia"))? {
            let folder = folder?.path();
            if folder.is_dir() {
                move_contents(&folder, root)?;
            }
        }
        // Written last, so that an interrupted installation is repeated.
        installed.extend(missing);
        crate::write_file(&root.join("wheels.txt"), &installed.join("\n"))
    }

    /// The folders that hold `library`'s headers and those that they include. A large wheel is not
    /// fetched if conda-forge has its headers alone, and micromamba is there to get them.
    pub(crate) fn headers(&self, library: Library) -> Result<Vec<PathBuf>> {
        let mut folders = vec![self.root.join("include")];
        let is_installed = |wheel: String| self.installed().contains(&wheel);
        // The display driver's libraries have conda-forge's package only for their stubs.
        match (library.conda).filter(|_| library.facts.origin != facts::Origin::Driver) {
            Some(package)
                if !self.wheel(library)?.is_none_or(is_installed) && fetch::has_micromamba() =>
            {
                self.install(USUAL)?;
                let version = self.version(library)?;
                folders.push(self.conda(package, &format!("={version}"))?.join("include"));
            }
            _ => self.install(&[library.facts.component])?,
        }
        Ok(folders)
    }

    /// The stub that stands for one of the display driver's libraries, and its package's name.
    ///
    /// Stubs lag behind the wheels, so it is the newest that is no later than this release, or
    /// else the first of its major release.
    pub(crate) fn stub(&self, library: Library) -> Result<(PathBuf, String)> {
        let name = library.name;
        let package = (library.conda).ok_or_else(|| format!("{name} has no stub"))?;
        let [major, minor, _] = self.release.0;
        let minor = minor.max(library.first_stub);
        let folder = self.conda(package, &format!(">={major},<{major}.{}", minor + 1))?;
        let record = (fs::read_dir(self.root.join(package).join("conda-meta"))?.flatten())
            .find_map(|entry| {
                let name = entry.file_name().into_string().ok()?;
                Some(name.strip_suffix(".json")?.rsplit_once('-')?.0.to_owned())
            });
        let file = folder.join(format!("lib/stubs/lib{}.so", library.facts.file.stem));
        Ok((file, record.unwrap_or_default()))
    }

    /// The wheel of `library` as `package==version`. The driver has none.
    pub(crate) fn wheel(&self, library: Library) -> Result<Option<String>> {
        if library.facts.wheel.package.is_empty() {
            return Ok(None);
        }
        let package = library.facts.package(self.release.major());
        Ok(Some(format!("{package}=={}", self.version(library)?)))
    }

    fn version(&self, library: Library) -> Result<&str> {
        match (library.versions.iter()).rfind(|(from, _)| Release(*from) <= self.release) {
            Some((_, version)) => Ok(version),
            None => self.pin(&library.facts.package(self.release.major())),
        }
    }

    fn pin(&self, package: &str) -> Result<&str> {
        pinned_version(&self.metadata, package)
            .ok_or_else(|| format!("CUDA {} has no wheel {package}", self.release).into())
    }

    fn installed(&self) -> Vec<String> {
        let list = fs::read_to_string(self.root.join("wheels.txt")).unwrap_or_default();
        list.lines().map(str::to_owned).collect()
    }

    /// Installs a package of conda-forge apart from the wheels. Returns the parent of `include`.
    fn conda(&self, package: &str, versions: &str) -> Result<PathBuf> {
        let prefix = self.root.join(package);
        let stamp = prefix.join("versions.txt");
        if fs::read_to_string(&stamp).ok().as_deref() != Some(versions) {
            if prefix.exists() {
                fs::remove_dir_all(&prefix)?;
            }
            fetch::conda(&format!("{package}{versions}"), &prefix)?;
            crate::write_file(&stamp, versions)?;
        }
        let target = prefix.join("targets/x86_64-linux");
        Ok(if target.exists() { target } else { prefix })
    }
}

/// Reads a line such as `Requires-Dist: nvidia-cufft==12.0.0.61.*; extra == 'cufft'`.
fn pinned_version<'a>(metadata: &'a str, package: &str) -> Option<&'a str> {
    metadata.lines().find_map(|line| {
        let rule = line
            .strip_prefix("Requires-Dist: ")?
            .strip_prefix(package)?;
        let rule = rule.split(';').next()?;
        // nvJitLink is given as `<14,>=13.5.79`.
        let version = (rule.strip_prefix("=="))
            .or_else(|| Some(rule.strip_prefix('<')?.split_once(">=")?.1))?;
        Some(version.trim().trim_end_matches(".*"))
    })
}

fn with_companions(components: &[Component], major: facts::Release) -> Vec<Component> {
    let mut all = components.to_vec();
    for companion in components.iter().flat_map(|it| it.facts().companions) {
        match *companion {
            Companion::Library(_, from) if major < from => {}
            Companion::Library(other, _) | Companion::RequiredLibrary(other) => {
                all.extend(with_companions(&[other], major));
            }
            Companion::File(_) | Companion::RequiredFile(_) => {}
        }
    }
    all
}

fn move_contents(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let destination = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            move_contents(&entry.path(), &destination)?;
        } else if entry.file_name() != "__init__.py" {
            fs::rename(entry.path(), destination)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_come_from_the_metadata() {
        let metadata = "Requires-Dist: nvidia-a-b==1.2.*; extra == 'b'\n\
                        Requires-Dist: nvidia-a==3.4.*; extra == 'a'\n\
                        Requires-Dist: nvidia-c<14,>=13.5.79; extra == 'c'";
        let found = ["nvidia-a", "nvidia-c", "nvidia-d"].map(|it| pinned_version(metadata, it));
        assert_eq!(found, [Some("3.4"), Some("13.5.79"), None]);
    }

    #[test]
    fn a_library_brings_what_it_loads() {
        let found = with_companions(&[Component::Cufft], facts::Release::Cuda12);
        assert_eq!(found, [Component::Cufft, Component::NvJitLink]);
    }
}
