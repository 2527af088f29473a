import { Play, Trash2, Zap } from "lucide-react";
import { type TriggerType, useTriggerTypes } from "../api/triggers";
import { FormContext } from "../forms/context";
import { NameInput } from "../forms/NameInput";
import { SchemaForm } from "../forms/SchemaForm";
import { Section } from "../forms/Section";
import { asObject, asText, type Json, type JsonObject, object, renameKey, setIn } from "../json/value";
import { Button } from "../ui/Button";
import { sentence, withoutLinks } from "../ui/format";
import { Field, Select } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { SidePanel } from "../ui/SidePanel";
import { Loaded } from "../ui/states";
import { Tile } from "../ui/Tile";
import { titleOf } from "../workflow/appearance";
import { describeCron } from "../workflow/cron";
import { idMaker } from "../workflow/edits";
import { isWithin } from "../workflow/problems";
import { fieldsOf } from "../workflow/schema";
import { triggersOf } from "../workflow/triggers";
import { useEditor, useNodes, useWorkbench } from "./context";
import { PollFields } from "./PollFields";

const PLACED = ["type", "start", "active"];

const withTriggers = (document: JsonObject, triggers: JsonObject) =>
  setIn(document, ["triggers"], triggers.size ? triggers : undefined);

export function TriggerSettings({ onClose }: { onClose: () => void }) {
  const { name, store, verdict } = useWorkbench();
  const triggers = useEditor((state) => triggersOf(state.document));
  const add = (type: string) =>
    store
      .getState()
      .edit((document) => setIn(document, ["triggers", idMaker(triggers.keys())(type)], object({ type })));
  return (
    <SidePanel
      label="Triggers"
      icon={<Tile icon={Zap} tone="green" />}
      title="Triggers"
      subtitle={name}
      onClose={onClose}
    >
      <div className="panel-body stack">
        <FormContext value={{ problems: verdict.problems, warnings: verdict.warnings, targets: [] }}>
          <Loaded query={useTriggerTypes()}>
            {(types) => (
              <>
                <Field label="Add a trigger" hint="The workflow's webhook is under Settings.">
                  <Select
                    label="Add a trigger"
                    value=""
                    options={[["", "Choose a type…"], ...[...types.keys()].map((key) => [key, sentence(key)] as const)]}
                    onChange={add}
                  />
                </Field>
                {[...triggers].map(([id, written], index) => {
                  const fields = asObject(written);
                  const type = types.get(asText(fields.get("type")).toLowerCase());
                  return <OneTrigger key={id} id={id} fields={fields} type={type} last={index === triggers.size - 1} />;
                })}
              </>
            )}
          </Loaded>
        </FormContext>
      </div>
    </SidePanel>
  );
}

interface Props {
  id: string;
  fields: JsonObject;
  type: TriggerType | undefined;
  last: boolean;
}

function OneTrigger({ id, fields, type, last }: Props) {
  const { store, verdict, offerRun } = useWorkbench();
  const { edit } = store.getState();
  const nodes = useNodes().map((node) => [node.id, `${titleOf(node)} (${node.id})`] as const);
  const path = ["triggers", id];
  const set = (key: string, value: Json | undefined) =>
    edit((document) => setIn(document, [...path, key], value), [...path, key].join());
  const schema = type?.config ?? {};
  const own = [...new Set([...fieldsOf(schema).map(([key]) => key), ...fields.keys()])].filter(
    (key) => !PLACED.includes(key),
  );
  const problems = verdict.problems.filter((problem) => isWithin(problem.path, path));
  const about = (key: string | undefined) =>
    problems.filter((problem) => problem.path[2] === key).map(({ message }) => message);
  const what = describeCron(asText(fields.get("schedule"))) || sentence(asText(fields.get("type")));
  const Form = asText(fields.get("type")).toLowerCase() === "poll" ? PollFields : SchemaForm;
  return (
    <Section title={`${id}: ${what}`} open={last || problems.length > 0}>
      <fieldset className="stack" aria-label={id}>
        {[...about(undefined), ...about("type")].map((message, index) => (
          <Notice key={index} tone="red">
            {message}
          </Notice>
        ))}
        <Field
          label="Trigger ID"
          hint={type && withoutLinks(type.description.split("\n\n")[0]!)}
          more="Under a new ID it starts afresh."
        >
          <NameInput
            label="Trigger ID"
            value={id}
            check={(to) => (!to || triggersOf(store.getState().document).has(to)) && "Each trigger needs its own ID."}
            onCommit={(to) => edit((document) => withTriggers(document, renameKey(triggersOf(document), id, to)))}
          />
        </Field>
        <Form schema={schema} path={path} value={fields} keys={[...own, "active"]} onChange={set} />
        <Field label="First node" errors={about("start")}>
          <Select
            label="First node"
            value={asText(fields.get("start"))}
            options={[["", "The workflow's start"], ...nodes]}
            onChange={(node) => set("start", node || undefined)}
          />
        </Field>
        <div className="row">
          <Button small icon={Play} onClick={() => offerRun({ trigger: id })}>
            Run as this trigger
          </Button>
          <Button
            small
            icon={Trash2}
            onClick={() => edit((document) => withTriggers(document, setIn(triggersOf(document), [id], undefined)))}
          >
            Remove
          </Button>
        </div>
      </fieldset>
    </Section>
  );
}
