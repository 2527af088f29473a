import "./retrials.css";
import { BASE } from "../api/namespace";
import type { Report, Retrial, Talk } from "../api/rehearsal";
import { runPage } from "../navigation/routes";
import { usageText } from "../runs/usage";
import { count, plural } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Card } from "../ui/Page";

/** What the draft's models did in recorded runs, beside what was recorded. */
export function Retrials({
  report: { same, skipped },
  models,
}: {
  report: Report;
  models: NonNullable<Report["models"]>;
}) {
  return (
    <>
      <Notice tone={same > 0 && same === models.runs.length ? "green" : "amber"}>
        <strong>
          In {count(same)} of {plural(models.runs.length, "run")} the models did the same.
        </strong>
        {skipped > 0 && ` ${count(skipped)} asked no model, or came after the time was up.`}
        <p>Recorded: {usageText(models.recorded)}.</p>
        <p>With the draft: {usageText(models.rehearsed)}.</p>
      </Notice>
      {models.runs.map((retrial) => (
        <Compared key={retrial.workflowId} retrial={retrial} />
      ))}
    </>
  );
}

function Compared({ retrial: { workflowId, same, recorded, rehearsed, stoppedAt, reason } }: { retrial: Retrial }) {
  const link = (
    <a className="link" href={BASE + runPage(workflowId)} target="_blank" rel="noreferrer">
      Open the run
    </a>
  );
  return (
    <Card title={same ? "The same calls and answers" : "Other calls or answers"} actions={link}>
      <div className="retrial">
        <Side title="Recorded" talk={recorded} />
        <Side title="With the draft" talk={rehearsed} />
      </div>
      {reason && (
        <footer className="muted small">
          {stoppedAt ? `It stopped at ${stoppedAt}` : "It failed"}: {reason}
        </footer>
      )}
    </Card>
  );
}

function Side({ title, talk: { calls, answers, usage } }: { title: string; talk: Talk }) {
  return (
    <div className="stack tight" role="group" aria-label={title}>
      <h3>{title}</h3>
      {calls.map((call, index) => (
        <code key={index}>{call}</code>
      ))}
      {answers.map((answer, index) => (
        <p key={index}>{answer}</p>
      ))}
      <p className="muted small">{usageText(usage)}</p>
    </div>
  );
}
