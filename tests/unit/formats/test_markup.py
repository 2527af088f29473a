import pytest

from tests.support.definitions import alone, node, problems
from tests.support.files import bytes_of, convert, refusal, whole
from tests.support.mock_api import MockApi

SOAP = """<s:Envelope xmlns:s="urn:soap" xmlns="urn:shop"><s:Body>
  <!-- a comment --><order s:id="7" xml:lang="es">new <line>a</line><line><![CDATA[<b>]]></line><note/></order>
</s:Body></s:Envelope>"""
ORDER = {"line": ["a", "<b>"], "note": None, "#text": "new"}


def test_xml_keeps_its_namespaces_or_strips_them():
    body = {"order": {"@s:id": "7", "@xml:lang": "es", **ORDER}}
    kept = {"s:Envelope": {"@xmlns:s": "urn:soap", "@xmlns": "urn:shop", "s:Body": body}}
    assert convert("xml", SOAP) == kept
    assert convert("xml", convert("xml", kept, action="write")) == kept
    stripped = {"Envelope": {"Body": {"order": [{"@id": "7", "@lang": "es", **ORDER}]}}}
    assert convert("xml", SOAP, stripNamespaces=True, lists=["order"]) == stripped


@pytest.mark.parametrize(
    "source",
    [
        '<?xml version="1.0" encoding="ISO-8859-1"?><a>é€</a>',
        whole('\n\n<?xml version="1.0" encoding="windows-1252"?><a>é€</a>'.encode("cp1252")),
        whole('<?xml version="1.0" encoding="UTF-16"?><a>é€</a>'.encode("utf-16")),
        whole('<?xml version="1.0" encoding="GB18030"?><a>é€</a>'.encode("gb18030")),
        whole("<a>é€</a>".encode("utf-8-sig"), content_type="text/xml; charset=iso-8859-1"),
        whole("<a>é€</a>".encode("cp1252"), content_type="text/xml; charset=windows-1252"),
        '<!DOCTYPE a [<!ENTITY e "é">]><a>&e;&#8364;</a>',
    ],
)
def test_xml_in_any_encoding(source):
    assert convert("xml", source) == {"a": "é€"}
    assert convert("xml", source, each="a") == ["é€"]


@pytest.mark.parametrize("each", [None, "a"])
def test_xml_loads_nothing_and_does_not_blow_up(tmp_path, each):
    (secret := tmp_path / "secret").write_text("hunter2")
    with MockApi() as api:
        for address in (secret.as_uri(), api.route("/entity")):
            assert "hunter2" not in refusal(
                "xml", f'<!DOCTYPE a [<!ENTITY e SYSTEM "{address}">]><a>&e;</a>', each=each
            )
        assert convert("xml", f'<!DOCTYPE a SYSTEM "{api.route("/dtd")}"><a>1</a>', each=each) in ({"a": "1"}, ["1"])
        assert api.requests == []
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    assert "not well-formed" in refusal("xml", f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}]><a>&e10;</a>', each=each)


def test_each_element_of_a_name():
    text = '<r xmlns:x="urn:x"><g><x:i n="1"><i>inner</i></x:i></g><other/><i n="2"/></r>'
    assert convert("xml", text, each="i") == [{"@n": "1", "i": "inner"}, {"@n": "2"}]
    assert "line 2" in refusal("xml", "<r>\n<i>a & b</i></r>", each="i")


def test_written_xml_escapes_values_and_refuses_wrong_names():
    file = convert("xml", {"a": {"@x": '"<', "b": [1, True, "</b>&"]}}, action="write")
    assert bytes_of(file).endswith(b'<a x="&quot;&lt;"><b>1</b><b>true</b><b>&lt;/b&gt;&amp;</b></a>')
    for wrong, said in [({"a b": 1}, "not a name"), ({"p:a": 1}, "not declared"), ({"a": 1, "b": 2}, "one key")]:
        assert said in refusal("xml", wrong, action="write")
    assert "not a name" in refusal("xml", {"a": {'@x="1" y': 1}}, action="write")


