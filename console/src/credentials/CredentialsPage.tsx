import { KeyRound, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { type Credential, deleteCredential, useCredentials, useTestableTypes } from "../api/credentials";
import { useLock } from "../api/session";
import { PauseButton, PausedMark } from "../holds/Holds";
import { Badge } from "../ui/Badge";
import { Button, IconButton } from "../ui/Button";
import { ConfirmDelete } from "../ui/Confirm";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { ConnectDialog, ConsentState } from "./Consent";
import { CredentialDialog } from "./CredentialDialog";
import { CredentialTest } from "./CredentialTest";
import { CredentialUses } from "./CredentialUses";

export default function CredentialsPage() {
  const credentials = useCredentials(5000);
  const testable = useTestableTypes();
  const locked = useLock("admin", "owner");
  const [editing, setEditing] = useState<{ replacing?: Credential }>();
  const [deleting, setDeleting] = useState<string>();
  const [connecting, setConnecting] = useState<Credential>();
  const [testing, setTesting] = useState<Credential>();
  const testOf = (credential: Credential) => testable.find(({ type }) => type === credential.type);
  const forUsers: Column<Credential>[] = credentials.data?.some(({ consent }) => consent)
    ? [{ title: "Consent", look: "name", cell: (credential) => <ConsentState of={credential} /> }]
    : [];
  const columns: Column<Credential>[] = [
    {
      title: "Name",
      look: "name",
      cell: ({ name }) => (
        <span className="row">
          <strong>{name}</strong>
          <PausedMark kind="credential" name={name} />
        </span>
      ),
    },
    { title: "Type", cell: ({ type }) => <Badge>{type}</Badge> },
    ...forUsers,
    { title: "Used by", look: "fill", cell: ({ name }) => <CredentialUses name={name} limit={3} /> },
    { title: "Encryption key", cell: ({ keyId }) => <code className="muted">{keyId}</code> },
    { title: "Updated", cell: ({ updatedAt }) => <Time at={updatedAt} /> },
    {
      look: "end",
      cell: (credential) => (
        <span className="actions">
          {credential.consent && (
            <Button
              small
              variant={credential.consent.status === "connected" ? "ghost" : "primary"}
              aria-label={`Connect ${credential.name}`}
              disabled={locked}
              onClick={() => setConnecting(credential)}
            >
              {credential.consent.status === "connected" ? "Connect again" : "Connect"}
            </Button>
          )}
          {testOf(credential) && (
            <Button
              small
              variant="ghost"
              aria-label={`Test ${credential.name}`}
              disabled={locked}
              onClick={() => setTesting(credential)}
            >
              Test
            </Button>
          )}
          <IconButton
            small
            icon={Pencil}
            label={`Replace ${credential.name}`}
            disabled={locked}
            onClick={() => setEditing({ replacing: credential })}
          />
          <PauseButton small kind="credential" name={credential.name} />
          <IconButton
            small
            icon={Trash2}
            label={`Delete ${credential.name}`}
            disabled={locked}
            onClick={() => setDeleting(credential.name)}
          />
        </span>
      ),
    },
  ];
  const create = (
    <Button variant="primary" icon={Plus} disabled={locked} onClick={() => setEditing({})}>
      New credential
    </Button>
  );
  return (
    <Page
      title="Credentials"
      summary="Stored encrypted. A secret can be replaced, but never read back."
      actions={create}
    >
      <Card>
        <Loaded query={credentials}>
          {(rows) =>
            rows.length ? (
              <Table rows={rows} rowKey={({ name }) => name} columns={columns} />
            ) : (
              <Empty icon={KeyRound} title="No credentials yet">
                Keep API tokens, database addresses and mail servers here, and name them in your nodes.
              </Empty>
            )
          }
        </Loaded>
      </Card>
      {editing && (
        <CredentialDialog
          replacing={editing.replacing}
          taken={credentials.data?.map(({ name }) => name) ?? []}
          onClose={() => setEditing(undefined)}
        />
      )}
      {connecting && <ConnectDialog credential={connecting} onClose={() => setConnecting(undefined)} />}
      {testing && (
        <CredentialTest name={testing.name} forHttp={testOf(testing)!.forHttp} onClose={() => setTesting(undefined)} />
      )}
      {deleting && (
        <ConfirmDelete name={deleting} action={() => deleteCredential(deleting)} onClose={() => setDeleting(undefined)}>
          <p>
            Used by: <CredentialUses name={deleting} />
          </p>
          <p>Nodes and webhooks that use it will fail, also in runs that are under way on older versions.</p>
        </ConfirmDelete>
      )}
    </Page>
  );
}
