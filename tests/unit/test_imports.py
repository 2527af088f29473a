import subprocess
import sys

import pytest

ON_FIRST_USE = {
    "aiohttp", "aiosmtplib", "authlib", "botocore", "cryptography", "genai_prices", "httpx", "icu4py", "jinja2",
    "jsonschema_rs", "lxml", "mcp", "obstore", "opentelemetry", "pypdf", "python_calamine", "quickjs", "xlsxwriter",
    "yaml",
}  # fmt: skip


@pytest.mark.parametrize("service", ["gateway", "engine", "journal", "history", "scheduler"])
def test_a_service_starts_without_the_libraries_of_features(service):
    script = f"import sys, cauce.{service}.main; print(*sys.modules)"
    assert not ON_FIRST_USE.intersection(subprocess.check_output([sys.executable, "-c", script], text=True).split())


@pytest.mark.parametrize("service", ["journal", "history", "scheduler"])
def test_a_service_that_reads_no_definition_starts_without_pydantic(service):
    script = f"import sys, cauce.service.process, cauce.{service}.main; print(*sys.modules)"
    assert "pydantic" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
