"""Writing a variable's value so that a program reads it rightly."""

import re

import numpy as np

from probeselect.problem.space.choices import as_text

LONGEST_DECIMAL = 32  # characters; programs in Fortran and C often read into a fixed buffer
DIGITS = 17  # tell any two floats apart
# The part of Python's format specification that suits input files.
FORMAT = r"(?=[^}])[<>]?\+?(?P<width>\d{1,3})?(?P<style>\.\d{1,2}[eEfFgG]?|[deEfFgG])?"


def as_argument(value: float | str) -> str:
    """The exact value. A negative one has no exponent: argparse takes -1e-05 for an option."""
    if isinstance(value, int | str):
        return as_text(value)
    decimal = np.format_float_positional(value, trim="0")
    return decimal if value < 0 or len(decimal) <= LONGEST_DECIMAL else repr(value)


def as_field(value: float | str, form: str = "") -> str:
    """The value in a template. It is never wider than `form` says, which would shift columns."""
    value = as_text(value) if isinstance(value, bool) else value
    if not form:
        return value if isinstance(value, str) else _exact(value)
    parts = re.fullmatch(FORMAT, form)
    assert parts
    width = int(parts["width"] or 0)
    if isinstance(value, str):
        if parts["style"] or "+" in form:
            raise ValueError(f"{value!r} is text, so its format can give only a width")
        text = value.ljust(width) if "<" in form else value.rjust(width)
    elif parts["style"] or isinstance(value, int):
        text = format(value, form)
    else:
        text = _fitted(value, width, sign="+" in form)
        text = text.ljust(width) if "<" in form else text.rjust(width)
    if 0 < width < len(text):
        raise ValueError(f"{value!r} does not fit in {width} columns")
    return text


def _exact(number: float) -> str:
    """A real has a point: without one, YAML reads text and Fortran may move the digits."""
    return re.sub(r"^(-?\d)e", r"\1.0e", repr(number))


def _fitted(number: float, width: int, sign: bool) -> str:
    """As many digits as the width has room for."""
    for digits in range(DIGITS, 0, -1):
        plain = np.format_float_positional(number, digits, fractional=False, sign=sign)
        short = np.format_float_scientific(number, digits - 1, exp_digits=1, sign=sign)
        for text in (plain, short):
            if len(text) <= width:
                return text
    return _exact(number)
