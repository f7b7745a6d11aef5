import pytest

from durable_debate.models.errors import BadInputError
from durable_debate.planning.choices import read_choices


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("250,500,750", ["250", "500", "750"]),
        ('"Perth, Scotland", Oslo', ["Perth, Scotland", "Oslo"]),
        ("€1,200, €3,400", ["€1,200", "€3,400"]),
        ('"1,000","2,000"', ["1,000", "2,000"]),
        ('5" nail, "the ""big"" one"', ['5" nail', 'the "big" one']),
        (" yes , no, ", ["yes", "no"]),
        ("yes, but later\r\n\r\nno\n", ["yes, but later", "no"]),
        ('"Perth, Scotland"\nOslo', ["Perth, Scotland", "Oslo"]),
        ("red, green,\n  blue", ["red", "green", "blue"]),
        (" \n", []),
    ],
)
def test_choices_are_lines_or_one_line_of_csv(typed, read):
    assert read_choices(typed) == read


@pytest.mark.parametrize("typed", ["£1,250,£2,750", "5,000,10,000"], ids=len)
def test_what_has_no_sure_reading_is_refused(typed):
    with pytest.raises(BadInputError, match=r"^choices: "):
        read_choices(typed)
