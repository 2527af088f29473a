import { LogOut } from "lucide-react";
import { useState } from "react";
import { type Person, revokeSessions, usePeople } from "../api/access";
import { IconButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Card } from "../ui/Page";
import { LoadFailure } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";

export function People() {
  const query = usePeople();
  const people = query.data?.people ?? [];
  const [revoking, setRevoking] = useState<Person>();
  if (!people.length && !revoking) return <LoadFailure what="The people who are signed in" query={query} />;
  const columns: Column<Person>[] = [
    { title: "Name", look: "name", cell: ({ name }) => <strong>{name}</strong> },
    { title: "Groups", look: "fill", cell: ({ groups }) => groups.join(", ") },
    { title: "Sessions", cell: ({ sessions }) => sessions },
    { title: "Ends", cell: ({ expiresAt }) => <Time at={expiresAt} /> },
    {
      look: "end",
      cell: (person) => (
        <IconButton small icon={LogOut} label={`End sessions of ${person.name}`} onClick={() => setRevoking(person)} />
      ),
    },
  ];
  return (
    <Card title="Signed in, in any namespace">
      <Table rows={people} rowKey={({ id }) => id} columns={columns} />
      {revoking && (
        <Confirm
          danger
          title={`Sign ${revoking.name} out everywhere?`}
          label="End sessions"
          action={() => revokeSessions(revoking.id)}
          onClose={() => setRevoking(undefined)}
        >
          They can sign in again for as long as the provider lets them, with the groups that they have then.
        </Confirm>
      )}
    </Card>
  );
}
