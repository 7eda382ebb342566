"""Writes the operands of the accuracy sweep, with results that mpmath computes.

    python generate.py values.bin                           # the committed file
    python generate.py --seed 7 --count 20000 /tmp/more.bin # for MANAGED_CUDA_TEST_VALUES

The file is a list of sections. Each has a line `FUNCTION TYPE COUNT OPERAND_PARTS RESULT_PARTS`
and then its records, in little-endian order. A record holds the operands' parts, the result's parts
rounded to the type, and for each of those a signed byte: what rounding lost, in 1/200 ulp, rounded
away from zero. Operands are finite; the sweep has tables for infinities and NaN.
"""

import argparse
import math
import random
import struct
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from mpmath import mp

mp.prec = 400

Exact = Any  # one of mpmath's real or complex numbers
Parts = tuple[float, ...]

# The manual bounds the error of a complex power while |b ln a| and |b| are at most these.
POWER_REACH = 2**14
GREATEST_EXPONENT = 2**100


@dataclass(frozen=True)
class Format:
    name: str
    code: str
    digits: int
    top: int  # every number is below 2**top

    @property
    def bottom(self) -> int:
        """The exponent of the least subnormal number."""
        return 3 - self.top - self.digits

    @property
    def greatest(self) -> float:
        return math.ldexp(1 - 2.0**-self.digits, self.top)

    def round(self, exact: Exact) -> tuple[float, int]:
        """The nearest number, and what was lost."""
        size = mp.mag(exact) if mp.isnormal(exact) else 0
        if mp.isnan(exact) or mp.isinf(exact) or exact == 0:
            return float(exact), 0
        sign = int(mp.sign(exact))
        if size < self.bottom - 9:
            return sign * 0.0, sign
        unit = int(max(size - self.digits, self.bottom))
        units = mp.ldexp(exact, -unit)
        nearest = mp.nint(units)
        if abs(mp.ldexp(nearest, unit)) > self.greatest:
            return sign * math.inf, 0
        lost = units - nearest
        steps = 0 if abs(lost) < 2.0**-250 else int(mp.sign(lost) * mp.ceil(abs(lost) * 200))
        return math.copysign(math.ldexp(int(nearest), unit), sign), steps

    def finite(self, x: Exact) -> float:
        """The nearest finite number. A zero keeps its sign."""
        if x == 0:
            return float(x)
        return max(-self.greatest, min(self.greatest, self.round(mp.mpf(x))[0]))

    def edges(self) -> list[float]:
        normal, ulp = math.ldexp(1, 2 - self.top), 2.0**-self.digits
        least, root = math.ldexp(1, self.bottom), math.ldexp(1, self.top // 2)
        return [least, normal, 1 / root, 1 - ulp, 1.0, 1 + 2 * ulp, 2.0, root, self.greatest]


FORMATS = [Format("f32", "f", 24, 128), Format("f64", "d", 53, 1024)]

REAL: dict[str, Callable[..., Exact]] = {
    "sqrt": mp.sqrt,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "exp": mp.exp,
    "exp2": lambda x: mp.exp(x * mp.ln2),
    "exp_m1": mp.expm1,
    "ln": mp.ln,
    "log2": lambda x: mp.ln(x) / mp.ln2,
    "log10": mp.log10,
    "ln_1p": mp.log1p,
    **{name: getattr(mp, name) for name in ["sin", "cos", "tan", "asin", "acos", "atan"]},
    **{name: getattr(mp, name) for name in ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]},
    "erf": lambda x: mp.erf(x) if abs(x) < 30 else mp.sign(x),
    "lgamma": lambda x: mp.inf if x < 0 and mp.isint(x) else mp.loggamma(x).real,
    "div": lambda a, b: a / b,
    "pow": lambda a, b: (
        mp.exp(b * mp.ln(abs(a))) * (1 if a > 0 else (-1) ** int(b % 2) if mp.isint(b) else mp.nan)
    ),
    "atan2": mp.atan2,
    "hypot": mp.hypot,
}
ARCS = ["asin", "acos", "atan", "asinh", "acosh", "atanh"]
COMPLEX: dict[str, Callable[..., Exact]] = {
    "abs": abs,
    "arg": mp.arg,
    **{name: getattr(mp, name) for name in ["sqrt", "exp", "ln", "sin", "cos", "tan"]},
    **{name: getattr(mp, name) for name in ["sinh", "cosh", "tanh"]},
    **{name: getattr(mp, name) for name in [*ARCS, "sign"]},
    **{name: REAL[name] for name in ["exp_m1", "ln_1p", "log2", "log10"]},
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "pow": lambda a, b: mp.exp(b * mp.ln(a)),
}
BINARY = {"mul", "div", "pow", "atan2", "hypot"}
POLES: dict[str, list[Parts]] = {
    "atanh": [(1, 0), (-1, 0)],
    "atan": [(0, 1), (0, -1)],
    "ln_1p": [(-1, 0)],
}

