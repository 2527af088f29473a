import { type Partition, useCluster } from "../api/cluster";
import { Badge } from "../ui/Badge";
import { count } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Card, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";

const PARTITIONS: Column<Partition>[] = [
  { title: "Partition", cell: ({ partition }) => <strong>{partition}</strong> },
  {
    title: "State",
    cell: ({ owner }) => (owner ? <Badge tone="green">Owned</Badge> : <Badge tone="red">No owner</Badge>),
  },
  { title: "Engine", look: "fill", cell: ({ address }) => <code>{address}</code> },
  { title: "Epoch", look: "end", cell: ({ epoch }) => count(epoch) },
  { title: "Last index", look: "end", cell: ({ lastIndex }) => count(lastIndex) },
  { title: "Kept", look: "end", cell: ({ firstIndex, lastIndex }) => count(lastIndex - firstIndex + 1) },
  {
    title: "Since checkpoint",
    look: "end",
    cell: ({ checkpointIndex, lastIndex }) => count(lastIndex - checkpointIndex),
  },
  {
    title: "History lag",
    look: "end",
    cell: ({ historyLag }) => (historyLag === null ? "Unknown" : count(historyLag)),
  },
];

export function ClusterPage() {
  const cluster = useCluster();
  return (
    <Page title="Cluster" summary="Who owns each partition, and how far history trails it. Counts are journal entries.">
      {cluster.isRefetchError && <Notice tone="red">These figures are stale. {cluster.error.message}</Notice>}
      <Loaded query={cluster}>
        {({ engines, partitions, formatLevel, newestFormatLevel }) => (
          <>
            {formatLevel && formatLevel < newestFormatLevel && (
              <Notice tone="amber">
                The newest features need format level {newestFormatLevel}. Once every service runs this release, start
                an engine with <code>CAUCE_FORMAT_LEVEL={newestFormatLevel}</code>.
              </Notice>
            )}
            <Card title="Partitions" actions={formatLevel && <span className="muted">Format level {formatLevel}</span>}>
              <Table rows={partitions} rowKey={({ partition }) => partition} columns={PARTITIONS} />
            </Card>
            <Card title="Engines">
              <Table
                rows={engines}
                rowKey={({ owner }) => owner}
                columns={[
                  { title: "Address", cell: ({ address }) => <code>{address}</code> },
                  { title: "Process", look: "fill", cell: ({ owner }) => <code className="muted">{owner}</code> },
                  {
                    title: "Partitions",
                    look: "end",
                    cell: ({ owner }) =>
                      partitions.flatMap((row) => (row.owner === owner ? row.partition : [])).join(", ") || "None",
                  },
                ]}
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
