import pytest

from tests.support.mock_api import MockApi
from tests.support.providers import open_engine


@pytest.fixture
async def engine():
    with MockApi() as api:
        async with open_engine(api) as engine:
            yield engine


@pytest.fixture(params=["openai", "anthropic"])
def dialect(request):
    return request.param
