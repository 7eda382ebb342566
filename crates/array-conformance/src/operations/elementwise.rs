//! Functions of the elements at one place.

use cuda_array::{Array, ArrayDevice, Result};
use cuda_kernel_builder::ScalarType;

use super::{Added, Operation, operations};
use crate::Verdict;
use crate::host::{Expected, Host, broadcast};
use crate::program::{Id, Step, TestProgram};
use crate::scalar::{self, Estimate, Value};
use crate::typed::{FULL_TYPES, Native, Typed};

/// A method whose operands are all arrays. They have one type, but for `select`'s last.
pub(crate) struct Function {
    pub(crate) operation: Operation,
    pub(crate) operands: usize,
    pub(crate) apply: fn(&ArrayDevice, &[&Typed]) -> Result<Typed>,
}

macro_rules! functions {
    (
        unary { $($unary_class:ident: $($unary:ident)+;)* }
        binary { $($binary_class:ident: $($binary:ident $(= $method:ident)?)+;)* }
        other |$x:ident, $all:ident| { $($class:ident: $name:ident, $operands:literal, $body:expr;)* }
    ) => {
        pub(crate) const FUNCTIONS: &[Function] = &[
            $($(functions!(@ $unary_class, $unary, 1, |x, all| x.$unary()),)+)*
            $($(functions!(@binary $binary_class, $binary, $($method)? $binary),)+)*
            $(functions!(@ $class, $name, $operands, |$x, $all| $body),)*
        ];
    };
    (@binary $class:ident, $name:ident, $method:ident $($default:ident)?) => {
        functions!(@ $class, $name, 2, |x, all| x.$method(all[1].get::<T>())?)
    };
    (@ $class:ident, $name:ident, $operands:literal, |$x:ident, $all:ident| $body:expr) => {
        Function {
            operation: Operation { name: stringify!($name), types: types!($class), add: function },
            operands: $operands,
            apply: on_arrays!($class, T, |$x, $all| $body),
        }
    };
}

functions! {
    unary {
        Number: abs sign;
        Inexact: sqrt exp ln sin cos tan sinh cosh tanh is_nan is_infinite is_finite norm_sqr;
        Inexact: exp_m1 log2 log10 ln_1p asin acos atan asinh acosh atanh round;
        Float: cbrt exp2 erf lgamma floor ceil trunc;
        Complex: real imag conj arg;
    }
    binary {
        Element: equal not_equal;
        Ordered: less less_equal greater greater_equal minimum maximum;
        Number: add = try_add sub = try_sub mul = try_mul div = try_div pow;
        Real: rem = try_rem;
        Logical: and = try_bitand or = try_bitor xor = try_bitxor;
        Integer: shl = try_shl shr = try_shr;
        Float: atan2 hypot copysign;
    }
    other |x, all| {
        Number: neg, 1, -x;
        Logical: not, 1, !x;
        Float: from_parts, 2, Array::from_parts(x, all[1].get::<T>())?;
        Float: mul_add, 3, x.mul_add(all[1].get::<T>(), all[2].get::<T>())?;
        Element: select, 3, all[2].get::<bool>().select(x, all[1].get::<T>())?;
    }
}

operations! {
    cast: Element, cast;
    clamp: Ordered, clamp;
}

/// Applies `at` to the elements that broadcasting brings together.
fn pointwise<E: Into<Estimate>>(inputs: &[&Host], at: impl Fn(&[Value]) -> E) -> Expected {
    let join = |shape: Vec<_>, input: &&Host| broadcast(&shape, &input.shape).expect("partners");
    let mut values = [Value::Int(0); 3];
    Expected::new(&inputs.iter().fold(Vec::new(), join), |place| {
        for (value, input) in values.iter_mut().zip(inputs) {
            *value = input.at(place);
        }
        at(&values[..inputs.len()])
    })
}

impl Function {
    pub(crate) fn named(name: &str) -> &'static Self {
        let function = FUNCTIONS.iter().find(|f| f.operation.name == name);
        function.expect("a function's name")
    }

    pub(crate) fn operand_type(&self, index: usize, first: ScalarType) -> ScalarType {
        if (self.operation.name, index) == ("select", 2) {
            ScalarType::Bool
        } else {
            first
        }
    }

    pub(crate) fn call(&self, program: &mut TestProgram, inputs: &[Id]) -> Verdict<Id> {
        let name = self.operation.name;
        program.push(Step::new(name, inputs, self.apply, move |inputs| {
            pointwise(inputs, |values| {
                scalar::apply(name, inputs[0].element, values)
            })
        }))
    }
}

fn function(program: &mut TestProgram, name: &'static str, x: Id) -> Added {
    let function = Function::named(name);
    let (mut inputs, mut shape) = (vec![x], program.shape(x));
    for index in 1..function.operands {
        let partner = program.partner(function.operand_type(index, program.element(x)), &shape)?;
        shape = broadcast(&shape, &program.shape(partner)).expect("a partner");
        inputs.push(partner);
    }
    if inputs.len() > 1 && program.one_in(3) {
        inputs.swap(0, 1);
    }
    function.call(program, &inputs).map(Some)
}

pub(crate) fn cast_to(program: &mut TestProgram, x: Id, element: ScalarType) -> Verdict<Id> {
    program.push(Step::new(
        "cast",
        &[x],
        move |device, all| {
            with_type!(Element, element, U => {
                on_arrays!(Element, T, |x, all| x.cast::<U>())(device, all)
            })
        },
        // Checking rounds every expected value to the result's type.
        |inputs| pointwise(inputs, |values| values[0]),
    ))
}

fn cast(program: &mut TestProgram, _: &str, x: Id) -> Added {
    let element = program.pick(FULL_TYPES);
    cast_to(program, x, element).map(Some)
}

fn clamp(program: &mut TestProgram, _: &str, x: Id) -> Added {
    let element = program.element(x);
    let [low, high] = [(); 2].map(|()| program.any_value(element));
    let bound = move |name, value, bound| scalar::apply(name, element, &[value, bound]).value;
    let step = Step::new(
        format!("clamp({low:?}, {high:?})"),
        &[x],
        on_arrays!(Ordered, T, |x, all| x
            .clamp(T::from_value(low), T::from_value(high))),
        move |inputs| {
            pointwise(inputs, |x| {
                bound("minimum", bound("maximum", x[0], low), high)
            })
        },
    );
    program.push(step).map(Some)
}
