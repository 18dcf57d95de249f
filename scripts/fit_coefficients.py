"""Derives the polynomials of `asc-legalize`, and prints ascfuse/passes/legalize/coefficients.py.

Each is a weighted minimax fit. Its coefficients are rounded to f32 one at a time, lowest first, and the rest are
fitted again to make up for it.
"""

import math
from collections.abc import Iterator

import numpy as np

erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)

LIMITS = {"EXPM1": 0.5, "SINH": 1.0, "TANH": 10.0, "ERF": 4.25, "ERFC": 10.25}
"""Where a polynomial gives way to another formula, or the function has reached its limit in f32."""


def points(low: float, high: float) -> np.ndarray:
    """Chebyshev's points, which crowd at the ends as the error's peaks do."""
    return low + (high - low) * (1 - np.cos((np.arange(1000) + 0.5) * np.pi / 1000)) / 2


def minimax(basis: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Lawson's method: least squares, again and again, with more weight where the error is large."""
    scale, weight = np.abs(basis).max(axis=0), np.ones_like(target)
    solution = np.zeros(basis.shape[1])
    for _ in range(300):
        root = np.sqrt(weight)
        solution = np.linalg.lstsq(basis / scale * root[:, None], target * root, rcond=None)[0] / scale
        weight *= np.abs(basis @ solution - target)
        weight = weight / weight.max() + 1e-9
    return solution


def fit(z: np.ndarray, target: np.ndarray, weight: np.ndarray, degree: int, first: float | None = None):
    """The polynomial p with the least max |weight * (p(z) - target)|, and that error. `first` fixes p(0)."""
    basis, rest = np.vander(z, degree + 1, increasing=True) * weight[:, None], target * weight
    terms = []
    for n in range(degree + 1):
        terms.append(np.float32(first if n == 0 and first is not None else minimax(basis[:, n:], rest)[0]))
        rest = rest - basis[:, n] * float(terms[-1])
    return terms, np.abs(rest).max()


def odd(function, limit: float, degree: int):
    """x * p(x^2), to a relative error."""
    x = points(0, limit)
    return fit(x * x, function(x) / x, x / function(x), degree, first=1)


def saturating(value, complement, limit: float, degree: int, slope: float):
    """s = x + x * p(x^2) with s / sqrt(1 + s^2) = value(x), to a relative error in the value."""
    x = points(0, limit)
    slack = complement(x) * (1 + value(x))
    s = value(x) / np.sqrt(slack)
    return fit(x * x, s / x - 1, slack * x / s, degree, first=slope - 1)


def erf_logit(limit: float, degree: int, relative: float):
    """l = x * p(x^2) with 2 * sigmoid(l) = 1 + erf(x). The error is in units of 2^-24 + relative * (1 + erf(x))."""
    x = points(0, limit)
    tail = erfc(x)
    return fit(x * x, np.log(2 / tail - 1) / x, x * tail * (1 - tail / 2) / (2**-24 + relative * tail), degree)


def polynomials() -> Iterator[tuple[str, str, tuple]]:
    x = points(-LIMITS["EXPM1"], LIMITS["EXPM1"])
    yield "EXPM1", "expm1(x) = x p(x)", fit(x, np.expm1(x) / x, x / np.expm1(x), 6, first=1)
    yield "SIN", "sin(x) = x p(x^2)", odd(np.sin, 1.6, 4)
    x = points(0, 1.6)
    yield "COS", "cos(x) = p(x^2)", fit(x * x, np.cos(x), np.ones_like(x), 4, first=1)
    yield "ATAN", "atan(x) = x p(x^2)", odd(np.arctan, 1, 8)
    yield "ASIN", "asin(x) = x p(x^2)", odd(np.arcsin, 0.5, 5)
    yield "SINH", "sinh(x) = x p(x^2)", odd(np.sinh, LIMITS["SINH"], 3)
    for name, limit, degree in (("TANH", 8, 6), ("TANH_SHORT", 4.5, 2)):
        result = saturating(np.tanh, lambda x: 2 / (1 + np.exp(2 * x)), limit, degree, 1)
        yield name, "tanh(x) = s / sqrt(1 + s^2), s = x + x p(x^2)", result
    for name, limit, degree in (("ERF", 3.8, 9), ("ERF_SHORT", 2.7, 4)):
        yield (
            name,
            "erf(x) = s / sqrt(1 + s^2), s = x + x p(x^2)",
            saturating(erf, erfc, limit, degree, 2 / math.pi**0.5),
        )
    for name, degree, relative in (("ERF_LOGIT", 6, 2**-24), ("ERF_LOGIT_SHORT", 4, 2**-12)):
        unit = f"2^-24 + 2^{math.log2(relative):.0f} (1 + erf(x))"
        yield name, f"1 + erf(x) = 2 sigmoid(x p(x^2)), in units of {unit}", erf_logit(4, degree, relative)
    x = points(0, LIMITS["ERFC"])
    t = x / (x + 2)
    exponent = np.log(erfc(x) / (1 - t)) + x * x
    yield "ERFC", "erfc(x) = exp(t p(t) - x^2) (1 - t), t = x / (x + 2)", fit(t, exponent / t, t, 6)


def pi_parts() -> list[np.float32]:
    """Pi as a sum of three positive parts, of which the first two have 8 bits at most."""
    first = math.floor(math.pi * 2**6) / 2**6
    second = math.floor((math.pi - first) * 2**17) / 2**17
    return [np.float32(part) for part in (first, second, math.pi - first - second)]


def main() -> None:
    print('"""Polynomials, constant term first. scripts/fit_coefficients.py prints this file."""\n\n# fmt: off')
    for name, limit in LIMITS.items():
        print(f"{name}_LIMIT = {limit}")
    print(f"PI_PARTS = ({', '.join(map(str, pi_parts()))})")
    for name, formula, (terms, error) in polynomials():
        rows = [", ".join(map(str, terms[start : start + 6])) for start in range(0, len(terms), 6)]
        print(f"\n# {formula}; weighted error {error:.1e}\n{name} = (", *(f"    {row}," for row in rows), ")", sep="\n")


if __name__ == "__main__":
    main()
