import { Wrench } from "lucide-react";
import { Link } from "wouter";
import { type Operation, useOperations } from "../api/operations";
import { useAddress } from "../navigation/address";
import { operationPage } from "../navigation/routes";
import { Button } from "../ui/Button";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded, LoadFailure } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { OperationStatus, Progress } from "./Progress";
import { describeChoice, titleOf } from "./wording";

const COLUMNS: Column<Operation>[] = [
  {
    title: "Operation",
    look: "name",
    cell: (operation) => (
      <>
        <Link className="row-link" href={operationPage(operation.id)}>
          {titleOf(operation)}
        </Link>
        {operation.filter && <p className="muted small clamp">{describeChoice(operation.filter)}</p>}
      </>
    ),
  },
  { title: "Status", cell: (operation) => <OperationStatus operation={operation} /> },
  { title: "Runs", look: "fill", cell: (operation) => <Progress operation={operation} /> },
  { title: "By", cell: ({ by }) => by },
  { title: "Started", cell: ({ createdAt }) => <Time at={createdAt} /> },
];

const OperationTable = ({ rows }: { rows: Operation[] }) => (
  <Table rows={rows} rowKey={({ id }) => id} columns={COLUMNS} />
);

/** Shown above a list of runs, so that nobody starts what a colleague already has. */
export function OpenOperations() {
  const listed = useOperations();
  const open = listed.data?.operations.filter(({ endedAt, dryRun }) => !endedAt && !dryRun);
  if (!open?.length) return <LoadFailure what="Operations under way" query={listed} />;
  return (
    <Card title="Operations under way">
      <OperationTable rows={open} />
    </Card>
  );
}

export function OperationsPage() {
  const [{ page }, change] = useAddress();
  const listed = useOperations(page);
  const older = listed.data?.nextPageToken;
  return (
    <Page title="Operations" summary="Retries, cancellations and migrations of many runs, newest first.">
      <Card>
        <Loaded query={listed}>
          {({ operations }) =>
            operations.length ? (
              <OperationTable rows={operations} />
            ) : (
              <Empty icon={Wrench} title="No operations">
                Tick rows in the list of runs, or press Retry on a cause of failures.
              </Empty>
            )
          }
        </Loaded>
      </Card>
      <div className="row">
        {page && <Button onClick={() => change({ page: "" }, { step: true })}>Newest</Button>}
        {older && <Button onClick={() => change({ page: older }, { step: true })}>Older</Button>}
      </div>
    </Page>
  );
}
