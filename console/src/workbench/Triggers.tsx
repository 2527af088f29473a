import { CalendarClock, Unplug } from "lucide-react";
import { path } from "../api/http";
import { publicPath } from "../api/namespace";
import { useSession } from "../api/session";
import { useSchedules, useTriggers } from "../api/triggers";
import type { Workflow } from "../api/workflows";
import { useWorkbench } from "../editor/context";
import { print } from "../json/print";
import { object } from "../json/value";
import { BackfillButton } from "../operations/Backfill";
import { LastFiring, ScheduleSwitch, useFiring } from "../triggers/ScheduleState";
import { TriggerTable } from "../triggers/TriggerTable";
import { Snippet } from "../ui/Copy";
import { dateTime, sentence } from "../ui/format";
import { Field } from "../ui/inputs";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { describeCron } from "../workflow/cron";
import { triggersOf } from "../workflow/triggers";
import { curlLine, webhookOf } from "../workflow/webhook";
import { PublicPages } from "./PublicPages";

const MAX_EXAMPLE_CHARS = 400;

export function Triggers({ workflow }: { workflow: Workflow }) {
  const triggers = useTriggers(workflow.name);
  return (
    <>
      {triggersOf(workflow.definition).size > 0 && (
        <Card title="Triggers">
          <Loaded query={triggers}>{(own) => <TriggerTable triggers={own} />}</Loaded>
        </Card>
      )}
      <div className="columns">
        <PublicPages workflow={workflow} type="form" />
        <PublicPages workflow={workflow} type="chat" />
        <Webhook workflow={workflow} />
        <Schedule workflow={workflow} />
      </div>
    </>
  );
}

function Webhook({ workflow }: { workflow: Workflow }) {
  const { publicUrl, tokenRequired } = useSession().data!;
  const input = useWorkbench().lastRun?.input;
  const webhook = webhookOf(workflow.definition);
  const url = (publicUrl ?? location.origin).replace(/\/$/, "") + publicPath("webhooks", path`${workflow.name}`);
  const example = input != null && print(input).length <= MAX_EXAMPLE_CHARS ? input : object();
  if (webhook.off)
    return (
      <Card title="Webhook">
        <Empty icon={Unplug} title="The webhook is off">
          Clear it under Settings in the editor, then deploy.
        </Empty>
      </Card>
    );
  return (
    <Card title="Webhook">
      <div className="padded stack">
        <Field label="URL">
          <Snippet what="URL" text={url} />
        </Field>
        <Field
          label="Call it"
          hint={webhook.signed ? "Add the sender's signature headers, or the call is refused." : undefined}
        >
          <Snippet what="command" text={curlLine(url, webhook, tokenRequired, example)} />
        </Field>
        <dl className="facts">
          <dt>Auth</dt>
          <dd>
            {sentence(webhook.auth)}
            {webhook.signed && " signature"}
            {webhook.auth === "token" && !tokenRequired && ", waived in development"}
          </dd>
          <dt>Methods</dt>
          <dd>{webhook.methods.join(", ")}</dd>
          <dt>Answers</dt>
          <dd>{webhook.waits ? "When the run ends or responds" : "202, once the run is committed"}</dd>
        </dl>
      </div>
    </Card>
  );
}

function Schedule({ workflow }: { workflow: Workflow }) {
  const firing = useFiring() === "yes";
  return (
    <Card title="Schedule">
      <Loaded query={useSchedules()}>
        {(schedules) => {
          const own = schedules.find((schedule) => schedule.workflow === workflow.name);
          if (!own)
            return (
              <Empty icon={CalendarClock} title="No schedule">
                Set one under Settings in the editor, then deploy.
              </Empty>
            );
          return (
            <dl className="facts padded">
              <dt>State</dt>
              <dd>
                <ScheduleSwitch schedule={own} />
              </dd>
              <dt>When</dt>
              <dd>
                {describeCron(own.schedule)} <code className="muted">{own.schedule}</code>
              </dd>
              <dt>Time zone</dt>
              <dd>{own.timezone}</dd>
              <dt>Missed runs</dt>
              <dd className="row wrap">
                {sentence(own.missedRuns)} <BackfillButton workflow={workflow.name} />
              </dd>
              <dt>Last</dt>
              <dd>
                <LastFiring schedule={own} />
              </dd>
              {own.active && firing && (
                <>
                  <dt>Next</dt>
                  <dd>
                    {own.nextTimes.map((at) => (
                      <p key={at}>
                        {dateTime(at, own.timezone)}{" "}
                        <span className="muted">
                          · <Time at={at} />
                        </span>
                      </p>
                    ))}
                  </dd>
                </>
              )}
            </dl>
          );
        }}
      </Loaded>
    </Card>
  );
}
