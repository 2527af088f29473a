import { Plus, Trash2, Users } from "lucide-react";
import { useState } from "react";
import { deleteMember, type Member, putMember, useMembers } from "../api/access";
import { Badge } from "../ui/Badge";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Dialog } from "../ui/Dialog";
import { Field, Select, TextInput } from "../ui/inputs";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { useAction } from "../ui/useAction";
import { ROLE_OPTIONS } from "./roles";

function MemberDialog({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState("viewer");
  const { mutate, isPending, error } = useAction({ mutationFn: () => putMember(name, role), onSuccess: onClose });
  const submit = { label: "Save", run: mutate, busy: isPending, disabled: !name.trim() && "Name someone first." };
  return (
    <Dialog title="Give a role" submit={submit} error={error} onClose={onClose}>
      <Field label="Who" hint="A person's name as they sign in, such as `ada@example.com`, or `group:finance`.">
        <TextInput label="Who" autoFocus value={name} onChange={setName} />
      </Field>
      <Field label="Role">
        <Select label="Role" value={role} options={ROLE_OPTIONS} onChange={setRole} />
      </Field>
    </Dialog>
  );
}

export function Members() {
  const [adding, setAdding] = useState(false);
  const [removing, setRemoving] = useState<string>();
  const columns: Column<Member>[] = [
    { title: "Who", look: "name", cell: ({ name }) => <strong>{name}</strong> },
    { title: "Role", look: "fill", cell: ({ role }) => <Badge>{role}</Badge> },
    {
      look: "end",
      cell: ({ name, fixed }) => (
        <IconButton
          small
          icon={Trash2}
          label={`Remove ${name}`}
          disabled={fixed && "This one is set by CAUCE_OIDC_ROLES."}
          onClick={() => setRemoving(name)}
        />
      ),
    },
  ];
  const add = (
    <Button icon={Plus} onClick={() => setAdding(true)}>
      Give a role
    </Button>
  );
  return (
    <Card title="Members" actions={add}>
      <Loaded query={useMembers()}>
        {({ members }) =>
          members.length ? (
            <Table rows={members} rowKey={({ name, role, fixed }) => `${name} ${role} ${fixed}`} columns={columns} />
          ) : (
            <Empty icon={Users} title="No members yet">
              People who sign in get the roles that you give to them or to their groups.
            </Empty>
          )
        }
      </Loaded>
      {adding && <MemberDialog onClose={() => setAdding(false)} />}
      {removing && (
        <Confirm
          danger
          title={`Remove ${removing}?`}
          label="Remove"
          action={() => deleteMember(removing)}
          onClose={() => setRemoving(undefined)}
        >
          Open sessions lose this role within two seconds.
        </Confirm>
      )}
    </Card>
  );
}
