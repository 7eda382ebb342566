//! The path from a program to compiled code: gather the headers, try the cache, run NVRTC.

use std::path::Path;

use crate::{
    CacheStatus, Compiled, Error, Options, Program, Result,
    cache::Key,
    codegen::Request,
    help::help,
    include::Unit,
    nvrtc::{self, Job},
};

/// Compiles `program`, with `preamble` placed before its first line.
pub(crate) fn compile(
    program: &Program,
    options: &Options,
    request: Request,
    preamble: &str,
) -> Result<Compiled> {
    let options = options.settle()?;
    let request = Request {
        arch: options.arch,
        output: options.output,
        ..request
    };
    request.wanted_arch()?;
    program
        .name_expressions
        .iter()
        .try_for_each(|name| check_name_expression(name))?;

    let library = cuda_sys::nvrtc::locate().map_err(Error::load)?;
    let gather = || Unit::gather(program, &options, &library, preamble);
    let key_of = |unit: &Unit, library: &Path| {
        Key::new(
            unit,
            &options.flags,
            &program.name_expressions,
            request,
            library,
        )
    };
    let mut unit = gather()?;

    let slot = match (&options.cache, &unit.untracked) {
        (None, _) => Err("the cache is off".to_owned()),
        (_, Some(reason)) => Err(reason.clone()),
        (Some(cache), None) => key_of(&unit, &library)
            .map(|key| (cache, key))
            .map_err(|cause| format!("cannot identify the compiler or its headers: {cause}")),
    };
    if let Some(hit) = slot.as_ref().ok().and_then(|(cache, key)| cache.load(key)) {
        log::debug!("{}: cache hit", program.name);
        return Ok(hit);
    }

    let codegen = request.choose(nvrtc::version()?, &nvrtc::supported_archs()?)?;
    unit.serve_driver_header()?;
    let mut compiled = loop {
        let job = Job {
            name: &program.name,
            unit: &unit,
            flags: &options.flags,
            name_expressions: &program.name_expressions,
            codegen,
        };
        let error = match job.run() {
            Ok(compiled) => break compiled,
            Err(error) => error,
        };
        let log = error.log().unwrap_or_default();
        if !unit.include_implicitly(log) {
            let help = help(log, &unit.search_dirs);
            return Err(error.with_help(help));
        }
    };

    let stored = slot.and_then(|(cache, key)| {
        // NVRTC looks for missing headers itself, so one may have appeared since the key was made.
        let loaded = cuda_sys::nvrtc::library().map_err(|cause| cause.to_string())?;
        if gather()
            .ok()
            .and_then(|unit| key_of(&unit, loaded.path()).ok())
            != Some(key)
        {
            return Err("a header or the compiler changed during compilation".to_owned());
        }
        cache
            .store(&key, &compiled)
            .map_err(|cause| format!("cannot write to {}: {cause}", cache.dir().display()))
    });
    if let Err(reason) = stored {
        compiled.cache_status = CacheStatus::NotCached(reason);
    }
    log::debug!("{}: compiled, {:?}", program.name, compiled.cache_status);
    Ok(compiled)
}

/// NVRTC pastes each expression into a line of source, which it must not be able to leave.
fn check_name_expression(name: &str) -> Result<()> {
    let escapes = name.contains(char::is_control) || name.ends_with('\\') || name.contains("/*");
    if name.trim().is_empty() || escapes {
        return Err(Error::invalid(format!(
            "{name:?} is not a name expression; write it like saxpy, ns::scale<float> or &table"
        )));
    }
    Ok(())
}
