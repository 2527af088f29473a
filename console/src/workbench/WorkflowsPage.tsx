import { Plus, SearchX, Trash2, Workflow } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useWorkflows, type WorkflowSummary } from "../api/workflows";
import { draftNames, dropDraft } from "../editor/drafts";
import { PausedMark } from "../holds/Holds";
import { useAddress } from "../navigation/address";
import { workflowPage } from "../navigation/routes";
import { Badge } from "../ui/Badge";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { SearchInput } from "../ui/inputs";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { describeCron } from "../workflow/cron";
import { NewWorkflowDialog } from "./NewWorkflowDialog";

type Row = Partial<WorkflowSummary> & { name: string };

export function WorkflowsPage() {
  const workflows = useWorkflows();
  const [{ search = "" }, change] = useAddress();
  const [creating, setCreating] = useState(false);
  const [discarding, setDiscarding] = useState<string>();
  const drafts = draftNames();
  const deployed = workflows.data ?? [];
  const all: Row[] = [
    ...drafts.filter((name) => !deployed.some((row) => row.name === name)).map((name) => ({ name })),
    ...deployed,
  ];
  const rows = all.filter(({ name, description }) =>
    `${name} ${description ?? ""}`.toLowerCase().includes(search.trim().toLowerCase()),
  );

  const columns: Column<Row>[] = [
    {
      title: "Name",
      look: "name",
      cell: ({ name }) => (
        <span className="row">
          <Link className="row-link" href={workflowPage(name)}>
            {name}
          </Link>
          {drafts.includes(name) && <Badge tone="amber">Draft</Badge>}
          <PausedMark kind="workflow" name={name} />
        </span>
      ),
    },
    {
      title: "Description",
      look: "fill",
      cell: ({ description }) => description && <p className="muted clamp">{description}</p>,
    },
    {
      title: "Schedule",
      look: "fill",
      cell: ({ schedule, scheduleActive }) =>
        schedule && (
          <span className="muted">
            {!scheduleActive && <Badge>Off</Badge>} {describeCron(schedule) || schedule}
          </span>
        ),
    },
    { title: "Version", look: "end", cell: ({ version }) => version },
    {
      title: "Deployed",
      look: "end",
      cell: ({ name, deployedAt }) =>
        deployedAt ? (
          <Time at={deployedAt} />
        ) : (
          <IconButton small icon={Trash2} label={`Discard ${name}`} onClick={() => setDiscarding(name)} />
        ),
    },
  ];
  const create = (
    <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
      New workflow
    </Button>
  );
  return (
    <Page
      title="Workflows"
      summary="Open one to edit it, or to see its runs."
      actions={
        <>
          <SearchInput label="Search workflows" value={search} onChange={(text) => change({ search: text })} />
          {create}
        </>
      }
    >
      <Card>
        <Loaded query={workflows}>
          {() => {
            if (rows.length) return <Table rows={rows} rowKey={({ name }) => name} columns={columns} />;
            if (all.length) return <Empty icon={SearchX} title="No workflow matches" />;
            return (
              <Empty icon={Workflow} title="No workflows yet">
                Draw one with New workflow, or deploy a file with <code>cauce deploy</code>.
              </Empty>
            );
          }}
        </Loaded>
      </Card>
      {creating && <NewWorkflowDialog taken={all.map(({ name }) => name)} onClose={() => setCreating(false)} />}
      {discarding && (
        <Confirm
          danger
          title={`Discard ${discarding}?`}
          label="Discard"
          action={async () => dropDraft(discarding)}
          onClose={() => setDiscarding(undefined)}
        >
          It is not deployed, so this browser has the only copy.
        </Confirm>
      )}
    </Page>
  );
}
