import { FlaskConical } from "lucide-react";
import { useState } from "react";
import { BASE } from "../api/namespace";
import { type Difference, rehearse, type Report } from "../api/rehearsal";
import { useNodes } from "../editor/context";
import type { JsonObject } from "../json/value";
import { runPage } from "../navigation/routes";
import { Button } from "../ui/Button";
import { count, plural } from "../ui/format";
import { Select } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { Table } from "../ui/Table";
import { useAction } from "../ui/useAction";
import { talksToAModel } from "../workflow/tools";
import { Retrials } from "./Retrials";

const sizes = (...all: number[]) => all.map((runs) => [String(runs), `Last ${count(runs)} runs`] as const);
const SIZES = sizes(100, 1000);
const PAID_SIZES = sizes(3, 10, 30);

/** What the draft would have done in recorded runs. */
export function Rehearsal({ draft }: { draft: JsonObject }) {
  const [last, setLast] = useState("100");
  const [callModels, setCallModels] = useState(false);
  const hasModels = useNodes().some(({ type }) => talksToAModel(type));
  const { mutate, isPending, data, error } = useAction({ mutationFn: () => rehearse(draft, Number(last), callModels) });
  const actions = (
    <>
      <Select
        className="input auto"
        label="Runs to rehearse"
        value={last}
        options={callModels ? PAID_SIZES : SIZES}
        onChange={setLast}
      />
      <Button busy={isPending} onClick={() => mutate()}>
        Rehearse
      </Button>
    </>
  );
  return (
    <>
      <Notice tone="accent" icon={FlaskConical} actions={actions}>
        <strong>See what would change first.</strong>
        <p className="muted">
          A rehearsal plays recorded runs through the draft, and sends nothing out
          {callModels && " but its calls to models"}.
        </p>
        {hasModels && (
          <label className="small">
            <input
              type="checkbox"
              checked={callModels}
              onChange={() => {
                setCallModels(!callModels);
                setLast(callModels ? "100" : "10");
              }}
            />{" "}
            Call the models for real, which costs money
          </label>
        )}
      </Notice>
      {error && <Notice tone="red">{error.message}</Notice>}
      {data &&
        (data.models && data.runs > 0 ? <Retrials report={data} models={data.models} /> : <Verdict report={data} />)}
      {data?.groups.map((group, index) => (
        <Group key={index} group={group} />
      ))}
    </>
  );
}

function Verdict({ report: { runs, same, skipped, groups, renamed = {} } }: { report: Report }) {
  if (runs === 0) return <Notice tone="neutral">There are no recorded runs to rehearse.</Notice>;
  return (
    <Notice tone={groups.length === 0 && same > 0 ? "green" : "amber"}>
      <strong>
        {count(same)} of {plural(runs, "run")} would go the same way.
      </strong>
      {skipped > 0 && ` ${count(skipped)} could not be rehearsed.`}
      {Object.entries(renamed).map(([old, now]) => ` ${now} is compared with the recorded ${old}.`)}
    </Notice>
  );
}

function Group({ group: { nodeId, summary, runs, sameResult, example } }: { group: Difference }) {
  const label = useNodes().find(({ id }) => id === nodeId)?.label;
  const shown = (json: string | null, tone: string) =>
    json === null ? (
      <span className="muted">absent</span>
    ) : (
      <pre className="toned" data-tone={tone}>
        {json}
      </pre>
    );
  const link = (
    <a className="link" href={BASE + runPage(example.workflowId)} target="_blank" rel="noreferrer">
      Open the example
    </a>
  );
  return (
    <Card title={`In ${plural(runs, "run")}, ${label || (nodeId ?? "the workflow")} ${summary}`} actions={link}>
      {example.changes.length > 0 && (
        <Table
          rows={example.changes}
          rowKey={({ path }) => path}
          columns={[
            { title: "Where", cell: ({ path }) => <pre>{path}</pre> },
            { title: "Recorded", look: "fill", cell: ({ recorded }) => shown(recorded, "red") },
            { title: "With the draft", look: "fill", cell: ({ rehearsed }) => shown(rehearsed, "green") },
          ]}
        />
      )}
      {(sameResult > 0 || example.stoppedAt) && (
        <footer className="muted small">
          {sameResult > 0 && `${plural(sameResult, "run")} would still send the same requests and end alike. `}
          {example.stoppedAt && `The example stopped at ${example.stoppedAt}, whose answer was never recorded.`}
        </footer>
      )}
    </Card>
  );
}
