import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cauce.models.splitting import pieces_of
from cauce.workflow.errors import NodeError
from tests.support.effects import result_of

TEXTS = st.lists(st.sampled_from(["word", "ñ", " ", ". ", "\n", "\n\n", "\n# ", "。", "x" * 70]), max_size=300).map(
    "".join
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, st.integers(50, 200))
def test_nothing_is_lost_or_repeated_without_overlap_and_no_piece_is_too_long(text, size):
    assert "".join("".join(pieces_of(text, size, 0)).split()) == "".join(text.split())
    overlapping = list(pieces_of(text, size, size // 2))
    assert all(0 < len(piece) <= size and piece in text for piece in overlapping)
    assert len(overlapping) <= 5 * len(text) / size + 1


def test_it_cuts_at_the_best_break_and_overlaps_by_whole_words():
    text = "The first sentence is here. A second one.\r\n\r\nThen a paragraph follows, which is long. It ends."
    first, second = "The first sentence is here. A second one.", "Then a paragraph follows, which is long. It ends."
    assert list(pieces_of(text, 60, 0)) == [first, second]
    assert list(pieces_of(" ".join(f"w{n:03}" for n in range(14)), 50, 12))[1] == "w008 w009 w010 w011 w012 w013"


def test_a_file_is_read_as_text_or_refused():
    def file(name, content):
        return {
            "filename": name,
            "contentType": "application/octet-stream",
            "base64": base64.b64encode(content).decode(),
        }

    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert result_of("split", file("a.md", "# Año".encode(encoding)))["data"] == ["# Año"]
    with pytest.raises(NodeError, match="is not text"):
        result_of("split", file("a.pdf", b"%PDF"))
