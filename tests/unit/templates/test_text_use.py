import pytest

from cauce.workflow.templates.text_use import makes_list_of_text

OF_TEXT = [
    "{{_page.body.split(',')}}",
    "{{_page['body']?.trim().split(',')}}",
    "{{_page.body.slice(5).match(/a/g) ?? []}}",
    "{{(_page.body || '').split(',')}}",
    "{{JSON.parse(_page.body).rows}}",
    "{{[_page.body]}}",
    ["{{_page.body}}"],
    [{"line": "Page: {{_page.body}}"}],
]
OF_JSON = [
    "{{_page.body}}",
    "{{ _page.body ?? [] }}",
    "{{_page.body.rows}}",
    "{{_page.body.text.split(',')}}",
    "{{_page.body.slice(0, 1)}}",
    "{{_page.body.filter(row => row.paid)}}",
    "{{_page.body ? [_page.body[0]] : []}}",
    "{{[..._page.body]}}",
    "{{Object.values(_page.body)}}",
    "{{_page.body.rows.filter(row => row.note != '_page.body')}}",
    ["{{_page.body.row}}", "_page.body"],
]


@pytest.mark.parametrize("source", OF_TEXT + OF_JSON, ids=str)
def test_whether_a_list_can_be_made_of_text(source):
    assert makes_list_of_text(source, "_page", "body") == (source in OF_TEXT)
