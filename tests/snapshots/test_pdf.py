"""What was filled in or typed onto a PDF reaches the seats with its printed text."""

import io

import pytest

from durable_debate.files.lines import pages_of
from durable_debate.files.reading import read_stream

FONT = "/Resources << /Font << /F1 << /Subtype /Type1 /BaseFont /Helvetica >> >> >>"


def drawing(text, entries=""):
    content = f"BT /F1 12 Tf 10 10 Td ({text}) Tj ET"
    return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"


def pages(*annotations, other="null", printed="Claim form"):
    """Reads a PDF with annotations on its second page. They can refer to `other` as `6 0 R`."""
    page = f"/Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 5 0 R {FONT}"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R 4 0 R] /Count 2 >>",
        f"<< {page} >>",
        f"<< {page} /Annots [{' '.join(f'<< {one} >>' for one in annotations)} null] >>",
        drawing(printed),
        other,
    ]
    body, table = "%PDF-1.7\n", "xref\n0 7\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<< /Size 7 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF"
    return pages_of(read_stream(io.BytesIO((body + table + end).encode("latin-1"))))


@pytest.mark.parametrize(
    ("field", "shown"),
    [
        ("/FT /Tx /T (total) /V (912 CHF)", "[Form field total] 912 CHF"),
        ("/FT /Tx /T (f1) /TU (Town) /V <FEFF014100F30064017A>", "[Form field Town] Łódź"),
        (r"/FT /Tx /T (why) /V (Late\rtrain)", "[Form field why] Late\ntrain"),
        ("/FT /Tx /T (total)", "[Form field total] (empty)"),
        ("/FT /Btn /T (paid) /V /Yes /AS /Yes", "[Form field paid] Yes"),
        ("/FT /Btn /T (paid) /V /Off /AS /Off", "[Form field paid] (not checked)"),
        ("/FT /Btn /T (class) /V /1 /Opt [(First) (Second)]", "[Form field class] Second"),
        (
            "/FT /Ch /T (to) /V [(ch) (Peru)] /Opt [[(ch) (Chad)] (Peru)]",
            "[Form field to] Chad, Peru",
        ),
        ("/FT /Sig /T (boss) /V << /Name (Ada) >>", "[Form field boss] (signed) Ada"),
        ("/FT /Tx /T (sum) /Rect (bad) /F (bad) /V 12", "[Form field sum] 12"),
    ],
)
def test_a_fields_value_follows_the_text_of_its_page(field, shown):
    assert pages(f"/Subtype /Widget {field}") == ["Claim form", f"Claim form\n{shown}"]


def test_a_group_of_radio_buttons_gives_its_one_choice():
    buttons = [f"/Subtype /Widget /Parent 6 0 R /AS /{state}" for state in ("Off", "Rail", "Off")]

    read = pages(*buttons, other="<< /FT /Btn /Ff 32768 /T (by) /V /Rail /Parent 6 0 R >>")

    assert read[1] == "Claim form\n[Form field by] Rail"


def test_typed_text_and_comments_are_read_from_the_top_even_on_a_scan():
    read = pages(
        "/Subtype /Text /Rect [0 10 9 19] /Contents (Too much?)",
        "/Subtype /FreeText /Rect [0 700 9 709] /Contents (Approved by Kim)",
        "/Subtype /Stamp /Rect [0 300 9 309] /AP << /N 6 0 R >>",
        other=drawing("PAID 3 May", f"/Subtype /Form /BBox [0 0 99 99] {FONT}"),
        printed="",
    )

    assert read[1].splitlines() == [
        "[Added to the page] Approved by Kim",
        "[Added to the page] PAID 3 May",
        "[Comment] Too much?",
    ]


def test_what_a_viewer_does_not_show_is_not_read():
    read = pages(
        "/Subtype /FreeText /F 2 /Contents (Hidden)",
        "/Subtype /Widget /FT /Tx /Ff 8192 /T (pin) /V (4711)",
        "/Subtype /Widget /FT /Btn /Ff 65536 /T (Print)",
        "/Subtype /Link /Contents (Our site)",
        "/Subtype /FreeText /Contents (Shown)",
    )

    assert read[1] == "Claim form\n[Added to the page] Shown"
