from tests.support.mock_api import reply
from tests.support.providers import says


async def embedder(engine, *vectors):
    await engine.provider("openai", says(), prices={"e": {"input": 1}})
    data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)][::-1]
    engine.api.route("/models/v1/embeddings", reply({"data": data, "usage": {"prompt_tokens": 4.0, "total_tokens": 4}}))
    return "embed", {"credential": "models", "model": "e", "input": "{{text}}"}


async def test_a_list_gives_its_vectors_in_order_and_a_text_gives_one(engine):
    output = await engine.output({"text": ["a", "b"]}, embed=await embedder(engine, [0.5], [1.5]))
    usage = {"inputTokens": 4, "outputTokens": 0, "costUsd": 0.000004}
    assert output == {"embeddings": [[0.5], [1.5]], "model": "e", "usage": usage}
    assert type(output["usage"]["inputTokens"]) is int
    assert (await engine.output({"text": "a"}, embed=await embedder(engine, [0.5])))["embedding"] == [0.5]
    assert engine.asked() == [{"model": "e", "input": ["a", "b"]}, {"model": "e", "input": "a"}]


async def test_a_vector_too_few_or_a_blank_text_is_an_error(engine):
    assert (
        "1 vectors for 2" in (await engine.failure({"text": ["a", "b"]}, embed=await embedder(engine, [0.5]))).message
    )
    assert "not blank" in (await engine.failure({"text": ["a", " "]})).message
    assert (await engine.output({"text": []}))["embeddings"] == [] and len(engine.asked()) == 1
