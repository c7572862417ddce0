import json

from hypothesis import given, settings
from hypothesis import strategies as st

from service.cli.options import with_fields

NAMES = st.text("abc_", min_size=1, max_size=4)
VALUES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@settings(derandomize=True, max_examples=50)
@given(st.lists(NAMES, min_size=1, max_size=4), VALUES | st.lists(VALUES, max_size=3))
def test_set_puts_any_json_value_at_its_path_and_keeps_its_type(path, value):
    found = with_fields({"target": "y"}, [f"{'.'.join(path)}={json.dumps(value)}"])
    assert found["target"] == "y"
    for name in path:
        found = found[name]
    assert (found, type(found)) == (value, type(value))


def test_a_value_that_is_not_json_is_text_even_with_an_equals_sign():
    assert with_fields({"task": None}, ["positive_label=1=Hepatitis"]) == {"positive_label": "1=Hepatitis"}