# Where the textbook's complex square root and sine overflow or underflow in f32.
TEXTBOOK_FAILURES: list[Parts] = [(3e38, 2e38), (0.0, 1e-45), (0.0, 100.0)]

# Operands whose result is near a given whole number.
INVERSES: dict[str, Callable[[int], Exact]] = {
    "cbrt": lambda n: mp.mpf(n) ** 3,
    "exp2": lambda n: mp.log(n, 2),
    "log2": lambda n: mp.mpf(2) ** (n % 240 - 120),
    "log10": lambda n: mp.mpf(10) ** (n % 74 - 37),
}


class Dice(random.Random):
    """Draws operands where functions go wrong, and ordinary ones."""

    format: Format

    def signed(self, x: Exact) -> float:
        return self.format.finite(x) * self.choice([-1, 1])

    def sized(self, low: int, high: int) -> float:
        """A number from 2**low to 2**high, of either sign."""
        return self.signed(mp.ldexp(self.uniform(1, 2), self.randrange(low, high)))

    def beside(self, x: Exact) -> float:
        """A number within two ulp of `x`."""
        return self.format.finite(x * (1 + self.randint(-2, 2) * mp.ldexp(1, -self.format.digits)))

    def real(self) -> float:
        form = self.format
        overflow = form.top * math.log(2)
        kinds: list[Callable[[], float]] = [
            lambda: self.sized(form.bottom, form.top),
            lambda: self.sized(form.bottom, form.bottom + 2 * form.digits),
            lambda: self.sized(form.top - 3, form.top),
            lambda: self.sized(-30, 30),
            lambda: self.signed(self.uniform(0, 1)),
            lambda: self.signed(self.uniform(0, 4)),
            lambda: self.signed(self.uniform(0, 25)),
            lambda: self.signed(1 + self.sized(-form.digits, 0)),
            lambda: self.signed(self.uniform(0, 2.3) * overflow),
            lambda: self.signed(self.choice([overflow, form.top]) + self.sized(-12, 5)),
            lambda: self.signed(mp.pi / 2 * self.randint(1, 2 ** self.randint(1, 40))),
        ]
        return self.choice(kinds)()

    def whole(self) -> int:
        return self.randint(2, 2 ** self.randint(2, 12))

    def pair(self) -> Parts:
        """The parts of a complex number, or two operands."""
        x, angle = self.real(), self.uniform(-math.pi, math.pi)
        kinds: list[Callable[[], Parts]] = [
            lambda: (x, self.real()),
            lambda: (x, self.real()),
            lambda: (x, self.signed(x * mp.mpf(self.sized(-3, 3)))),
            lambda: (x, self.signed(0.0)),
            lambda: (self.signed(self.uniform(0, 4)), self.signed(self.uniform(0, 4))),
            lambda: (self.beside(mp.cos(angle)), self.beside(mp.sin(angle))),
        ]
        return self.choice(kinds)()[:: self.choice([-1, 1])]

    def logarithm(self) -> float:
        """The logarithm of a number in the range, or just beyond it."""
        span = self.uniform(self.format.bottom - 2, self.format.top + 2) * math.log(2)
        return self.choice([span, self.uniform(-3, 3)])

    def real_operands(self, name: str) -> Parts:
        finite, special = self.format.finite, self.random() < 0.3
        if name in INVERSES and special:
            return (self.beside(INVERSES[name](self.whole())),)
        if name == "hypot" and special:
            size, angle = self.whole(), self.uniform(0, 7)
            return (finite(size * mp.cos(angle)), finite(size * mp.sin(angle)))
        if name == "pow" and special:
            root = self.choice([3, 5, -3, self.uniform(-8, 8)])
            return (self.beside(mp.mpf(self.whole()) ** root), finite(1 / mp.mpf(root)))
        if name == "pow" and self.random() < 0.8:
            a = self.real()
            b = self.logarithm() / (mp.ln(abs(a)) or 1)
            return (a, finite(mp.nint(b) if a < 0 else b))
        if name in BINARY:
            return self.pair()
        # Most operands are drawn again until they lie in the function's domain.
        while True:
            x = self.real()
            if not mp.isnan(real_result(name, (x,))) or self.random() < 0.05:
                return (x,)

    def complex_operands(self, name: str) -> Parts:
        a, finite = self.pair(), self.format.finite
        if name not in BINARY:
            return a
        if self.random() < 0.3:
            return a + self.pair()
        if name == "pow":
            logarithm = mp.ln(mp.mpc(*a)) or 1
            b = self.choice(
                [
                    mp.mpc(self.logarithm(), self.sized(-3, 14)) / logarithm,
                    mp.mpc(self.logarithm(), self.sized(-3, 3)) / logarithm,
                    mp.mpc(self.choice([0.5, -0.5, self.uniform(-4, 4)])),
                    mp.mpc(self.randint(-4, 4)),
                    mp.mpc(self.randint(-200, 200)),
                ]
            )
        else:
            result = mp.mpc(*self.pair()) or 1
            b = result / mp.mpc(*a) if name == "mul" else mp.mpc(*a) / result
        return (*a, finite(b.real), finite(b.imag))

    def edge_operands(self, name: str, is_complex: bool) -> Iterator[Parts]:
        edges = self.format.edges()
        least, *_, greatest = edges
        if is_complex and name in BINARY:
            for parts in product([least, 1.0, greatest], repeat=4):
                yield tuple(map(self.signed, parts))
        elif is_complex or name in BINARY:
            for parts in product([0.0, *edges], repeat=2):
                yield tuple(map(self.signed, parts))
            for parts in TEXTBOOK_FAILURES:
                yield tuple(map(self.format.finite, parts))
        else:
            yield from ((sign * x,) for x in edges for sign in [1, -1])


