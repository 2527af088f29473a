import { useState } from "react";
import { addConnector, type Connector } from "../api/connectors";
import { Dialog } from "../ui/Dialog";
import { plural } from "../ui/format";
import { Field, TextInput } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { useAction } from "../ui/useAction";

const nameFrom = (file: File) =>
  file.name.replace(/(\.openapi)?\.(json|ya?ml)$/i, "").replaceAll(/[^\p{L}\p{M}\p{N}_.-]+/gu, "-");

export function ConnectorDialog({ existing, onClose }: { existing: Connector[]; onClose: () => void }) {
  const [file, setFile] = useState<File>();
  const [typed, setName] = useState<string>();
  const name = typed ?? (file ? nameFrom(file) : "");
  const { mutate, isPending, error, data: added } = useAction({ mutationFn: () => addConnector(name, file!) });
  const replaced = !isPending && existing.find((each) => each.name === name);
  if (added)
    return (
      <Dialog title={`${added.name}, version ${added.version}`} onClose={onClose}>
        <Notice tone="green">
          {added.changed ? "Added" : "Unchanged"}, with {plural(added.operationCount, "operation")}. Search for them
          when you add a node.
        </Notice>
        {added.warnings.map(({ path, message }, index) => (
          <Notice key={index} tone="amber">
            {path}: {message}
          </Notice>
        ))}
      </Dialog>
    );
  const obstacle = file ? !name && "Fill in Name." : "Choose a document.";
  return (
    <Dialog
      title="Add a connector"
      submit={{ label: replaced ? "Replace" : "Add", run: mutate, busy: isPending, disabled: obstacle }}
      error={error}
      onClose={onClose}
    >
      <Field label="Document" hint="OpenAPI 3.0 or 3.1, or Swagger 2, as JSON or YAML.">
        <input type="file" aria-label="Document" onChange={(event) => setFile(event.target.files?.[0])} />
      </Field>
      <Field label="Name" hint="Nodes refer to it by this name.">
        <TextInput label="Name" value={name} onChange={setName} />
      </Field>
      {replaced && (
        <Notice tone="amber">
          This takes the place of {replaced.title}. Each workflow keeps its operations until it is next deployed.
        </Notice>
      )}
    </Dialog>
  );
}
