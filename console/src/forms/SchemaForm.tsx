import "./forms.css";
import { Plus, X } from "lucide-react";
import { type ComponentType, createElement, use } from "react";
import { asArray, asObject, isArray, isObject, object, setIn } from "../json/value";
import { Button, IconButton } from "../ui/Button";
import { firstSentence, sentence, withoutLinks } from "../ui/format";
import { Field } from "../ui/inputs";
import { isWithin, type Problem } from "../workflow/problems";
import { fieldsOf, type Schema, typesOf } from "../workflow/schema";
import { CodeControl } from "./CodeControl";
import { type ControlProps, FormContext } from "./context";
import {
  ChoiceControl,
  ChoicesControl,
  CredentialControl,
  LineControl,
  SwitchControl,
  TargetsControl,
} from "./controls";
import { FileControl } from "./FileControl";
import { NamedGroups } from "./NamedGroups";
import { PairsControl, SENT_AS_TEXT } from "./PairsControl";

const TITLES: Record<string, string> = {
  _stopflowprocess: "Stop the run",
  _respondata: "Answer the caller",
  active_schedule: "Schedule is on",
  nextModule: "Next",
  mcp: "MCP servers",
  caCertificate: "CA certificate",
};

const groupsIn = ({ additionalProperties: each }: Schema) =>
  typeof each === "object" && each.properties ? each : undefined;

/** A value that does not have its schema's shape is shown as JSON, so that no form hides or drops it. */
function controlFor({ schema, path, value }: ControlProps): ComponentType<ControlProps> {
  const hint = schema["x-cauce"];
  const types = typesOf(schema);
  const objectLike = value == null || isObject(value);
  if (hint === "targets") return TargetsControl;
  if (hint === "credential") return CredentialControl;
  if (hint === "file") return FileControl;
  if (schema.enum) return ChoiceControl;
  if (schema.items?.enum) return ChoicesControl;
  if (schema.items?.properties && (value == null || (isArray(value) && value.every(isObject)))) return ListControl;
  if (schema.properties && objectLike) return GroupControl;
  if (groupsIn(schema) && objectLike && [...asObject(value).values()].every(isObject)) return NamedGroupsControl;
  const pairs = types.length ? types[0] === "object" : SENT_AS_TEXT.has(path.at(-1));
  if (pairs && objectLike) return PairsControl;
  if (types.join() === "boolean" && !isArray(value)) return SwitchControl;
  return !hint && ["string", "integer", "number"].includes(types[0] ?? "") ? LineControl : CodeControl;
}

function SchemaField(props: ControlProps & { required: boolean; terse: boolean }) {
  const { label, schema, path, required, terse } = props;
  const Control = controlFor(props);
  const nests = Control === GroupControl || Control === ListControl || Control === NamedGroupsControl;
  const { problems, warnings = [] } = use(FormContext);
  const here = (problem: Problem) => isWithin(problem.path, path) && (!nests || problem.path.length === path.length);
  const description = withoutLinks(schema.description ?? "");
  const control = createElement(Control, props);
  return (
    <Field
      label={required ? `${label} *` : label}
      hint={terse ? undefined : firstSentence(description)}
      more={description || undefined}
      errors={problems.filter(here).map(({ message }) => message)}
      control={Control === SwitchControl && control}
    >
      {Control !== SwitchControl && control}
      {warnings.filter(here).map(({ message }, index) => (
        <p key={index} className="small toned" data-tone="amber">
          {message}
        </p>
      ))}
    </Field>
  );
}

interface FormProps extends Omit<ControlProps, "label" | "onChange"> {
  /** The fields to show, all by default. A key that the schema lacks can only be edited as JSON or cleared. */
  keys?: string[];
  terse?: boolean;
  onChange: (key: string, value: ControlProps["value"]) => void;
}

export function SchemaForm({
  schema,
  path,
  value,
  onChange,
  terse = false,
  keys = fieldsOf(schema).map(([key]) => key),
}: FormProps) {
  const fields = new Map(fieldsOf(schema));
  return keys.map((key) => (
    <SchemaField
      key={key}
      label={Object.hasOwn(TITLES, key) ? TITLES[key]! : sentence(key)}
      schema={fields.get(key) ?? {}}
      required={schema.required?.includes(key) ?? false}
      terse={terse}
      path={[...path, key]}
      value={asObject(value).get(key)}
      onChange={(changed) => onChange(key, changed)}
    />
  ));
}

function GroupControl({ label, schema, path, value, onChange }: ControlProps) {
  if (value == null)
    return (
      <div>
        <Button small icon={Plus} aria-label={`Set ${label}`} onClick={() => onChange(object())}>
          Set
        </Button>
      </div>
    );
  return <Group label={label} schema={schema} path={path} value={value} onChange={onChange} />;
}

function Group({ label, schema, path, value, onChange }: ControlProps) {
  const inList = typeof path.at(-1) === "number";
  return (
    <fieldset className={inList ? "group item" : "group"} aria-label={label}>
      <SchemaForm
        schema={schema}
        path={path}
        value={value}
        terse={inList}
        onChange={(key, changed) => onChange(setIn(asObject(value), [key], changed))}
      />
      <IconButton small icon={X} label={`Remove ${label}`} onClick={() => onChange(undefined)} />
    </fieldset>
  );
}

function NamedGroupsControl(props: ControlProps) {
  const groups = asObject(props.value);
  return (
    <NamedGroups {...props}>
      {(name, set) => (
        <SchemaForm
          schema={groupsIn(props.schema)!}
          path={[...props.path, name]}
          value={groups.get(name)}
          onChange={(key, changed) => set(setIn(asObject(groups.get(name)), [key], changed))}
        />
      )}
    </NamedGroups>
  );
}

function ListControl({ label, schema, path, value, onChange }: ControlProps) {
  const items = asArray(value);
  return (
    <div className="stack tight">
      {items.map((item, index) => (
        <Group
          key={index}
          label={`${label} ${index + 1}`}
          schema={schema.items!}
          path={[...path, index]}
          value={item}
          onChange={(changed) =>
            onChange(changed === undefined ? items.toSpliced(index, 1) : items.with(index, changed))
          }
        />
      ))}
      <div>
        <Button small icon={Plus} aria-label={`Add to ${label}`} onClick={() => onChange([...items, object()])}>
          Add
        </Button>
      </div>
    </div>
  );
}
