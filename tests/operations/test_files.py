"""The store of files as it is deployed: in Postgres and in a bucket, through crashes, until its files are collected."""

import psycopg

from tests.operations.services import Stack, variables
from tests.support.bucket import running_bucket
from tests.support.definitions import chain, node
from tests.support.files import MIB, download, noise, upload
from tests.support.local import wait_for
from tests.support.mock_api import MockApi

SHORT_LIVES = variables(history_retention_seconds=1, file_bucket_keep_seconds=0)


def test_files_outlive_crashes_and_a_move_to_a_bucket_and_go_with_their_runs(database_url):
    with (
        running_bucket() as (aws, keys),
        MockApi() as api,
        Stack(database_url, env=SHORT_LIVES | aws) as stack,
        psycopg.connect(database_url, autocommit=True) as database,
    ):
        send = node("http", method="PUT", url=api.route("/"), bodyType="file", body="{{steps.n0}}")
        signed = send["config"] | {"url": f"{aws['AWS_ENDPOINT']}/files/sent", "credential": "s3"}
        secret = {"accessKeyId": aws["AWS_ACCESS_KEY_ID"], "secretAccessKey": aws["AWS_SECRET_ACCESS_KEY"]}
        stack.api.put("/api/v1/credentials/s3", json={"type": "aws", "service": "s3", **secret})
        workflow = stack.deploy(chain(node("wait", message="go", key="{{filename}}"), node("http", **signed), send))
        contents = {name: noise(2 * MIB + 1, name.encode()) for name in ("in postgres", "in the bucket")}

        def sleep_with(name):
            stack.run(workflow, input=(file := upload(stack.api, contents[name], name)))
            return file

        def stored():
            return {id for (id,) in database.execute("SELECT id FROM journal.files")}

        old = sleep_with("in postgres")
        stack.journals[0].env |= variables(file_bucket="s3://files/cauce")
        for service in stack.services:
            service.kill()
            service.start()
        stack.wait_until_ready()
        new = sleep_with("in the bucket")
        orphan = upload(stack.api, b"nothing names this")
        assert download(stack.api, orphan) == b"nothing names this"

        # Not before, or a slow upload would be collected while it is under way.
        stack.histories[0].env |= variables(unused_file_seconds=1)
        stack.histories[0].kill()
        stack.histories[0].start()
        wait_for(lambda: stored() == {old["id"], new["id"]})
        assert keys() == [f"cauce/{new['id']}/{first:015d}" for first in (0, MIB, 2 * MIB)]
        assert database.execute("SELECT DISTINCT file FROM journal.pieces WHERE packed IS NOT NULL").fetchall() == [
            (old["id"],)
        ]

        for name in contents:
            stack.api.post("/api/v1/messages", json={"message": "go", "key": name, "data": {}})
        wait_for(lambda: not stored())
        assert {request.body for request in api.requests} == set(contents.values())
        assert (keys(), database.execute("SELECT * FROM journal.pieces").fetchall()) == (["sent"], [])
