import { Trash2, Upload } from "lucide-react";
import { useState } from "react";
import { type Connector, deleteConnector, useConnectors } from "../api/connectors";
import { useLock } from "../api/session";
import { CredentialOffers } from "../credentials/CredentialOffers";
import { Badge } from "../ui/Badge";
import { Button, IconButton } from "../ui/Button";
import { ConfirmDelete } from "../ui/Confirm";
import { Card, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { ConnectorDialog } from "./ConnectorDialog";

export default function ConnectorsPage() {
  const connectors = useConnectors();
  const locked = useLock("admin");
  const [adding, setAdding] = useState(false);
  const [deleting, setDeleting] = useState<string>();
  const columns: Column<Connector>[] = [
    { title: "Name", look: "name", cell: ({ name }) => <strong>{name}</strong> },
    {
      title: "API",
      look: "fill",
      cell: ({ title, description }) => (
        <>
          <div>{title}</div>
          <div className="muted small">{description}</div>
        </>
      ),
    },
    { title: "Version", cell: ({ version }) => <Badge>{version ?? "shipped"}</Badge> },
    { title: "Operations", look: "end", cell: ({ operationCount }) => operationCount.toLocaleString() },
    { title: "Credential", cell: (connector) => <CredentialOffers connector={connector} /> },
    {
      look: "end",
      cell: ({ name, shipped }) =>
        !shipped && (
          <IconButton
            small
            icon={Trash2}
            label={`Delete ${name}`}
            disabled={locked}
            onClick={() => setDeleting(name)}
          />
        ),
    },
  ];
  const add = (
    <Button variant="primary" icon={Upload} disabled={locked} onClick={() => setAdding(true)}>
      Add a connector
    </Button>
  );
  return (
    <Page title="Connectors" summary="APIs whose operations are ready-made nodes." actions={add}>
      <Card>
        <Loaded query={connectors}>
          {(rows) => <Table rows={rows} rowKey={({ name }) => name} columns={columns} />}
        </Loaded>
      </Card>
      {adding && <ConnectorDialog existing={connectors.data ?? []} onClose={() => setAdding(false)} />}
      {deleting && (
        <ConfirmDelete name={deleting} action={() => deleteConnector(deleting)} onClose={() => setDeleting(undefined)}>
          Workflows that use it go on working, but cannot be deployed again without it.
        </ConfirmDelete>
      )}
    </Page>
  );
}
