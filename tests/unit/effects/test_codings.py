import gzip
import sys
import tracemalloc
import zlib

import brotli
import pytest

from cauce.effects.codings import TooLarge, UnknownCoding, unpack

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BODY = bytes(range(256)) * 400
PACKERS = [
    ("GZIP", gzip.compress),
    ("x-gzip", lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:])),
    ("deflate", zlib.compress),
    ("deflate", lambda body: zlib.compress(body, wbits=-15)),
    ("br", lambda body: brotli.compress(body, quality=1)),
    ("zstd", lambda body: zstd.compress(body[:9]) + zstd.compress(body[9:])),
    ("gzip, identity,zstd", lambda body: zstd.compress(gzip.compress(body))),
]
each_coding = pytest.mark.parametrize(("coding", "pack"), PACKERS)


@each_coding
def test_a_body_may_unpack_to_the_limit_and_no_further(coding, pack):
    assert unpack(pack(BODY), coding, len(BODY)) == BODY
    with pytest.raises(TooLarge):
        unpack(pack(BODY), coding, len(BODY) - 1)


@each_coding
def test_what_is_past_the_limit_is_never_unpacked(coding, pack):
    packed = pack(bytes(20_000_000))
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            unpack(packed, coding, 100_000)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@each_coding
def test_a_damaged_body_is_refused(coding, pack):
    for damaged in (pack(BODY)[:-3], pack(BODY) + b"junk", b'{"plain": "text"}'):
        with pytest.raises(ValueError, match="not valid"):
            unpack(damaged, coding, 1_000_000)


@pytest.mark.parametrize("coding", ["identity", "UTF-8", "none", ""])
def test_what_is_no_coding_changes_nothing(coding):
    assert unpack(BODY, coding, len(BODY)) == BODY


@pytest.mark.parametrize("coding", ["compress", "gzip," * 6])
def test_unknown_and_endless_codings(coding):
    with pytest.raises(UnknownCoding):
        unpack(BODY, coding, len(BODY))
