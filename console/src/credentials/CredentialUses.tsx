import { Fragment } from "react";
import { Link } from "wouter";
import { useCredentialUses } from "../api/credentials";
import { withQuery } from "../api/http";
import { workflowPage } from "../navigation/routes";
import { count } from "../ui/format";
import { useLastError } from "../ui/useLastError";

/** The workflows whose live version names a credential. */
export function CredentialUses({ name, limit = Infinity }: { name: string; limit?: number }) {
  const query = useCredentialUses();
  const error = useLastError(query);
  if (!query.data) return <span className="muted">{error ? "Unknown" : "…"}</span>;
  const workflows = [...Map.groupBy(query.data.get(name) ?? [], ({ workflow }) => workflow)];
  if (workflows.length === 0) return <span className="muted">No workflow</span>;
  return (
    <>
      {workflows.slice(0, limit).map(([workflow, uses], index) => (
        <Fragment key={workflow}>
          {index > 0 && ", "}
          <Link className="link" href={withQuery(workflowPage(workflow), { node: uses[0]!.nodeId ?? undefined })}>
            {workflow}
          </Link>
          {limit === Infinity && (
            <span className="muted"> ({uses.map(({ nodeId }) => nodeId ?? "its settings").join(", ")})</span>
          )}
        </Fragment>
      ))}
      {workflows.length > limit && ` and ${count(workflows.length - limit)} more`}
    </>
  );
}
