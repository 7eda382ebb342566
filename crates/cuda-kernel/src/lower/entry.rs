//! A kernel's entry: its parameters, and what comes before and after its body.
//!
//! The parameters are those of the launch's words that the kernel uses, then the buffers, then the
//! ticket and the record if it can panic or print, and last any shared memory of the launch's size.

use cuda_basic_types::ErrorKind;
use cuda_kernel_ir::ScalarType::U32;
use cuda_kernel_ir::thread::{Build, Function, Parameter, Statement, Type, Unit};
use cuda_kernel_ir::{Dialect, Profile, render};

use super::arguments::Signature;
use super::sites::{self, DONE, TICKET};
use super::value::{Kind, Value};
use super::{Flow, Lowering, barriers, comparisons, with_room};
use crate::launch::domain::group_size;
use crate::launch::report::Site;
use crate::launch::{Definition, ENTRY};
use crate::{Error, Result};

/// No device has larger blocks.
const MOST_THREADS: usize = 1024;
/// The arrays of one thread on CUDA.
const MOST_PRIVATE_BYTES: usize = 256 << 10;
/// OpenCL's drivers for CPUs keep the arrays of a whole group on one stack, and crash if that overflows.
const MOST_GROUP_BYTES: usize = 2 << 20;

/// What a launcher needs of a kernel.
pub(crate) struct Lowered {
    pub(crate) name: &'static str,
    pub(crate) source: String,
    pub(crate) group_size: [u32; 3],
    /// The position and the size of each word that is passed.
    pub(crate) passed: Vec<(usize, usize)>,
    /// It takes the ticket and the record if there are any.
    pub(crate) sites: Vec<Site>,
    pub(crate) prints: bool,
    parameter_bytes: usize,
    shared_bytes: usize,
    /// The size of one thread's arrays.
    private_bytes: usize,
}

impl Lowered {
    /// Refuses it if it does not fit a device, with this many more bytes of shared memory.
    pub(crate) fn check(&self, profile: &Profile, more_shared: usize) -> Result<()> {
        let most_private = match profile.dialect {
            Dialect::Cuda => MOST_PRIVATE_BYTES,
            _ => MOST_GROUP_BYTES / self.group_size.iter().product::<u32>() as usize,
        };
        let shared = self.shared_bytes.saturating_add(more_shared);
        let needs = [
            (shared, profile.local_bytes, "shared memory"),
            (self.private_bytes, most_private, "arrays for each thread"),
            (self.parameter_bytes, profile.parameter_bytes, "arguments"),
        ];
        let Some((bytes, most, what)) = needs.into_iter().find(|need| need.0 > need.1) else {
            return Ok(());
        };
        let name = self.name;
        let message =
            format!("kernel `{name}` needs {bytes} bytes of {what}, and the limit is {most}");
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

/// Lowers a kernel. `is_flat` says that it is a thread kernel over one axis.
pub(crate) fn lower(kernel: &Definition, is_flat: bool, dialect: Dialect) -> Result<Lowered> {
    let subject = format!("kernel `{}`", kernel.name);
    if let Some([x, y]) = kernel
        .sides
        .filter(|[x, y]| x.saturating_mul(*y) > MOST_THREADS)
    {
        let message = format!(
            "{subject} has blocks of {x} x {y} threads, and a device allows {MOST_THREADS}"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let lowered = with_room(|| {
        let mut lowering = Lowering::new(subject, kernel.sides);
        lowering.is_cuda = dialect == Dialect::Cuda;
        lowering.kernel(kernel, is_flat, dialect)
    })?;
    // These limits are the same on every CUDA device.
    if dialect == Dialect::Cuda {
        lowered.check(&Profile::CUDA, 0)?;
    }
    Ok(lowered)
}

impl Lowering {
    fn kernel(mut self, kernel: &Definition, is_flat: bool, dialect: Dialect) -> Flow<Lowered> {
        let (group_size, mut signature) = (group_size(kernel, is_flat), Signature::default());
        self.locate_thread(group_size, is_flat, &mut signature.words);
        let body = self.apart(|this| {
            this.leave_if_outside(kernel)?;
            let first = Value::Record(Kind::Position, Vec::new());
            let mut arguments = vec![match this.is_uniform {
                true => Value::Reference(first.into()),
                false => first,
            }];
            for (role, ty) in (kernel.parameters)() {
                arguments.push(this.argument(role, ty, &mut signature)?);
            }
            this.call_function((kernel.callee)(), arguments)
        })?;
        let body = match self.is_uniform {
            true => barriers::place(&body.statements, &self.phases, dialect),
            false => body.statements,
        };
        self.push(Statement::Block(Some(DONE.into()), body));
        if let Some(details) = self.declare_failure() {
            self.report_panic(details);
        }

        let (mut parameters, mut passed) = (Vec::new(), Vec::new());
        for (position, word) in signature.words.into_iter().enumerate() {
            if let Some((name, ty)) = word {
                parameters.push(Parameter::Value(name, ty.into()));
                passed.push((position, ty.size()));
            }
        }
        parameters.extend(signature.buffers);
        if !self.reporting.sites.is_empty() {
            parameters.push(Parameter::Value(TICKET.into(), U32.into()));
            parameters.push(sites::record().into());
        }
        parameters.extend(signature.shared);
        let sizes = parameters.iter().map(|parameter| match parameter {
            Parameter::Value(_, Type::Element(element)) => element.size(),
            _ => size_of::<u64>(),
        });
        let parameter_bytes = sizes.fold(0usize, |end, size| end.next_multiple_of(size) + size);

        let (mut body, [shared_bytes, private_bytes]) = self.declare_all();
        comparisons::hide(&mut self.statements, false);
        body.append(&mut self.statements);
        self.functions.push(Function {
            body,
            // Without this the compiler keeps to 32 registers, and so waits for the loads of a fast
            // version in turn instead of starting them all.
            residents: 1 + u32::from(self.has_versions && !self.is_uniform),
            ..Function::entry(ENTRY, group_size, parameters)
        });
        let (index, functions) = (U32, self.functions);
        let mut source = render::source(&Unit { index, functions }, dialect);
        if kernel.fast_math && dialect == Dialect::Cuda {
            // The first line says how to compile it.
            let end = source.find('\n').unwrap_or(0);
            source.replace_range(..end, "// Compile with --use_fast_math.");
        }
        Ok(Lowered {
            name: kernel.name,
            source,
            group_size,
            passed,
            sites: self.reporting.sites,
            prints: self.reporting.prints,
            parameter_bytes,
            shared_bytes,
            private_bytes,
        })
    }
}
