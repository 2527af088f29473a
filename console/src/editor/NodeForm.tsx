import { useMemo } from "react";
import { useVariables } from "../api/variables";
import { FormContext } from "../forms/context";
import { NameInput } from "../forms/NameInput";
import { sampleFor } from "../forms/sample";
import { SchemaForm } from "../forms/SchemaForm";
import { Section } from "../forms/Section";
import { asObject, asText, getIn, type Path, setIn, type Json } from "../json/value";
import { Field, TextInput } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { titleOf } from "../workflow/appearance";
import { configPath, ERROR_PORT, type WorkflowNode } from "../workflow/nodes";
import { nodeOf, type Problem } from "../workflow/problems";
import { fieldsOf } from "../workflow/schema";
import { ApiFields } from "./ApiFields";
import { useEditor, useNodes, useWorkbench } from "./context";
import { useExpected } from "./useExpected";
import { useRecorded } from "./useRecorded";

const ON_FAILURE = ["retries", "retryDelay", "timeout", "continueOnError", ERROR_PORT];
const ADVANCED = ["requireInput", "requireOutput", "atMostOnce", "_stopflowprocess", "_respondata"];

function useSurroundings(id: string) {
  const { name, verdict, lastRun } = useWorkbench();
  const nodes = useNodes();
  const declared = useEditor((state) => state.document.get("variables"));
  const stored = useVariables(name, lastRun !== undefined).data;
  const recorded = useRecorded(lastRun);
  const expected = useExpected(id, nodes);
  const sample = useMemo(() => {
    const variables = new Map([
      ...asObject(declared),
      ...(stored ?? []).map(({ key, value }) => [key, value] as const),
    ]);
    return sampleFor(id, nodes, recorded, variables, expected);
  }, [id, nodes, recorded, declared, stored, expected]);
  return {
    sample,
    problems: verdict.problems.filter((problem) => nodeOf(problem) === id),
    warnings: verdict.warnings.filter((warning) => nodeOf(warning) === id),
    targets: nodes.map((node) => [node.id, `${titleOf(node)} (${node.id})`] as const),
  };
}

export function NodeForm({ node }: { node: WorkflowNode }) {
  const { id, config, ports } = node;
  const { store, catalog } = useWorkbench();
  const { edit, rename } = store.getState();
  const renames = useEditor((state) => state.renames).filter((each) => each.node === id);
  const surroundings = useSurroundings(id);
  const description = useEditor((state) => asText(getIn(state.document, ["modules", id, "description"])));
  const schema = catalog.get(node.type)?.config ?? {};
  const set = (path: Path, value: Json | undefined) => edit((document) => setIn(document, path, value), path.join());

  // The timeout of a wait or an approval is its point, and no way to fail.
  const onFailure = ON_FAILURE.filter((key) => !(key === "timeout" && ["wait", "approval"].includes(node.type)));
  const outputs = fieldsOf(schema)
    .filter(([, field]) => field["x-cauce"] === "targets")
    .map(([key]) => key);
  const elsewhere = new Set(["label", ...outputs, ...onFailure, ...ADVANCED]);
  const own = [...new Set([...fieldsOf(schema).map(([key]) => key), ...config.keys()])].filter(
    (key) => !elsewhere.has(key),
  );
  const connections = outputs.filter((key) => key !== ERROR_PORT && ports.some((port) => port.id === key));

  const fields = (keys: string[]) => (
    <SchemaForm
      schema={schema}
      path={configPath(id)}
      value={config}
      keys={keys}
      onChange={(key, value) => set([...configPath(id), key], value)}
    />
  );
  const errorsIn = (keys: string[]) =>
    surroundings.problems.filter(({ path }) => keys.includes(String(path[3]))).map(({ message }) => message);
  const inUse = (keys: string[]) =>
    keys.some((key) => config.has(key) || surroundings.warnings.some(({ path }) => path[3] === key)) ||
    errorsIn(keys).length > 0;
  const notices = (remarks: Problem[], tone: "red" | "amber") =>
    remarks
      .filter(({ path }) => path[2] !== "config" || path.length < 4)
      .map(({ message }, index) => (
        <Notice key={index} tone={tone}>
          {message}
        </Notice>
      ));

  return (
    <FormContext value={surroundings}>
      {notices(surroundings.problems, "red")}
      {notices(surroundings.warnings, "amber")}
      <Field label="Label" errors={errorsIn(["label"])}>
        <NameInput
          label="Label"
          value={renames.findLast((each) => each.label !== undefined)?.label ?? node.label}
          placeholder={titleOf(node)}
          onCommit={(label) => rename({ node: id, label })}
        />
      </Field>
      {node.type === "api" ? (
        <ApiFields
          config={config}
          path={configPath(id)}
          keys={own}
          fields={fields}
          onChange={(key, value) => set([...configPath(id), key], value)}
        />
      ) : (
        fields(own)
      )}
      {connections.length > 0 && (
        <Section title="Connections" open>
          {fields(connections)}
        </Section>
      )}
      <Section title="On failure" open={inUse(onFailure)}>
        {fields(onFailure)}
      </Section>
      <Section title="Advanced" open={inUse(ADVANCED)}>
        <Field label="Node ID" hint="Connections and templates follow a change.">
          <NameInput
            label="Node ID"
            value={renames.findLast((each) => each.id)?.id ?? id}
            onCommit={(to) => rename({ node: id, id: to })}
            check={(to) =>
              (!to || surroundings.targets.some(([other]) => other === to)) && "Each node needs an ID of its own."
            }
          />
        </Field>
        <Field label="Note">
          <TextInput
            label="Note"
            value={description}
            onChange={(text) => set(["modules", id, "description"], text || undefined)}
          />
        </Field>
        {fields(ADVANCED)}
      </Section>
    </FormContext>
  );
}
