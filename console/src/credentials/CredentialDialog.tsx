import { useState } from "react";
import {
  type Credential,
  type CredentialDetail,
  putCredential,
  useCredential,
  useCredentialTypes,
} from "../api/credentials";
import { asText, type JsonObject, object, setIn } from "../json/value";
import { Dialog } from "../ui/Dialog";
import { list, sentence, withoutLinks } from "../ui/format";
import { Field, Select, TextInput } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { Loaded } from "../ui/states";
import { useAction } from "../ui/useAction";
import { fieldsOf, type Schema } from "../workflow/schema";
import { CredentialFields } from "./CredentialFields";
import { CredentialUses } from "./CredentialUses";

interface Props {
  replacing: Credential | undefined;
  /** What a new one starts with. Its fields include `type`. */
  preset?: { name: string; fields: JsonObject; onSaved?: (name: string) => void };
  taken: string[];
  onClose: () => void;
}

const keysOf = (schema: Schema) =>
  [...new Set([...(schema.required ?? []), ...fieldsOf(schema).map(([key]) => key)])].filter((key) => key !== "type");

export function CredentialDialog({ replacing, preset, taken, onClose }: Props) {
  const types = useCredentialTypes();
  const detail = useCredential(replacing);
  // Held as it was first read, so that saving is refused if someone has changed it since.
  const [stored, setStored] = useState<CredentialDetail>();
  if (detail.data && !stored) setStored(detail.data);

  const [name, setName] = useState(replacing?.name ?? preset?.name ?? "");
  const [chosenType, setType] = useState(preset && asText(preset.fields.get("type")));
  const [typed, setFields] = useState(preset?.fields);
  const type = chosenType ?? stored?.type ?? "bearer";
  const fields = typed ?? stored?.fields ?? object();
  const schema = types.data?.get(type) ?? {};

  const { mutate, isPending, error } = useAction({
    mutationFn: () => putCredential(name, setIn(fields, ["type"], type), stored?.version ?? null),
    onSuccess() {
      preset?.onSaved?.(name);
      onClose();
    },
    gcTime: 0,
  });
  const retype = (changed: string) => {
    const shared = fieldsOf(types.data!.get(changed)).flatMap(([key, { writeOnly }]) => (writeOnly ? [] : key));
    setType(changed);
    setFields(new Map([...fields].filter(([key]) => shared.includes(key))));
  };

  const clash = !replacing && !isPending && taken.includes(name) && "A credential has this name already.";
  const missing = (schema.required ?? []).filter((key) => key !== "type" && !fields.has(key));
  const needed = [...(name ? [] : ["name"]), ...missing];
  const obstacle =
    (replacing && !stored ? "Its fields have yet to load." : clash) ||
    (needed.length > 0 && `Fill in ${list(needed.map(sentence))}.`);
  const lost = [...(stored?.fields.keys() ?? []), ...(stored?.secrets ?? [])].filter(
    (key) => keysOf(schema).includes(key) && !fields.has(key) && !missing.includes(key),
  );
  return (
    <Dialog
      title={replacing ? `Replace ${name}` : "New credential"}
      submit={{ label: "Save", run: mutate, busy: isPending, disabled: obstacle }}
      error={error}
      onClose={onClose}
    >
      {replacing ? (
        <p>
          Used by: <CredentialUses name={name} />
        </p>
      ) : (
        <Field label="Name" hint="Nodes refer to it by this name." errors={clash ? [clash] : []}>
          <TextInput label="Name" value={name} onChange={setName} />
        </Field>
      )}
      <Loaded query={replacing && !stored ? { ...detail, data: undefined } : types}>
        {(all) => (
          <>
            {stored && (
              <p className="muted">
                {stored.unreadable
                  ? `Fill in every field, since ${stored.unreadable}.`
                  : "The secret cannot be read back, so enter it again, or a new one."}
              </p>
            )}
            <Field label="Type" hint={withoutLinks(schema.description ?? "")}>
              <Select label="Type" value={type} options={[...all.keys()].map((key) => [key, key])} onChange={retype} />
            </Field>
            <CredentialFields key={type} schema={schema} keys={keysOf(schema)} value={fields} onChange={setFields} />
            {lost.length > 0 && (
              <Notice tone="amber">
                Saving removes the stored {list(lost.map(sentence))}.
                {lost.includes("baseUrl") && " The secret can then be sent to any address."}
              </Notice>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
