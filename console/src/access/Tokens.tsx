import { KeySquare, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { createToken, revokeToken, type Token, useTokens } from "../api/access";
import { Badge } from "../ui/Badge";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Snippet } from "../ui/Copy";
import { Dialog } from "../ui/Dialog";
import { Field, Select, TextInput } from "../ui/inputs";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { useAction } from "../ui/useAction";
import { ROLE_OPTIONS } from "./roles";

const ACCESS = [
  ["scope:run", "Scope run: starts, cancels and retries runs"],
  ["scope:read", "Scope read: reads everything but secrets"],
  ["scope:worker", "Scope worker: works on tasks"],
  ...ROLE_OPTIONS.map(([role, text]) => [`role:${role}`, text] as const),
] as const;
const LIVES = [
  ["7d", "In 7 days"],
  ["90d", "In 90 days"],
  ["365d", "In a year"],
  ["", "Never"],
] as const;

function TokenDialog({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  const [access, setAccess] = useState("scope:run");
  const [life, setLife] = useState("90d");
  const { mutate, isPending, error, data } = useAction({
    mutationFn: () => createToken(name.trim(), access, life),
    gcTime: 0,
  });
  if (data)
    return (
      <Dialog key="made" title="Your new token" onClose={onClose}>
        <p>Copy it now. It cannot be shown again.</p>
        <Snippet what="token" text={data.token} />
      </Dialog>
    );
  const submit = { label: "Create", run: mutate, busy: isPending, disabled: !name.trim() && "Name it first." };
  return (
    <Dialog title="New token" submit={submit} error={error} onClose={onClose}>
      <Field label="Name" hint="Who or what will use it. The audit trail shows this name.">
        <TextInput label="Name" autoFocus value={name} onChange={setName} />
      </Field>
      <Field label="Access">
        <Select label="Access" value={access} options={ACCESS} onChange={setAccess} />
      </Field>
      <Field label="Expires">
        <Select label="Expires" value={life} options={LIVES} onChange={setLife} />
      </Field>
    </Dialog>
  );
}

const timeOrNever = (at: string | null) => (at ? <Time at={at} /> : <span className="muted">Never</span>);

export function Tokens() {
  const [adding, setAdding] = useState(false);
  const [revoking, setRevoking] = useState<Token>();
  const columns: Column<Token>[] = [
    { title: "Name", look: "name", cell: ({ name }) => <strong>{name}</strong> },
    {
      title: "Access",
      look: "fill",
      cell: ({ role, scopes, namespace }) =>
        namespace ? <Badge>{role ?? scopes.join(", ")}</Badge> : <Badge tone="amber">admin of the cluster</Badge>,
    },
    { title: "Created", cell: ({ createdAt }) => <Time at={createdAt} /> },
    { title: "Last used", cell: ({ lastUsedAt }) => timeOrNever(lastUsedAt) },
    { title: "Expires", cell: ({ expiresAt }) => timeOrNever(expiresAt) },
    {
      look: "end",
      cell: (token) => (
        <IconButton small icon={Trash2} label={`Revoke ${token.name}`} onClick={() => setRevoking(token)} />
      ),
    },
  ];
  const add = (
    <Button icon={Plus} onClick={() => setAdding(true)}>
      New token
    </Button>
  );
  return (
    <Card title="API tokens" actions={add}>
      <Loaded query={useTokens()}>
        {(tokens) =>
          tokens.length ? (
            <Table rows={tokens} rowKey={({ id }) => id} columns={columns} />
          ) : (
            <Empty icon={KeySquare} title="No tokens yet">
              Programs, workers and pipelines call the API with one.
            </Empty>
          )
        }
      </Loaded>
      {adding && <TokenDialog onClose={() => setAdding(false)} />}
      {revoking && (
        <Confirm
          danger
          title={`Revoke ${revoking.name}?`}
          label="Revoke"
          action={() => revokeToken(revoking.id)}
          onClose={() => setRevoking(undefined)}
        >
          Whatever uses it is refused within two seconds.
        </Confirm>
      )}
    </Card>
  );
}