RSS = """<?xml version="1.0" encoding="ISO-8859-1"?><rss version="2.0"><channel><title>Año & co</title>
<link>https://example.test/</link><item><title>One</title><link>https://example.test/1</link><category>news</category>
<description>&lt;b&gt;Hi&lt;/b&gt;&lt;script&gt;x()&lt;/script&gt;</description>
<pubDate>Mon, 07 Jan 2030 10:00:00 +0100</pubDate></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Año &amp; co</title><link href="https://example.test/"/>
<entry><title>One</title><link href="https://example.test/1"/><category term="news"/>
<summary type="html">&lt;b&gt;Hi&lt;/b&gt;</summary><published>2030-01-07T09:00:00Z</published></entry></feed>"""


@pytest.mark.parametrize("source", [RSS, whole(RSS.encode("latin-1")), ATOM, whole(ATOM.encode())])
def test_feeds_have_one_shape(source):
    link = "https://example.test/1"
    item = {"id": link, "title": "One", "link": link, "author": None, "published": "2030-01-07T09:00:00Z"}
    item |= {"updated": None, "summary": "<b>Hi</b>", "content": None, "categories": ["news"], "enclosures": []}
    about = {"title": "Año & co", "link": "https://example.test/", "description": None}
    assert convert("feed", source) == about | {"items": [item]}


def test_a_feeds_text_is_never_an_address_or_a_path(tmp_path):
    (path := tmp_path / "feed.xml").write_text(ATOM)
    with MockApi() as api:
        for text in (str(path), api.route("/feed"), "<html></html>", ""):
            assert "neither RSS nor Atom" in refusal("feed", text)
        assert api.requests == []


PAGE = """<meta charset="windows-1252"><title>Café</title><script type="application/ld+json">{"a":  1}</script>
<ul><li class=item><a href="/1">One <b>bold</b>ly</a><script>x()</script><span>1&nbsp;€</span>
<li class=item><a>Two</a></ul><article><p>First\n  line<br>second<p>Next</article>"""


@pytest.mark.parametrize("source", [PAGE, whole(PAGE.encode("cp1252"), content_type="text/html")])
def test_html_by_selectors(source):
    select = {
        "title": "title",
        "none": "h1",
        "text": {"selector": "article", "first": True},
        "data": {"selector": "script[type]", "first": True},
        "inner": {"selector": "li a", "html": True},
        "items": {
            "selector": ".item",
            "fields": {"name": "a", "price": "span", "url": {"selector": "a", "attribute": "href"}},
        },
    }
    assert convert("html", source, select=select, baseUrl="https://example.test/shop/") == {
        "title": ["Café"],
        "none": [],
        "text": "First line\nsecond\nNext",
        "data": '{"a":  1}',
        "inner": ["One <b>bold</b>ly", "Two"],
        "items": [
            {"name": "One boldly", "price": "1 €", "url": "https://example.test/1"},
            {"name": "Two", "price": None, "url": None},
        ],
    }


def test_a_wrong_selector_is_found_at_deploy_time():
    [(path, message)] = problems(alone(node("html", select={"a": "li >>"})))
    assert path.startswith("modules.n.config.select.a") and "CSS selector" in message


def test_markdown_keeps_a_strangers_text_as_text():
    html = convert("markdown", "# Hi\n\n<script>x()</script> [a](javascript:x()) ~~no~~\n\n|a|\n|-|\n|1|")
    assert "<h1>Hi</h1>" in html and "<td>1</td>" in html and "<s>no</s>" in html
    assert "<script" not in html and "href" not in html
    assert convert("markdown", "<u>a</u>\nb", allowHtml=True, lineBreaks=True) == "<p><u>a</u><br />\nb</p>\n"
