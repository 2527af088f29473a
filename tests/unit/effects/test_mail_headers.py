"""Whatever the lines' lengths, a header is read back as it was given."""

from email import message_from_string, policy
from email.header import decode_header, make_header
from email.headerregistry import Address
from email.utils import getaddresses
from random import Random

from cauce.effects.mail.headers import address_header, text_header

WORDS = ["Ann", "Ltd.,", '"Q"', "a\\b", "(x)", "<a@b>", "a:b;", "Íñigo,", "😀", "=?utf-8?q?x?=", "Department" * 3]
LONG_WORDS = ["日本語" * 12, "x" * 1200]


def assert_fits(header):
    assert header.isascii()
    assert all(len(line) <= 76 or len(line.split()) <= 2 for line in header.splitlines())
    assert max(map(len, header.splitlines())) <= 998


def test_addresses():
    random = Random(1)
    for _ in range(200):
        names = [" ".join(random.choices(WORDS, k=random.randint(0, 9))) for _ in range(random.randint(1, 4))]
        addresses = [Address(name, "a" * random.randint(1, 64), "example.test") for name in names]
        assert_fits(header := address_header("To", addresses))
        read = message_from_string(header, policy=policy.default)["To"]
        assert not read.defects
        # This reader puts a space between encoded words.
        assert [(each.display_name.replace(" ", ""), each.addr_spec) for each in read.addresses] == [
            (each.display_name.replace(" ", ""), each.addr_spec) for each in addresses
        ]


def test_a_name_keeps_its_spaces():
    for name in ["Freight Holdings, " * 9 + "Ltd.", "Íñigo Núñez " * 9 + "é", *LONG_WORDS]:
        assert_fits(header := address_header("To", [Address(name, "a", "example.test")]))
        ((written, _),) = getaddresses([header.removeprefix("To:").replace("\r\n", "")])
        assert str(make_header(decode_header(written))) == name


def test_subjects():
    random = Random(2)
    for _ in range(300):
        words = random.choices(random.choice([WORDS[:7], WORDS + LONG_WORDS]), k=random.randint(0, 30))
        text = "".join(word + random.choice([" ", "  "]) for word in words).strip()
        assert_fits(header := text_header("Subject", text))
        assert message_from_string(header, policy=policy.default)["Subject"] == text
