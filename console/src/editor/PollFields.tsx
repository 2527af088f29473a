import { useQuery } from "@tanstack/react-query";
import { Plus, X } from "lucide-react";
import { operationQuery } from "../api/connectors";
import { SchemaForm } from "../forms/SchemaForm";
import { asObject, asText, isObject, type Json, type JsonObject, object, type Path, setIn } from "../json/value";
import { Button, IconButton } from "../ui/Button";
import { Field } from "../ui/inputs";
import { useDebounced } from "../ui/useDebounced";
import { fieldsOf, type Schema } from "../workflow/schema";
import { ApiFields } from "./ApiFields";

const SOURCES = ["api", "request", "sql"];
/** Those of a node's keys that mean something in a poll. */
const API_KEYS = ["paginate", "headers", "fullResponse", "timeout"];

interface Props {
  schema: Schema;
  path: Path;
  value: JsonObject;
  keys: string[];
  onChange: (key: string, value: Json | undefined) => void;
}

/** A poll's form. Its list may come from a connector's operation, whose ready poll fills in the rest. */
export function PollFields({ schema, path, value, keys, onChange }: Props) {
  const written = value.get("api");
  const api = asObject(written);
  const typed = useDebounced(asText(api.get("operation")), 200);
  const ready = useQuery(operationQuery(asText(api.get("connector")), typed)).data?.poll;
  const filledIn: Schema = {
    properties: Object.fromEntries(
      fieldsOf(schema).map(([key, field]) => [key, ready?.[key] ? { ...field, default: ready[key] } : field]),
    ),
    required: schema.required?.filter((key) => !ready?.[key]),
  };
  const fields = (shown: string[]) => (
    <SchemaForm schema={filledIn} path={path} value={value} keys={shown} onChange={onChange} />
  );
  const chosen = SOURCES.filter((key) => value.get(key) != null);
  const sources = chosen.length ? chosen : SOURCES;
  const setInApi = (key: string, changed: Json | undefined) => onChange("api", setIn(api, [key], changed));
  const apiFields = (shown: string[]) => (
    <SchemaForm
      schema={new Map(fieldsOf(schema)).get("api") ?? {}}
      path={[...path, "api"]}
      value={api}
      keys={shown}
      onChange={setInApi}
    />
  );
  return (
    <>
      {isObject(written) ? (
        <Field label="Connector's operation" hint={ready && "It has a ready poll, which knows what is new."}>
          <fieldset className="group" aria-label="Connector's operation">
            <ApiFields
              config={api}
              path={[...path, "api"]}
              keys={[...new Set([...API_KEYS, ...api.keys()])]}
              fields={apiFields}
              onChange={setInApi}
            />
            <IconButton small icon={X} label="Remove the operation" onClick={() => onChange("api", undefined)} />
          </fieldset>
        </Field>
      ) : (
        chosen.length === 0 && (
          <Field label="Connector's operation" hint="Such as a sheet's rows, or a channel's messages.">
            <div>
              <Button small icon={Plus} aria-label="Choose an operation" onClick={() => onChange("api", object())}>
                Choose
              </Button>
            </div>
          </Field>
        )
      )}
      {fields(sources.filter((key) => key !== "api" || (written != null && !isObject(written))))}
      {fields(keys.filter((key) => !SOURCES.includes(key)))}
    </>
  );
}
