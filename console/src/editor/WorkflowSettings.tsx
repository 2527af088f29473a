import { Settings2 } from "lucide-react";
import { useDefinitionSchema } from "../api/workflows";
import { FormContext } from "../forms/context";
import { SchemaForm } from "../forms/SchemaForm";
import { Section } from "../forms/Section";
import { asText, setIn } from "../json/value";
import { SidePanel } from "../ui/SidePanel";
import { Loaded } from "../ui/states";
import { Tile } from "../ui/Tile";
import { describeCron } from "../workflow/cron";
import { fieldsOf, type Schema } from "../workflow/schema";
import { useEditor, useWorkbench } from "./context";

const SCHEDULE = ["schedule", "active_schedule", "timezone", "missedRuns"];
const ADMISSION = ["debounce", "batch", "concurrency", "throttle", "priority"];
const NOT_UNDER_RUNS = ["$schema", "id", "name", "start", "modules", "description", "webhook", "triggers", ...SCHEDULE];

export function WorkflowSettings({ onClose }: { onClose: () => void }) {
  const { name, store, verdict } = useWorkbench();
  const document = useEditor((state) => state.document);
  const fields = (schema: Schema, keys: string[]) => (
    <SchemaForm
      schema={schema}
      path={[]}
      value={document}
      keys={keys}
      onChange={(key, value) => store.getState().edit((before) => setIn(before, [key], value), key)}
    />
  );
  const cron = describeCron(asText(document.get("schedule")));
  return (
    <SidePanel
      label="Workflow settings"
      icon={<Tile icon={Settings2} />}
      title="Workflow settings"
      subtitle={name}
      onClose={onClose}
    >
      <div className="panel-body stack">
        <FormContext value={{ problems: verdict.problems, warnings: verdict.warnings, targets: [] }}>
          <Loaded query={useDefinitionSchema()}>
            {(schema) => (
              <>
                {fields(schema, ["description", "webhook"])}
                <Section title={cron ? `Schedule: ${cron}` : "Schedule"} open>
                  {fields(schema, SCHEDULE)}
                </Section>
                <Section title="When a run begins" open>
                  {fields(schema, ADMISSION)}
                </Section>
                <Section title="Runs" open>
                  {fields(
                    schema,
                    fieldsOf(schema)
                      .map(([key]) => key)
                      .filter((key) => !NOT_UNDER_RUNS.includes(key) && !ADMISSION.includes(key)),
                  )}
                </Section>
              </>
            )}
          </Loaded>
        </FormContext>
      </div>
    </SidePanel>
  );
}
