//! The built-in methods of slices, arrays and views.

use crate::describe::tree::Operator::{Le, Lt};
use crate::lower::number::Number;
use crate::lower::places::Sort;
use crate::lower::sites::Format;
use crate::lower::value::{Adaptor, Division, Kind, Place, Value};
use crate::lower::{Flow, Lowering};

impl Lowering {
    pub(super) fn slice_method(&mut self, name: &str, arguments: &[Value]) -> Flow<Value> {
        let [receiver, others @ ..] = arguments else {
            return self.unknown(name);
        };
        let (place, zero) = (self.innermost(receiver.clone())?, Number::size(0));
        let (len, whole) = (self.len(&place)?, Value::Reference(place.clone()));
        Ok(match (name, others) {
            ("len", []) => len.into(),
            ("get" | "get_mut", [index]) => self.subscript(&place, index.clone(), false)?,
            ("iter" | "iter_mut", []) => {
                Value::Record(Kind::Sequence(Adaptor::Elements), vec![whole])
            }
            (
                "chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut" | "windows",
                [Value::Number(size)],
            ) => {
                let (adaptor, message): (_, Format) = match name {
                    "windows" => (Adaptor::Windows, |_| "window size must be non-zero".into()),
                    "chunks" | "chunks_mut" => {
                        (Adaptor::Chunks, |_| "chunk size must be non-zero".into())
                    }
                    _ => (Adaptor::ExactChunks, |_| {
                        "chunk size must be non-zero".into()
                    }),
                };
                let is_positive = self.compare(&zero, Lt, size);
                self.require(&is_positive, message, &[])?;
                Value::Record(Kind::Sequence(adaptor), vec![whole, size.clone().into()])
            }
            ("split_at" | "split_at_mut", [Value::Number(middle)]) => {
                let fits = self.compare(middle, Le, &len);
                self.require(
                    &fits,
                    |v| format!("the split at {} is outside length {}", v[0], v[1]),
                    &[middle.clone(), len.clone()],
                )?;
                Value::tuple(
                    [
                        self.slice(&place, &zero, middle)?,
                        self.slice(&place, middle, &len)?,
                    ]
                    .map(Value::Reference),
                )
            }
            ("indices", []) => {
                let count = self.array_len(&place)?;
                self.array_by(count, &mut |_, k| Ok(k.clone().into()))?
            }
            ("map", [change]) => {
                let (change, count) = (
                    self.variable(change.clone(), true)?,
                    self.array_len(&place)?,
                );
                let mut apply = |this: &mut Self, k: &Number| {
                    let element = this
                        .element(&place, k)
                        .and_then(|element| this.load(&element))?;
                    this.call_closure(&change, &[element])
                };
                if !self.is_uniform {
                    return self.array_by(count, &mut apply);
                }
                // In a loop, each element's call of `shared` would get the same memory.
                let elements = (0..count)
                    .map(|k| apply(self, &Number::size(k)))
                    .collect::<Flow<_>>()?;
                self.array(elements)?
            }
            ("by_position" | "by_warp" | "strided", []) => {
                let first = self.element(&place, &zero)?;
                let has_rows = matches!(self.sort(&first), Sort::Array(_));
                let elements = if has_rows && name != "by_position" {
                    self.flattened(&place)?
                } else {
                    place
                };
                let kind = match name {
                    "by_warp" => Kind::Parts(Division::ByWarp),
                    "strided" => Kind::Parts(Division::Strided),
                    _ if has_rows => Kind::Parts(Division::ByRow),
                    _ => Kind::Sequence(Adaptor::Elements),
                };
                Value::Record(kind, vec![Value::Reference(elements)])
            }
            _ => return self.unknown(name),
        })
    }

    pub(super) fn view_method(&mut self, name: &str, arguments: &[Value]) -> Flow<Value> {
        match (name, arguments) {
            ("shape", [Value::Record(Kind::View, fields)]) => self.array(fields[1..].to_vec()),
            ("as_slice", [Value::Record(Kind::View, fields)]) => Ok(fields[0].clone()),
            ("get", [view, at]) => self.in_view(&view.clone().into(), at.clone(), false),
            _ => self.unknown(name),
        }
    }

    /// As `subscript`, for coordinates. The launch has checked that the shape fits the buffer.
    pub(in crate::lower) fn in_view(
        &mut self,
        view: &Place,
        at: Value,
        is_checked: bool,
    ) -> Flow<Value> {
        let Value::Record(Kind::View, fields) = self.load(view)? else {
            return self.unexpected("a view");
        };
        let (elements, extents) = (
            self.innermost(fields[0].clone())?,
            self.numbers(fields[1..].to_vec())?,
        );
        let (at, mut index, mut is_inside) =
            (Place::from(at), Number::size(0), Number::truth(true));
        for (axis, extent) in extents.iter().enumerate() {
            let mut coordinate = self
                .element(&at, &Number::size(axis))
                .and_then(|place| self.load_number(&place))?;
            if is_checked {
                coordinate = self.check_index(&coordinate, extent)?;
            } else {
                let fits = self.compare(&coordinate, Lt, extent);
                is_inside = self.connect(&is_inside, true, &fits);
            }
            index = self.advance(&coordinate, &index, extent);
        }
        let element = Value::Reference(self.element(&elements, &index)?);
        if is_checked {
            Ok(element)
        } else {
            self.option_if(&is_inside, &mut |_| Ok(element.clone()))
        }
    }
}
