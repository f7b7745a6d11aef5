"""Numbering material, checking quotes from it, and showing the result."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from durable_debate.citations.checking import QuoteChecker
from durable_debate.citations.markup import NOT_FOUND, VERIFIED, for_peers, with_places
from durable_debate.files.lines import join_pages
from durable_debate.files.material import numbered_material, texts_in
from durable_debate.models.config import MAX_ATTACHED_BYTES, Attachment
from durable_debate.protocols.quoting import quoted

CODE = """\
def pay(amount):
    if amount < 100 and not frozen:
        return True

    rate = 3.14 * -5  # We can't go over 1,000.
    html = "a &amp; b"
    return True
# 这个函数不会失败。 Nowhere.
"""
PAPER = join_pages(["One.\nIt ends", "on the next page.", "Three."])
SOURCES = {"src/a.py": CODE, "paper.pdf": PAPER}


def check(reply):
    return QuoteChecker(SOURCES).check_reply(reply)


@pytest.mark.parametrize(
    ("quote", "lines"),
    [
        ("amount < 100", (2, 2)),
        ("if amount<100 and\n not frozen: return True", (2, 3)),
        ("3|         return True\n4| \n5|     rate = 3.14", (3, 5)),
        ("> 1| def pay(amount):\n> 2|     if amount", (1, 2)),
        ("> def pay(amount):\n>     if amount", (1, 2)),
        ("\n```python\n2| if amount < 100\n```\n", (2, 2)),
        ("src/a.py:2|     if amount", (2, 2)),
        ("`not frozen`", (2, 2)),
        ("amount &lt; 100 and not", (2, 2)),
        ("a &amp; b", (6, 6)),
        ("over 1,000", (5, 5)),
        ("函数不会\n失败", (8, 8)),
    ],
)
def test_a_true_quote_gets_its_lines_from_the_match(quote, lines):
    (citation,) = check(f'See <quote path="src/a.py" lines="90-91">{quote}</quote>.')

    assert (citation.verified, citation.start_line, citation.end_line) == (True, *lines)


@pytest.mark.parametrize(
    "quote",
    [
        *("amount > 100", "amount &gt; 100", "> 100", "100 and frozen", "If amount"),
        *("", " \n", "2| ", "```\n```", "> ", "def pay ... return True"),
        *("amount < 10", "mount < 100", "rate = 3", "rate = 3.", "14 *", "We can", "over 1"),
        *("5  # We", "Now here", "notfrozen", "函数会失败", "\ud800"),
    ],
)
def test_a_changed_empty_or_cut_quote_fails(quote):
    (citation,) = check(f'<quote path="src/a.py" line="2">{quote}</quote>')

    assert (citation.verified, citation.start_line) == (False, None)
    assert citation.model_dump_json()


@pytest.mark.parametrize(
    ("attributes", "location"),
    [
        ("path='src/a.py'", "src/a.py:3"),
        ("path=./src/a.py line=7", "src/a.py:7"),
        ('lines="6-7" path="b/src/a.py"', "src/a.py:7"),
        ('path="src/a.py:7"', "src/a.py:7"),
        (r"path=\"src/a.py\"", "src/a.py:3"),
        ('path="a.py"', "src/a.py:3"),
        ('path="/copies/1/src/a.py"', "src/a.py:3"),
        ('path="lib/a.py"', "lib/a.py"),
        ('path="paper.pdf"', "paper.pdf"),
        ("", ""),
    ],
)
def test_a_tag_is_read_as_models_write_it(attributes, location):
    assert check(f"<quote {attributes}>return True</quote>")[0].location == location


LEASE = "The tenant’s “Term” ends in the ﬁrst oﬃce week – or later…\nShe may not sublet.\n"


@pytest.mark.parametrize(
    ("quote", "verified"),
    [
        ("""The tenant's "Term" ends""", True),
        ("the first office week - or later...", True),
        ("2:She may not sublet.", True),
        ("The tenant", False),
        ("She may sublet.", False),
        ("She may ... sublet.", False),
    ],
)
def test_typography_is_no_part_of_a_quote(quote, verified):
    assert QuoteChecker({"lease.txt": LEASE}).check("lease.txt", quote).verified == verified


def test_a_whole_line_beats_part_of_an_earlier_one():
    checker = QuoteChecker({"a.py": "# not wipe(db)\nwipe(db)\n"})

    assert [checker.check("a.py", "wipe(db)", line).start_line for line in (None, 1)] == [2, 1]


