"""`make check-models`: `llm`, `agent`, `embed` and the retrieval example against llama.cpp and pgvector."""

import os
import subprocess
from pathlib import Path

import psycopg
import pytest

from cauce.dev.conda import conda_bin
from cauce.dev.places import cache_dir
from tests.integration.gateway.test_chat import chat, send, text_of
from tests.interop.servers import credential, outcome, output, serving
from tests.support.cluster import DevCluster
from tests.support.definitions import chain, definition, node, unique
from tests.support.local import free_port, open_directory
from tests.support.postgres import running_postgres
from tests.support.tools import tool

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
CAPITAL = "What is the capital of France?"

pytestmark = pytest.mark.timeout(1800, func_only=True)


def weights(model):
    if not (path := cache_dir() / "models" / f"{model.partition('/')[2]}.gguf").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([ROOT / ".tools/uv/bin/uv", "run", "--quiet", HERE / "to_gguf.py", model, path], check=True)
    return path


@pytest.fixture(scope="module")
def llama():
    talker, embedder = weights("HuggingFaceTB/SmolLM2-135M-Instruct"), weights("sentence-transformers/all-MiniLM-L6-v2")
    url = f"http://127.0.0.1:{(port := free_port())}"
    with open_directory() as home:
        (presets := home / "models.ini").write_text(
            f"[smol]\nmodel = {talker}\ntemp = 0\n"
            f"[smol-tools]\nmodel = {talker}\ntemp = 0\nchat-template-file = {HERE / 'tools.jinja'}\n"
            f"[mini]\nmodel = {embedder}\nembeddings = true\n"
        )
        command = [tool("llama-server", "llama.cpp"), "--host", "127.0.0.1", "--port", str(port), "--offline"]
        # Threads wait for each other by spinning, which crawls on a machine that has other work.
        env = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        with serving([*command, "--threads", "1", "--models-preset", presets], f"{url}/health", env=env):
            yield url


@pytest.fixture(scope="module")
def cluster(llama):
    env = {"CAUCE_ENV_MODEL": "smol", "CAUCE_ENV_EMBEDDING_MODEL": "mini"}
    with DevCluster(ROOT / "examples/workflows/ask-documents.yaml", env=env) as running:
        credential(running, "models", type="llm", baseUrl=f"{llama}/v1", prices={"smol": {"input": 1, "output": 2}})
        credential(running, "messages", type="llm", api="anthropic", baseUrl=llama)
        yield running


@pytest.fixture(params=["models", "messages"], ids=["openai", "anthropic"])
def asks(request):
    return {"credential": request.param, "model": "smol", "prompt": CAPITAL, "maxOutputTokens": 200, "retries": 0}


def test_a_question_is_answered_and_counted(cluster, asks):
    answer = output(cluster, cluster.deploy(chain(node("llm", **asks))))
    used = answer["usage"]
    assert "Paris" in answer["text"] and used["inputTokens"] > 10 and used["outputTokens"] > 1
    priced = pytest.approx((used["inputTokens"] + 2 * used["outputTokens"]) / 1e6)
    assert used["costUsd"] == (priced if asks["credential"] == "models" else None)


def test_an_answer_is_streamed_in_pieces(cluster, asks):
    heard = send(cluster, chat(cluster, {"reply": node("llm", **asks)}))
    assert heard[-1] == ("answer", {"text": text_of(heard)}) and "Paris" in text_of(heard)
    assert sum(name == "text" for name, _ in heard) > 1


def test_a_cut_off_answer_is_an_error(cluster, asks):
    run = outcome(cluster, cluster.deploy(chain(node("llm", **asks | {"maxOutputTokens": 2}))))
    assert (run["error"]["details"]["reason"], run["usage"]["outputTokens"]) == ("cutOff", 2)


CITY = {"enum": ["Madrid", "Paris", "Rome"]}
PLACE = {"type": "object", "properties": {"city": CITY}, "required": ["city"]}


@pytest.mark.parametrize(("schema", "expected"), [(PLACE, {"city": "Paris"}), (CITY, "Paris")])
def test_an_answer_meets_its_schema(cluster, schema, expected):
    asking = node("llm", credential="models", model="smol", prompt=CAPITAL, outputSchema=schema, maxOutputTokens=200)
    assert output(cluster, cluster.deploy(chain(asking)))["data"] == expected


def test_a_model_that_the_server_lacks_falls_back(cluster, asks):
    asking = node("llm", **asks | {"model": "missing", "fallback": "smol"})
    assert "Paris" in output(cluster, cluster.deploy(chain(asking)))["text"]


def test_a_session_is_remembered(cluster, asks):
    name = cluster.deploy(chain(node("agent", **asks | {"prompt": "{{text}}", "session": "ana"})))
    output(cluster, name, {"text": CAPITAL})
    assert "Paris" in output(cluster, name, {"text": "Which city did you just name?"})["text"]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_call_runs_its_tool_and_the_server_takes_the_result(cluster, asks, streamed):
    """So small a model only copies the call that its template shows, and does so in every turn."""
    settings = {"model": "smol-tools", "prompt": "What is the weather in Paris?", "maxTurns": 2}
    tools = {"weather": {"description": "The weather in a city.", "inputSchema": PLACE, "nextModule": "look"}}
    nodes = {"ask": node("agent", tools=tools, **asks | settings), "look": node("transform", output="Sun in {{city}}")}
    if streamed:
        heard = send(cluster, path := chat(cluster, nodes))
        assert {"call", "result"} <= {name for name, _ in heard}
        [found] = cluster.http.get("/api/v1/runs", params={"workflow": path.rpartition("/")[2]}).json()["runs"]
        run = cluster.wait_for_run(found["workflowId"])
    else:
        run = outcome(cluster, cluster.deploy(definition(nodes, name=unique("agent"))))
    first, second = (step for step in run["steps"] if step["usage"])
    assert second["request"]["messages"][0]["text"] == f"Sun in {first['data']['calls'][0]['arguments']['city']}"
    assert second["usage"]["inputTokens"] > first["usage"]["inputTokens"] and "maxTurns" in run["error"]["message"]


def test_the_example_answers_from_uploaded_documents(cluster, monkeypatch):
    def add(name, text):
        answer = cluster.http.post("/forms/ask-documents", files={"document": (name, text, "text/markdown")})
        assert answer.is_success and name in answer.text, answer.text

    monkeypatch.setenv("PATH", str(conda_bin("postgresql", "18", "pgvector")), prepend=os.pathsep)
    with running_postgres() as postgres, psycopg.connect(postgres.url, autocommit=True) as database:
        database.execute("create extension vector")
        credential(cluster, "documents-db", type="postgres", url=postgres.url)
        add("office.md", "\n\n".join(f"# Room {n}\n\n" + "The desks are made of oak. " * 20 for n in range(70)))
        others = {"a.md": "Mugs are blue.", "b.md": "Cups are shipped by post.", "c.md": "Refunds go to your card."}
        for name, text in (*others.items(), ("returns.md", "A mug can be returned within 14 days.")):
            add(name, text)
        add("returns.md", "A mug can be returned within 45 days.")
        counts = database.execute("select document, count(*) from passages group by 1 order by 1").fetchall()
        assert dict(counts) == dict.fromkeys(others, 1) | {"office.md": 70, "returns.md": 1}
        found = output(cluster, "ask-documents", {"question": "Within how many days can a mug be returned?"})
    assert found["sources"][0] == "returns.md" and "45" in found["answer"]
