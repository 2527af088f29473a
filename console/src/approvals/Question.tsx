import "./approvals.css";
import { Check, SearchX, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { answer, type Approval, type ApprovalForm, type Control, useApproval, useApprovalForm } from "../api/approvals";
import { uploadFile } from "../api/files";
import { ApiError, hasStatus } from "../api/http";
import { currentUser, useLock } from "../api/session";
import type { Json } from "../json/value";
import { runPage } from "../navigation/routes";
import type { Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { dateTime } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Empty, Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { useAction } from "../ui/useAction";
import { useLastError } from "../ui/useLastError";
import { Controls, type Entry } from "./Controls";
import { Details } from "./Details";

/** What was typed outlasts a look at the run or at another approval. */
const unsent = new Map<string, ReadonlyMap<string, Entry>>();
const uploaded = new WeakMap<File, Json>();

const initial = (controls: Control[]): [string, Entry][] =>
  controls.flatMap((control) => [[control.name, control.initial], ...initial(control.children)]);

async function valueOf(item: string | File): Promise<Json> {
  if (typeof item === "string") return item;
  if (!uploaded.has(item)) uploaded.set(item, await uploadFile(item));
  return uploaded.get(item)!;
}

function Answer({ id, form, onLate }: { id: string; form: ApprovalForm; onLate: () => void }) {
  const key = JSON.stringify([currentUser(), id]);
  const [entries, setEntries] = useState(() => unsent.get(key) ?? new Map(initial(form.controls)));
  const change = (name: string, entry: Entry) => {
    const changed = new Map(entries).set(name, entry);
    setEntries(changed);
    // A file chooser cannot be filled in again, and what it does not show must not be sent.
    unsent.set(key, new Map([...changed].filter(([, items]) => items.every((item) => typeof item === "string"))));
  };
  const { mutate, isPending, variables, error } = useAction({
    async mutationFn(approved: boolean) {
      const values = [...entries].map(async ([name, items]) => [name, await Promise.all(items.map(valueOf))] as const);
      await answer(id, approved, new Map(await Promise.all(values)));
      unsent.delete(key);
    },
    onSettled: (_, failure) => hasStatus(failure, 409) && onLate(),
  });
  const errors = error instanceof ApiError ? error.errors : [];
  const fields = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (error) fields.current?.querySelector<HTMLElement>(".invalid :is(input, select, textarea)")?.focus();
  }, [error]);
  const general = errors.filter(({ path }) => !path).map(({ message }) => message);
  const disabled = useLock("run", "approver") || (isPending && "Your answer is on its way.");
  return (
    <>
      {form.shown && (
        <section className="details" aria-label="Details">
          <Details shown={form.shown} files={form.files} />
        </section>
      )}
      {form.controls.length > 0 && (
        <div ref={fields} className="stack">
          <Controls controls={form.controls} entries={entries} errors={errors} onChange={change} />
        </div>
      )}
      {error && (
        <Notice tone="red">
          {errors.length ? `Nothing was sent yet. ${general.join(" ") || "Mend the fields above."}` : error.message}
        </Notice>
      )}
      <div className="row">
        <Button
          variant="primary"
          icon={Check}
          busy={isPending && variables}
          disabled={disabled}
          onClick={() => mutate(true)}
        >
          Approve
        </Button>
        <Button icon={X} busy={isPending && !variables} disabled={disabled} onClick={() => mutate(false)}>
          Reject
        </Button>
      </div>
    </>
  );
}

function Open({ id, onLate }: { id: string; onLate: () => void }) {
  return <Loaded query={useApprovalForm(id)}>{(form) => <Answer id={id} form={form} onLate={onLate} />}</Loaded>;
}

function fateOf({ status, by, closedAt }: Approval): [Tone, string] {
  const at = closedAt && dateTime(closedAt);
  if (status === "approved") return ["green", `Approved by ${by} on ${at}.`];
  if (status === "rejected") return ["neutral", `Rejected by ${by} on ${at}.`];
  if (status === "expired") return ["amber", `The time for an answer ran out on ${at}.`];
  if (status === "withdrawn") return ["neutral", `Withdrawn on ${at}, since its run no longer needed an answer.`];
  return ["amber", "Its run has stopped. If that is retried, it can be answered again."];
}

/** One approval: what it asks and the means to answer, or what became of it. Give it its id as `key`. */
export function Question({ id }: { id: string }) {
  const query = useApproval(id);
  const [late, setLate] = useState(false);
  if (hasStatus(useLastError(query), 404))
    return (
      <Empty icon={SearchX} title="There is no such approval">
        Check the address. Closed ones are forgotten with their runs.
      </Empty>
    );
  return (
    <Loaded query={query}>
      {(approval) => {
        const { title, workflow, workflowId, openedAt, dueAt, status } = approval;
        const [tone, fate] = fateOf(approval);
        return (
          <div className="question stack">
            <div>
              <h2>{title}</h2>
              <p className="muted small">
                Asked <Time at={openedAt} /> by{" "}
                <Link className="link" href={runPage(workflowId)}>
                  a run of {workflow}
                </Link>
                .{dueAt && status === "open" && ` Open until ${dateTime(dueAt)}.`}
              </p>
            </div>
            {status === "open" ? (
              <Open id={id} onLate={() => setLate(true)} />
            ) : (
              <Notice tone={late ? "red" : tone}>
                {late && <strong>Your answer was not recorded. </strong>}
                {fate}
              </Notice>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}
