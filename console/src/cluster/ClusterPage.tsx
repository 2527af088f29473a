import "./cluster.css";
import { type Partition, useCluster } from "../api/cluster";
import { useStaleSinceMs } from "../api/freshness";
import { type Service, useServices } from "../api/services";
import { Badge } from "../ui/Badge";
import { count, sentence } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Card, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";

const TONES = { up: "green", degraded: "amber", down: "red", unknown: "neutral" } as const;

function ServiceCard({ name, state, detail }: Service) {
  return (
    <li className="card padded stack tight" aria-label={sentence(name)}>
      <div className="row wrap">
        <h2 className="grow">{sentence(name)}</h2>
        <Badge tone={TONES[state]}>{sentence(state)}</Badge>
      </div>
      <p className="muted small">{detail}</p>
    </li>
  );
}

/** A dead engine owns its partitions until its leases run out, so an owner alone is no good news. */
function PartitionState({ partition, owner }: Partition) {
  const engine = useServices().find(({ name }) => name === "engine");
  const stale = useStaleSinceMs() !== undefined;
  if (!owner && !stale) return <Badge tone="red">No owner</Badge>;
  if (engine?.unserved?.includes(partition)) return <Badge tone="red">Not served</Badge>;
  return stale || engine?.state === "unknown" ? <Badge>Unknown</Badge> : <Badge tone="green">Owned</Badge>;
}

const PARTITIONS: Column<Partition>[] = [
  { title: "Partition", cell: ({ partition }) => <strong>{partition}</strong> },
  {
    title: "State",
    cell: (partition) => <PartitionState {...partition} />,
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
  const services = useServices();
  return (
    <Page
      title="Cluster"
      summary="The services, who owns each partition, and how far history trails it. Counts are journal entries."
    >
      <ul className="services" aria-label="Services">
        {services.map((service) => (
          <ServiceCard key={service.name} {...service} />
        ))}
      </ul>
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
              {engines.length === 0 && <footer className="muted">No engine is running.</footer>}
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
