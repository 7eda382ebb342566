//! Leaves a kernel with as few coordinates as it needs.

use super::{Form, FusedKernel, Operation, Output};

impl FusedKernel {
    /// Drops axes of extent 1 and merges neighbours that every form steps through as one.
    pub fn shrink_domain(&mut self) {
        if self.domain.is_empty() {
            self.insert_axis(0, 1);
        }
        for axis in (0..self.domain.len()).rev() {
            if self.domain[axis] == 1 && self.domain.len() > 1 {
                self.remove_axis(axis);
            }
        }
        self.sort_reduced_axes();
        for inner in (1..self.domain.len()).rev() {
            let (outer, extent) = (inner - 1, self.domain[inner]);
            let continues = |form: &Form| {
                form.steps[inner].checked_mul(extent as i64) == Some(form.steps[outer])
            };
            if inner != self.kept() && self.forms.iter().all(continues) {
                self.domain[inner] *= self.domain[outer];
                self.remove_axis(outer);
            }
        }
    }

    /// Reduces in the order in which the first input lies in memory, unless positions are asked for.
    fn sort_reduced_axes(&mut self) {
        let structure = &self.structure;
        if structure.reduced_axes < 2 || structure.outputs.iter().any(Output::has_position) {
            return;
        }
        let mut operations = structure.instructions.iter().map(|one| &one.operation);
        let finds = |operation: &Operation| matches!(*operation, Operation::Reduce(op, _) if Output::new(0, Some(op)).has_position());
        if operations.clone().any(finds) {
            return;
        }
        let Some(address) = operations.find_map(|operation| match operation {
            Operation::Load(load) => Some(load.address),
            _ => None,
        }) else {
            return;
        };
        let rank = self.domain.len();
        for axis in self.kept()..rank {
            let steps = &self.forms[address].steps;
            if steps[axis..rank].contains(&0) {
                return;
            }
            let widest = (axis..rank)
                .rev()
                .max_by_key(|&each| steps[each].unsigned_abs());
            let widest = widest.unwrap_or(axis);
            self.domain.swap(axis, widest);
            for form in &mut self.forms {
                form.steps.swap(axis, widest);
            }
        }
    }

    /// Makes zeros of the forms that no output depends on, so that they keep no axes apart.
    pub(crate) fn clear_unused_forms(&mut self) {
        let (needed, mut used) = (self.needed(), vec![false; self.forms.len()]);
        for value in (0..needed.len()).filter(|&value| needed[value]) {
            self.forms_of(value).for_each(|form| used[form] = true);
        }
        if let Some(layout) = self.layout() {
            used[layout] = self.structure.outputs.iter().any(|output| output.per_point);
        }
        for (number, quotient) in self.structure.quotients.iter().enumerate().rev() {
            let (column, mut forms) = (self.domain.len() + number, self.forms.iter().zip(&used));
            used[quotient.dividend] |= forms.any(|(form, &used)| used && form.step(column) != 0);
        }
        for (form, _) in self.forms.iter_mut().zip(used).filter(|(_, used)| !used) {
            *form = Form::default().widened(form.steps.len());
        }
    }

    /// Leaves the first point of each row.
    pub(crate) fn drop_reduced_axes(&mut self) {
        while self.structure.reduced_axes > 0 {
            self.remove_axis(self.domain.len() - 1);
        }
    }

    /// Adds an axis along which no form moves.
    pub(crate) fn insert_axis(&mut self, axis: usize, extent: usize) {
        self.domain.insert(axis, extent);
        for form in &mut self.forms {
            form.steps.insert(axis, 0);
        }
    }

    fn remove_axis(&mut self, axis: usize) {
        self.structure.reduced_axes -= u8::from(axis >= self.kept());
        self.domain.remove(axis);
        self.remove_column(axis);
    }

    /// Takes the steps of one coordinate out of every form.
    pub fn remove_column(&mut self, column: usize) {
        for form in &mut self.forms {
            form.steps.remove(column);
        }
    }
}
