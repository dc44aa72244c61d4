"""Filling in input files."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeselect import Integer, Real
from probeselect.cli.program.spelling import as_field
from probeselect.cli.program.template import Template

VARIABLES = {"rate": Real(-50, 50), "n": Integer(0, 999), "größe": Real(1e-5, 1e-3)}
POINT = {"rate": -1 / 3, "n": 7, "größe": 1e-5}


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "deck"

    def filled(data):
        path.write_bytes(data)
        return Template(path, VARIABLES).at(POINT)

    return filled


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32"]
)
def test_encodings_and_line_endings_stay(filled, encoding):
    deck = "20 °C € \r\n\t{n} \r{größe}\n\x1a"
    assert filled(deck.encode(encoding)) == deck.format(**POINT).replace("1e", "1.0e").encode(
        encoding
    )


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=30), st.binary(max_size=30))
def test_any_bytes_around_a_placeholder_stay(filled, before, after):
    assert filled(before + b" {n} " + after) == before + b" 7 " + after


def test_other_braces_stay(filled):
    others = rb"""${rate} ${HOME} {} {print} {{jinja}} { n } {n: 1} \frac{N}{2} f"{loss:.2f}" """
    assert filled(others + b'{"a":{n}} {{n},1}') == others + b'{"a":7} {7,1}'
    assert filled(b"{{n}} {{rte}} {{n:3}}") == b"{n} {rte} {n:3}"


def test_fields_of_fixed_width(filled):
    deck = b"{rate:8}{n:4}{rate:<22}|{rate:9.3f}{rate:12.4E}{n:03d}{n:.1f}"
    assert filled(deck) == b"-0.33333   7-0.3333333333333333   |   -0.333 -3.3333E-010077.0"


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e300, 1e300), st.integers(8, 26))
def test_a_field_is_as_exact_as_its_width_allows(x, width):
    field = as_field(x, str(width))
    assert len(field) == width and "." in field
    assert float(field) == pytest.approx(x, rel=0 if width > 23 else 5 * 10.0 ** (7 - width), abs=0)
    assert float(as_field(x)) == x and "." in as_field(x)


@pytest.mark.parametrize(
    ("deck", "cause"),
    [
        ("{rate}\r\n\r\n{rte}", "line 3: unknown placeholder 'rte': did you mean 'rate'?"),
        ("{RATE}", "write {{RATE}}"),
        ("{rate:6.3f}", "-50.0 does not fit in 6 columns"),
        ("{n:2}", "999 does not fit in 2 columns"),
        ("{rate:d}", "{rate:d}"),
        ("{größe:.2f}", "writes both bounds as 0.00"),
    ],
)
def test_a_slip_is_refused(filled, deck, cause):
    with pytest.raises(ValueError, match=f"deck.*{re.escape(cause)}"):
        filled(deck.encode())
