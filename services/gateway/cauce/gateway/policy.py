"""The one table of who may call each operation, and of how it is audited. A token with scopes goes by `@operation`."""

from typing import NamedTuple

from cauce.gateway.roles import Role, TokenScope

VIEWER, APPROVER, OPERATOR, EDITOR, OWNER, ADMIN = Role


class Rule(NamedTuple):
    role: Role
    """The least that may call it."""
    action: str = ""
    """Its name in the audit trail. Without one it is not audited."""
    target: str = "name"
    """The field of the request, or else of the answer, that names what is acted on."""
    details: tuple[str, ...] = ()
    """The only other fields that the trail gets, so none may hold a secret or a run's data."""
    traffic: bool = False
    """Programs do it all day, so it is audited only when a person does."""
    holds_data: bool = False
    """Its answer is given without runs' data to those below `operator`."""
    anywhere: bool = False
    """It lies in no namespace, and its handler tells a caller only of its own."""


_RUNS = Rule(VIEWER, holds_data=True)
_START = Rule(OPERATOR, "run.start", "workflow", ("workflow_id",), traffic=True)

RULES: dict[str, Rule] = {
    **dict.fromkeys(("who_am_i", "list_namespaces", "get_namespace"), Rule(VIEWER, anywhere=True)),
    **dict.fromkeys(
        """get_cluster get_overview get_workflow list_workflows list_versions get_source_file
        get_run_definition preview_retry list_nodes list_holds list_credentials list_credential_uses
        list_connectors get_connector
        get_connector_document get_connector_operation search_connectors get_schema list_modules
        list_trigger_types list_credential_types validate_workflow rename_in_workflow preview_template""".split(),  # noqa: SIM905
        Rule(VIEWER),
    ),
    **dict.fromkeys(
        ("get_run", "watch_run", "list_runs", "count_runs", "list_failures", "list_steps", "list_triggers"), _RUNS
    ),
    **dict.fromkeys(("list_schedules", "get_operation", "list_operations", "list_operation_runs"), _RUNS),
    # A file's id cannot be guessed, so an approver reaches only those that a question names.
    **dict.fromkeys(("list_approvals", "get_approval", "download_file", "stream_file", "list_rows"), Rule(APPROVER)),
    **dict.fromkeys(("count_approvals", "get_approval_form"), Rule(APPROVER)),
    **dict.fromkeys(
        ("decide", "fill_approval_form"), Rule(APPROVER, "approval.answer", "id", ("approved", "workflow"))
    ),
    **dict.fromkeys(
        ("list_traces", "get_session", "list_variables", "get_variable", "list_tools", "get_tool_call"), Rule(OPERATOR)
    ),
    **dict.fromkeys(("start_run", "start_and_show_run", "call_tool"), _START),
    "upload_file": Rule(OPERATOR, "file.upload", "filename", ("size",), traffic=True),
    "publish_message": Rule(OPERATOR, "message.publish", "message", traffic=True),
    "cancel_run": Rule(OPERATOR, "run.cancel", "workflow_id"),
    "retry_run": Rule(OPERATOR, "run.retry", "workflow_id", ("workflow", "version")),
    "migrate_run": Rule(OPERATOR, "run.migrate", "workflow_id", ("workflow", "version")),
    "backfill": Rule(OPERATOR, "workflow.backfill", "workflow", ("since", "to", "trigger", "rerun", "dry_run", "runs")),
    "start_operation": Rule(OPERATOR, "operation.start", "id", ("action", "version", "dry_run")),
    "stop_operation": Rule(OPERATOR, "operation.stop", "id", ("action",)),
    "pause_workflow": Rule(OPERATOR, "workflow.pause"),
    "resume_workflow": Rule(OPERATOR, "workflow.resume"),
    "pause_credential": Rule(OPERATOR, "credential.pause"),
    "resume_credential": Rule(OPERATOR, "credential.resume"),
    "deploy_workflow": Rule(EDITOR, "workflow.deploy", details=("version", "changed")),
    "delete_workflow": Rule(EDITOR, "workflow.delete"),
    "put_variable": Rule(EDITOR, "variable.put", "workflow", ("key",)),
    "delete_variable": Rule(EDITOR, "variable.delete", "workflow", ("key",)),
    "delete_session": Rule(EDITOR, "conversation.delete", "workflow"),
    "add_connector": Rule(EDITOR, "connector.put", details=("version", "changed")),
    "delete_connector": Rule(EDITOR, "connector.delete"),
    "start_draft_run": Rule(EDITOR, "run.draft", "workflow", ("workflow_id",)),
    **dict.fromkeys(("test_workflow", "rehearse_workflow", "export_run", "plan_workflow"), Rule(EDITOR)),
    **dict.fromkeys(("activate_tasks", "extend_task", "complete_task", "fail_task"), Rule(EDITOR)),
    **dict.fromkeys(("get_credential", "list_tokens", "list_audit", "list_members"), Rule(OWNER)),
    "put_credential": Rule(OWNER, "credential.put", details=("type", "version")),
    "delete_credential": Rule(OWNER, "credential.delete"),
    "authorize_credential": Rule(OWNER, "credential.authorize"),
    "test_credential": Rule(OWNER, "credential.test"),
    "create_token": Rule(OWNER, "token.create", details=("id", "scopes", "role", "expires_at")),
    "revoke_token": Rule(OWNER, "token.revoke", "id"),
    "put_member": Rule(OWNER, "member.put", details=("role",)),
    "delete_member": Rule(OWNER, "member.delete"),
    "list_people": Rule(ADMIN),
    "revoke_sessions": Rule(ADMIN, "session.revoke", details=("id",)),
    "put_namespace": Rule(ADMIN, "namespace.put"),
    "delete_namespace": Rule(ADMIN, "namespace.delete"),
    "reseal_credentials": Rule(ADMIN, "credential.reseal"),
    "read_log": Rule(ADMIN),
}


def rule_for(operation: str, scope: TokenScope | None) -> Rule:
    """One that the table lacks is closed to all roles but the admin's, and is audited if it may change something."""
    return RULES.get(operation) or Rule(ADMIN, "" if scope is TokenScope.READ else operation)
