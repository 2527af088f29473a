"""The workloads on DBOS, with a step for each node. It runs in DBOS's own environment.

Plain functions on eight threads in one process were the fastest of the arrangements tried.
"""

import asyncio
import hmac
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import sqlalchemy
import urllib3
import uvicorn
from dbos import DBOS
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

THREADS = 8
Data = dict[str, Any]

port, database_url, mock_url, secret = sys.argv[1:]
pool = ThreadPoolExecutor(THREADS)
http = urllib3.PoolManager(maxsize=THREADS)
shop = sqlalchemy.create_engine(database_url.replace("postgresql://", "postgresql+psycopg://"), pool_size=THREADS)
DBOS(
    config={
        "name": "benchmark",
        "system_database_url": database_url,
        "sys_db_pool_size": THREADS + 4,
        "max_executor_threads": THREADS,
        "log_level": "WARNING",
    }
)


@DBOS.step()
def add(data: Data, amount: int) -> Data:
    return {"n": data["n"] + amount}


@DBOS.step()
def fetch() -> Any:
    return http.request("GET", f"{mock_url}/data").json()


@DBOS.step()
def is_ok(answer: Data) -> bool:
    return bool(answer["status"] == "ok")


@DBOS.workflow()
def chain10(data: Data) -> Any:
    for _ in range(10):
        data = add(data, 1)
    return data


@DBOS.workflow()
def http3(data: Data) -> Any:
    answer = fetch()
    return add(data, answer["value"]) if is_ok(answer) else {"n": -1}


@DBOS.step()
def call(method: str, path: str, body: Data | None = None) -> Any:
    return http.request(method, f"{mock_url}/{path}", json=body, headers={"Authorization": f"Bearer {secret}"}).json()


@DBOS.step()
def save(customer: str, total: int) -> None:
    with shop.begin() as connection:
        connection.exec_driver_sql("insert into orders (customer, total) values (%s, %s)", (customer, total))


@DBOS.workflow()
def order(data: Data) -> Any:
    """The sum is plain code here, as anyone would write it, so only the four effects are steps."""
    call("GET", f"customers/{data['customer']}")
    total = sum(line["quantity"] * line["price"] for line in data["lines"])
    call("POST", "charges", {"amount": total})
    save(data["customer"], total)
    call("POST", "receipts", {"to": data["customer"]})
    return {"total": total}


async def run(request: Request) -> JSONResponse:
    workflow = {"chain10": chain10, "http3": http3, "order": order}[request.path_params["name"]]
    if workflow is order:
        signature = "sha256=" + hmac.new(secret.encode(), await request.body(), "sha256").hexdigest()
        if not hmac.compare_digest(signature, request.headers["x-hub-signature-256"]):
            return JSONResponse({}, 401)
    return JSONResponse(await asyncio.wrap_future(pool.submit(workflow, await request.json())))


DBOS.launch()
uvicorn.run(Starlette(routes=[Route("/{name}", run, methods=["POST"])]), port=int(port), log_level="warning")
