import { Link } from "wouter";
import { useRaisedRules } from "../api/incidents";
import { workflowPage } from "../navigation/routes";
import { Card } from "../ui/Page";
import { LoadFailure } from "../ui/states";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";

export function Incidents() {
  const raised = useRaisedRules();
  const rows = raised.data?.flatMap((rule) => rule.incidents.map((incident) => ({ ...incident, rule })));
  if (!rows?.length) return <LoadFailure what="Open incidents" query={raised} />;
  return (
    <Card title="Open incidents">
      <Table
        rows={rows}
        rowKey={({ id }) => id}
        columns={[
          {
            title: "Rule",
            look: "name",
            cell: ({ rule }) => (
              <Link className="row-link" href={workflowPage(rule.workflow, "runs")}>
                {rule.workflow}/{rule.id}
              </Link>
            ),
          },
          {
            title: "Found",
            look: "fill",
            cell: ({ message }) => (
              <span className="toned" data-tone="red">
                {message}
              </span>
            ),
          },
          { title: "Began", look: "end", cell: ({ since }) => <Time at={since} /> },
        ]}
      />
    </Card>
  );
}