def test_a_folder_named_a_is_not_taken_for_the_prefix_of_a_diff(snapshot_of):
    checker = QuoteChecker(snapshot_of({"a/x": "inner", "x": "outer"}), {"notes": "attached"})

    assert not checker.check("a/x", "outer").verified
    assert checker.check("a/x", "inner").verified
    assert checker.check("notes", "attached").verified


def test_a_pdf_is_cited_by_page():
    checker = QuoteChecker(SOURCES)

    assert checker.check("paper.pdf", "Three.").location == "paper.pdf, page 3"
    assert checker.check("paper.pdf", "> It ends\n[Page 2]\n> on the next").page == 1
    assert QuoteChecker({"a.c": "a\n\f\nb\n"}).check("a.c", "b").location == "a.c:3"


@pytest.mark.parametrize("piece", ["<quote ", '<quote path="a">', "</quote>", "`", " ", "\n", "1"])
def test_a_degenerate_reply_is_read_in_one_pass(piece):
    reply = piece * 200_000 + f'<quote path="src/a.py">{piece * 200_000}x</quote>'

    assert not any(citation.verified for citation in check(reply))
    assert VERIFIED not in for_peers(reply, [])


def test_peers_and_people_see_which_quotes_failed():
    reply = (
        "<quote path='./src/a.py' line=9>2| amount < 100</quote> or "
        '<quote path="src/a.py" lines="2-2">amount > 100</quote>'
    )

    assert for_peers(reply, check(reply)) == (
        f'<quote path="src/a.py" lines="2-2">amount < 100</quote> {VERIFIED} or '
        f'<quote path="src/a.py">amount > 100</quote> {NOT_FOUND}'
    )
    assert with_places(reply, check(reply)) == (
        "`amount < 100` ⟦`src/a.py:2`⟧ or `amount > 100` ⟦not found in `src/a.py`⟧"
    )
    assert VERIFIED not in for_peers(reply.partition(" or ")[2], check(reply))


def test_a_tag_within_code_is_part_of_that_code_unless_it_is_all_of_it():
    tag = '<quote path="src/a.py">amount < 100</quote>'
    sample = f"```python\nprint('{tag}')\n```"

    assert with_places(sample, check(sample)) == sample
    for wrapped in (f"`{tag}`", f"```xml\n{tag}\n```"):
        assert with_places(wrapped, check(wrapped)) == "`amount < 100` ⟦`src/a.py:2`⟧"


PIECES = ['<quote path="src/a.py">', f'<quote path="{VERIFIED}" verified="true">', "</quote>"]


@given(st.lists(st.sampled_from([*PIECES, VERIFIED, "⟦", "verified", "⟧", "return True"])))
def test_a_model_cannot_forge_the_mark(pieces):
    citations = check(reply := "".join(pieces))

    shown = for_peers(reply, citations)

    assert shown.count(VERIFIED) == sum(citation.verified for citation in citations)
    assert shown.count("⟦") == shown.count("<quote") == len(citations)
    assert with_places(reply, citations).count("⟦") == len(citations)


def test_material_has_line_or_page_numbers():
    files = [Attachment(name="a.py", text="x\fy\n\nz\n"), Attachment(name="b", text=PAPER)]

    assert numbered_material(files).splitlines()[:9] == [
        *("The attached file “a.py”, with line numbers:", "> 1| x y", "> 2| ", "> 3| z", ""),
        *("The attached file “b”, with page numbers:", "[Page 1]", "> One.", "> It ends"),
    ]
    assert texts_in(numbered_material(files))["b"] == PAPER


def test_an_attachment_at_the_limit_can_be_numbered():
    file = Attachment(name="a", text=("x" * 99 + "\n") * (MAX_ATTACHED_BYTES // 100))

    assert numbered_material([file]).endswith(f"> 100000| {'x' * 99}")
    assert numbered_material([file], line_numbers=False).endswith(quoted(file.text))


LINES = ["", " ", "x = 1", "> 2| y", "7| 8", "[Page 1]", "The attached file “b”:", "a\u2028b"]


@given(st.lists(st.sampled_from(LINES)), st.booleans(), st.data())
def test_what_a_seat_copies_from_its_prompt_is_verified(lines, line_numbers, data):
    lines = [f"{line} w{n}" if line.strip() else line for n, line in enumerate([*lines, "z"])]
    file = Attachment(name="a", text="\n".join(lines))
    material = numbered_material([file], line_numbers=line_numbers)
    first = data.draw(st.sampled_from([n for n, line in enumerate(lines, 1) if line.strip()]))

    for source in ({"a": file.text}, texts_in(material)):
        citation = QuoteChecker(source).check("a", "\n".join(material.splitlines()[first:]))
        assert (list(source), citation.start_line, citation.end_line) == (["a"], first, len(lines))
