//! Panics and prints. `launch::report` describes the record that they write.

use cuda_kernel_ir::ScalarType::{U32, U64};
use cuda_kernel_ir::thread::{self, Atomic, Build, Expr, Memory, Name, Space, Statement};

use super::number::Number;
use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::launch::report::{self, Shown, Site};

pub(super) type Format = fn(&[Shown]) -> String;

pub(super) struct Reporting {
    pub(super) sites: Vec<Site>,
    /// The label that a panic leaves by: the end of the phase, or else [`DONE`].
    pub(super) exit: Name,
    /// The most values that a panic shows, if there is any panic.
    pub(super) details: Option<usize>,
    pub(super) prints: bool,
}

/// The label of the end of the kernel's own code.
pub(super) const DONE: &str = "done";
/// The parameter that tells the host which kernel wrote to the record.
pub(super) const TICKET: &str = "ticket";

pub(super) fn record() -> Memory {
    Memory::buffer("record", U64, Space::Global, true)
}

/// The number of the site at which this thread has panicked, or 0.
pub(super) fn failed_site() -> Memory {
    Memory::fixed("failed", U32, Space::Private, &[])
}

pub(super) fn detail(number: usize) -> Memory {
    Memory::fixed(("detail", number), U64, Space::Private, &[])
}

fn heading(site: Expr) -> Expr {
    Expr::variable(TICKET, U32).to(U64) << 32 | site.to(U64)
}

impl Lowering {
    /// A new site's number, counted from 1.
    fn site(&mut self, format: Format, values: &[Number]) -> Expr {
        let types = values.iter().map(|value| value.ty).collect();
        self.reporting.sites.push(Site {
            position: self.position,
            format,
            types,
        });
        Expr::whole(U32, self.reporting.sites.len() as u32)
    }

    pub(super) fn panic<T>(&mut self, format: Format, values: &[Number]) -> Flow<T> {
        let site = self.site(format, values);
        let note = |this: &mut Self| {
            this.store(&failed_site().place(), site);
            for (number, value) in values.iter().enumerate() {
                this.store(&detail(number).place(), value.word());
            }
        };
        match self.is_uniform {
            // The thread may have panicked in a phase already.
            true => self.when(failed_site().place().load().equals(0), note),
            false => note(self),
        }
        self.reporting.details = self.reporting.details.max(Some(values.len()));
        self.push(Statement::Leave(self.reporting.exit));
        Err(Stop::Diverged)
    }

    fn panic_where(
        &mut self,
        condition: &Number,
        outcome: bool,
        format: Format,
        values: &[Number],
    ) -> Flow<()> {
        let arm = &mut |this: &mut Self, holds| {
            if holds == outcome {
                this.panic(format, values)
            } else {
                Ok(Value::UNIT)
            }
        };
        self.branch(condition, arm).map(drop)
    }

    /// Panics unless a condition holds.
    pub(super) fn require(
        &mut self,
        condition: &Number,
        format: Format,
        values: &[Number],
    ) -> Flow<()> {
        self.panic_where(condition, false, format, values)
    }

    /// Panics if a condition holds.
    pub(super) fn forbid(
        &mut self,
        condition: &Number,
        format: Format,
        values: &[Number],
    ) -> Flow<()> {
        self.panic_where(condition, true, format, values)
    }

    pub(super) fn print(&mut self, format: Format, values: &[Number]) -> Flow<()> {
        let (site, record): (_, thread::Place) = (self.site(format, values), record().place());
        self.reporting.prints = true;
        self.once(&mut |this| {
            let (name, words) = (this.new_name("used"), 1 + values.len());
            let used = this.atomic(name, Atomic::Add, &record.at(report::PRINTED), words);
            this.when(used.le(report::LOG_WORDS - words), |this| {
                let all = [heading(site.clone())]
                    .into_iter()
                    .chain(values.iter().map(Number::word));
                for (k, word) in all.enumerate() {
                    this.store(&record.at(&used + (report::LOG + k)), word);
                }
            });
            Ok(())
        })
    }

    /// Declares what a panic is noted in. Returns the most values that one shows, if there is any.
    pub(super) fn declare_failure(&mut self) -> Option<usize> {
        let details = (0..self.reporting.details.unwrap_or(0)).map(detail);
        self.declarations.extend(details.chain([failed_site()]));
        self.reporting.details
    }

    /// Writes this thread's panic to the record, unless another is there.
    pub(super) fn report_panic(&mut self, details: usize) {
        let (site, record) = (failed_site().place().load(), record().place());
        let (first, position) = (record.at(report::FAILED), self.geometry.position.clone());
        // The plain load spares the bus an atomic for each of a million threads.
        self.when(site.differs(0).and(first.load().equals(0)), |this| {
            let before = this.atomic(
                "before",
                Atomic::ExchangeIf(Expr::whole(U64, 0)),
                &first,
                heading(site),
            );
            this.when(before.equals(0), |this| {
                let words = position
                    .iter()
                    .map(Number::word)
                    .chain((0..details).map(|k| detail(k).place().load()));
                for (k, word) in words.enumerate() {
                    this.store(&record.at(report::DETAILS + k), word);
                }
            });
        });
    }
}
