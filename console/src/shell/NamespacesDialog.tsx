import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { call, listAll, path } from "../api/http";
import { baseOf, NAMESPACE } from "../api/namespace";
import type { Session } from "../api/session";
import { Dialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/inputs";
import { Loaded } from "../ui/states";
import { useAction } from "../ui/useAction";

interface Namespace {
  name: string;
  description: string;
}

const listNamespaces = () => listAll<Namespace>("/namespaces", "namespaces");

/** Switches to the same `page` of another namespace, or to a new one. */
export function NamespacesDialog({ session, page, onClose }: { session: Session; page: string; onClose: () => void }) {
  const namespaces = useQuery({ queryKey: ["namespaces"], queryFn: listNamespaces });
  const [name, setName] = useState("");
  const create = useAction({
    async mutationFn() {
      // Putting one that exists would replace its limits.
      if ((await listNamespaces()).some((each) => each.name === name)) throw new Error("That name is taken.");
      await call("PUT", path`/namespaces/${name}`, { body: {} });
    },
    onSuccess: () => location.assign(`${baseOf(name)}/workflows`),
  });
  const mayCreate = session.namespaces ? session.namespaces["*"] === "admin" : session.scopes.includes("admin");
  const errors = /^([a-z0-9][a-z0-9_-]{0,39})?$/.test(name) ? [] : ["Use up to 40 small letters, digits, - and _."];
  const disabled = (!name || errors.length > 0) && "Choose a name.";
  return (
    <Dialog
      title="Namespaces"
      submit={mayCreate ? { label: "Create", run: create.mutate, busy: create.isPending, disabled } : undefined}
      error={create.error}
      onClose={onClose}
    >
      <Loaded query={namespaces}>
        {(all) => (
          <div className="namespaces">
            {all.map((each) => (
              <a key={each.name} href={baseOf(each.name) + page} aria-current={each.name === NAMESPACE || undefined}>
                <strong>{each.name}</strong> <span className="muted">{each.description}</span>
              </a>
            ))}
          </div>
        )}
      </Loaded>
      {mayCreate && (
        <Field label="New namespace" hint="It has workflows, runs and credentials of its own." errors={errors}>
          <TextInput label="New namespace" placeholder="billing" value={name} onChange={setName} />
        </Field>
      )}
    </Dialog>
  );
}