def real_result(name: str, operands: Parts) -> Exact:
    result = REAL[name](*map(mp.mpf, operands))
    return mp.nan if isinstance(result, mp.mpc) else result


def complex_result(name: str, form: Format, parts: Parts) -> list[Exact]:
    """The result's parts. mpmath has one zero, so a tiny number stands in for each signed one:
    that picks the side of a branch cut, and the sign of a part that is zero."""

    def at(numbers: list[Exact]) -> list[Exact]:
        # mpmath bounds the error of these in the plane, so a small part needs many more bits.
        spread = sum(max(2 * mp.mag(x), -mp.mag(x)) for x in numbers if x) if name in ARCS else 0
        operands = [mp.mpc(*numbers[n : n + 2]) for n in range(0, len(numbers), 2)]
        with mp.extraprec(spread):
            result = COMPLEX[name](*operands)
        return [result] if name in ["abs", "arg"] else [result.real, result.imag]

    exact = at(list(parts))
    if name in BINARY:
        # A part that is smaller than the allowed error may still overflow. It counts as zero.
        error = mp.ldexp(mp.hypot(*exact), 3 - form.digits)
        exact = [mp.zero if form.greatest / 2 < abs(x) < error else x for x in exact]
    if 0 not in parts:
        return exact
    beside = at([x or mp.ldexp(math.copysign(1, x), -9000) for x in parts])
    pairs = zip(exact, beside, strict=True)
    return [near if x else mp.ldexp(mp.sign(near), -9000) for x, near in pairs]


def is_covered(name: str, is_complex: bool, parts: Parts) -> bool:
    """Whether these operands are neither in the sweep's tables nor beyond the manual's bound."""
    if not is_complex:
        return 0 not in parts
    if not any(parts[:2]) or not any(parts[-2:]) or parts in POLES.get(name, []):
        return False
    if name != "pow":
        return True
    a, b = mp.mpc(*parts[:2]), mp.mpc(*parts[2:])
    return bool(abs(b * mp.ln(a)) <= POWER_REACH and abs(b) <= GREATEST_EXPONENT)


def section(name: str, is_complex: bool, form: Format, seed: int, count: int) -> bytes:
    element = f"Complex<{form.name}>" if is_complex else form.name
    dice = Dice(f"{seed} {name} {element}")
    dice.format = form
    draw = dice.complex_operands if is_complex else dice.real_operands
    operands = [*dice.edge_operands(name, is_complex), *(draw(name) for _ in range(count))]
    records = []
    for parts in operands:
        if is_covered(name, is_complex, parts):
            exact = complex_result(name, form, parts) if is_complex else [real_result(name, parts)]
            results, lost = zip(*map(form.round, exact), strict=True)
            layout = f"<{len(parts) + len(results)}{form.code}{len(lost)}b"
            records.append(struct.pack(layout, *parts, *results, *lost))
    line = f"{name} {element} {len(records)} {len(operands[0])} {len(results)}\n"
    return line.encode() + b"".join(records)


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes the values of the accuracy sweep.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200, help="operands drawn for each function")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    functions = [(name, False) for name in REAL] + [(name, True) for name in COMPLEX]
    with ProcessPoolExecutor() as pool:
        sections = [
            pool.submit(section, name, is_complex, form, arguments.seed, arguments.count)
            for form in FORMATS
            for name, is_complex in functions
        ]
        arguments.output.write_bytes(b"".join(each.result() for each in sections))


if __name__ == "__main__":
    main()
