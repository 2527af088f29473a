import { Zap } from "lucide-react";
import { useSchedules, useTriggers } from "../api/triggers";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { TriggerTable } from "./TriggerTable";

export function TriggersPage() {
  const triggers = useTriggers();
  return (
    <Page title="Triggers" summary="Times are in each schedule's own zone. A switch deploys a new version.">
      <Card>
        <Loaded query={useSchedules()}>
          {(schedules) => (
            <Loaded query={triggers}>
              {(others) =>
                schedules.length + others.length ? (
                  <TriggerTable schedules={schedules} triggers={others} />
                ) : (
                  <Empty icon={Zap} title="No triggers">
                    Add a schedule or a poll under Triggers in a workflow's editor, then deploy it.
                  </Empty>
                )
              }
            </Loaded>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
