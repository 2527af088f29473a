import "./runs.css";
import { RotateCw } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Query } from "../api/http";
import { type Cause, useCauses } from "../api/runs";
import { useLock } from "../api/session";
import { OperationDialog, type Proposal } from "../operations/OperationDialog";
import { Button } from "../ui/Button";
import { count } from "../ui/format";
import { Card } from "../ui/Page";
import { LoadFailure } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";

interface Props {
  filter: Query;
  /** The list of one cause's runs. */
  linkTo: (cause: string) => string;
}

export function Causes({ filter, linkTo }: Props) {
  const query = useCauses(filter);
  const { data } = query;
  const locked = useLock("run");
  const [proposal, setProposal] = useState<Proposal>();
  if (!data?.causes.length && !proposal) return <LoadFailure what="Failures by cause" query={query} />;
  const columns: Column<Cause>[] = [
    { title: "Runs", look: "end", cell: (each) => <strong>{count(each.count)}</strong> },
    {
      title: "Where",
      look: "name",
      cell: ({ cause, workflow, nodeId }) => (
        <>
          <Link className="row-link" href={linkTo(cause)}>
            {workflow}
          </Link>
          <p className="mono muted">{nodeId ?? "the whole run"}</p>
        </>
      ),
    },
    {
      title: "Why",
      look: "fill",
      cell: ({ errorType, httpStatus, message }) => (
        <p className="clamp">
          <code className="toned" data-tone="red">
            {errorType} {httpStatus}
          </code>{" "}
          <span className="muted">{message}</span>
        </p>
      ),
    },
    { title: "First", cell: ({ firstAt }) => <Time at={firstAt} /> },
    { title: "Last", cell: ({ lastAt }) => <Time at={lastAt} /> },
    {
      look: "end",
      cell: ({ cause, workflow, nodeId, errorType, httpStatus }) => {
        // The cause says it all. The rest is there for whoever reads the operation.
        const named = { workflow, failedAt: nodeId ?? undefined, errorType, httpStatus: httpStatus ?? undefined };
        const retry = () => setProposal({ action: "retry", filter: { ...filter, ...named, cause } });
        return (
          <Button small icon={RotateCw} disabled={locked} onClick={retry}>
            Retry
          </Button>
        );
      },
    },
  ];
  return (
    <Card
      title="Failures by cause"
      actions={
        data?.complete === false && <span className="muted small">The largest groups among the latest failures</span>
      }
    >
      <div className="causes">
        <Table rows={data?.causes ?? []} rowKey={({ cause }) => cause} columns={columns} />
      </div>
      {proposal && <OperationDialog proposal={proposal} onClose={() => setProposal(undefined)} />}
    </Card>
  );
}
