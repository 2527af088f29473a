import { useQuery } from "@tanstack/react-query";
import { type ReactNode, use, useId, useState } from "react";
import { operationQuery, useConnectors, useOperationSearch } from "../api/connectors";
import { CredentialOffers } from "../credentials/CredentialOffers";
import { FormContext } from "../forms/context";
import { SchemaForm } from "../forms/SchemaForm";
import { Section } from "../forms/Section";
import { asObject, asText, isObject, type Json, type JsonObject, type Path, setIn } from "../json/value";
import { Button } from "../ui/Button";
import { Field, Select, TextInput } from "../ui/inputs";
import { LoadFailure } from "../ui/states";
import { useDebounced } from "../ui/useDebounced";
import { asTemplate, bodySchema, paramsSchema } from "../workflow/operation";
import { isWithin, type Problem } from "../workflow/problems";
import { fieldsOf, type Schema } from "../workflow/schema";

const PLACED = ["connector", "operation", "credential", "params", "body"];
const ALL_SHOWN_UP_TO = 8;

interface Props {
  config: JsonObject;
  path: Path;
  /** The module's own keys, and the usual form for any of them. */
  keys: string[];
  fields: (keys: string[]) => ReactNode;
  onChange: (key: string, value: Json | undefined) => void;
}

/** The form of an `api` node, or of a poll's `api`, which follows its operation. */
export function ApiFields({ config, path, keys, fields, onChange }: Props) {
  const [name, operationId] = [asText(config.get("connector")), asText(config.get("operation"))];
  const listed = useConnectors();
  const connectors = listed.data ?? [];
  const connector = connectors.find((each) => each.name === name);
  const typed = useDebounced(operationId, 200);
  const operation = useQuery(operationQuery(name, typed)).data;
  const choices = useOperationSearch(operation ? "" : typed, connector?.name ?? "", 200).data ?? [];
  const list = useId();
  const { problems, warnings = [] } = use(FormContext);
  const about = (remarks: readonly Problem[], key: string) =>
    remarks.filter((remark) => isWithin(remark.path, [...path, key])).map(({ message }) => message);
  const part = (key: string, title: string, schema: Schema, whole?: Schema) => (
    <Part
      key={`${key} ${name} ${typed}`}
      title={title}
      schema={schema}
      whole={asTemplate(whole)}
      path={[...path, key]}
      value={config.get(key)}
      onChange={(value) => onChange(key, value)}
    />
  );
  const others = keys.filter((key) => !PLACED.includes(key));
  return (
    <>
      <LoadFailure what="Connectors" query={listed} />
      <Field label="Connector *" errors={about(problems, "connector")}>
        <Select
          label="Connector"
          value={name}
          options={[["", "Choose…"], ...connectors.map((each) => [each.name, each.title] as const)]}
          onChange={(chosen) => onChange("connector", chosen || undefined)}
        />
      </Field>
      <Field
        label="Operation *"
        hint={operation && [...about(warnings, "operation"), operation.summary ?? operation.path].join(". ")}
        more={operation && `${operation.method} ${operation.server}${operation.path}\n${operation.description ?? ""}`}
        errors={about(problems, "operation")}
      >
        <TextInput
          label="Operation"
          list={list}
          value={operationId}
          onChange={(text) => onChange("operation", text || undefined)}
        />
        <datalist id={list}>
          {choices.map((each) => (
            <option key={each.id} value={each.id}>
              {each.summary}
            </option>
          ))}
        </datalist>
      </Field>
      {fields(["credential"])}
      {connector && !config.has("credential") && (
        <CredentialOffers connector={connector} onSaved={(saved) => onChange("credential", saved)} />
      )}
      {operation ? (
        <>
          {(operation.parameters || config.has("params")) && part("params", "Parameters", paramsSchema(operation))}
          {(operation.body || config.has("body")) &&
            part("body", "Body", bodySchema(operation), operation.body?.schema)}
        </>
      ) : (
        fields(["params", "body"].filter((key) => config.has(key)))
      )}
      <Section title="Paging and more" open={others.some((key) => config.has(key))}>
        {fields(others)}
      </Section>
    </>
  );
}

interface PartProps {
  title: string;
  schema: Schema;
  whole: Schema;
  path: Path;
  value: Json | undefined;
  onChange: (value: Json | undefined) => void;
}

/** `params` or `body`: field by field, or as one value such as `{{_input}}`. */
function Part({ title, schema, whole, path, value, onChange }: PartProps) {
  const known = fieldsOf(schema).map(([key]) => key);
  const given = asObject(value);
  const hasFields = known.length > 0 && (value === undefined || isObject(value));
  const [asOne, setAsOne] = useState(!hasFields);
  // A field stays in view while it is being emptied.
  const [kept, setKept] = useState([...given.keys()]);
  const shown = new Set([
    ...(schema.required ?? []),
    ...(known.length <= ALL_SHOWN_UP_TO ? known : []),
    ...kept,
    ...given.keys(),
  ]);
  const hidden = known.filter((key) => !shown.has(key));
  const own = String(path.at(-1));
  return (
    <Section title={title} open>
      {asOne || !hasFields ? (
        <SchemaForm
          schema={{ properties: { [own]: whole } }}
          path={path.slice(0, -1)}
          value={setIn(asObject(undefined), [own], value)}
          onChange={(_, changed) => onChange(changed)}
        />
      ) : (
        <>
          <SchemaForm
            schema={schema}
            path={path}
            value={value}
            keys={[...shown]}
            onChange={(key, changed) => {
              const changes = setIn(given, [key], changed);
              onChange(changes.size ? changes : undefined);
            }}
          />
          {hidden.length > 0 && (
            <Select
              label={`Add to ${title}`}
              value=""
              options={[["", `Add one of ${hidden.length} more…`], ...hidden.map((key) => [key, key] as const)]}
              onChange={(key) => setKept([...kept, key])}
            />
          )}
        </>
      )}
      {hasFields && (
        <div>
          <Button small onClick={() => setAsOne(!asOne)}>
            {asOne ? "Edit field by field" : "Edit as one value"}
          </Button>
        </div>
      )}
    </Section>
  );
}
