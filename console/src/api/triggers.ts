import { useQuery } from "@tanstack/react-query";
import { type Path, setIn } from "../json/value";
import { type Schema, simplify } from "../workflow/schema";
import { refresh } from "./cache";
import { call, path, send, withQuery } from "./http";
import type { RunSummary } from "./runs";
import { deploy, type Workflow } from "./workflows";

export interface Schedule {
  workflow: string;
  version: number;
  schedule: string;
  timezone: string;
  missedRuns: string;
  active: boolean;
  nextTimes: string[];
  lastAt: string | null;
  lastRun: RunSummary | null;
  /** False while history does not answer. */
  lastKnown: boolean;
}
export interface TriggerState {
  workflow: string;
  version: number;
  id: string;
  type: string;
  active: boolean;
  schedule: string | null;
  timezone: string | null;
  everyMs: number | null;
  lastAt: string | null;
  lastError: string | null;
  lastRuns: number | null;
  nextAt: string | null;
  pollingSince: string | null;
  incidents: { id: string; message: string }[];
}

export interface TriggerType {
  type: string;
  description: string;
  config: Schema;
}

export const useSchedules = () =>
  useQuery({
    queryKey: ["schedules"],
    async queryFn(): Promise<Schedule[]> {
      const { schedules, lastKnown } = await call<{ schedules: Schedule[]; lastKnown: boolean }>(
        "GET",
        "/schedules?includeInactive=true",
      );
      return schedules.map((schedule) => ({ ...schedule, lastKnown }));
    },
    refetchInterval: 5000,
  });

export const useTriggers = (workflow?: string) =>
  useQuery({
    queryKey: ["triggers", workflow],
    queryFn: async () =>
      (await call<{ triggers: TriggerState[] }>("GET", withQuery("/triggers", { workflow }))).triggers,
    refetchInterval: 5000,
  });

export const useTriggerTypes = () =>
  useQuery({
    queryKey: ["trigger-types"],
    async queryFn() {
      const { types }: { types: TriggerType[] } = await (await send("GET", "/trigger-types")).json();
      return new Map(types.map((each) => [each.type, { ...each, config: simplify(each.config) }]));
    },
    staleTime: Infinity,
  });

/** The switch is a key of the definition, so this deploys a version, and gives its number. */
async function switchKey({ workflow, version }: Schedule | TriggerState, key: Path, on: boolean): Promise<number> {
  try {
    const { definition } = await call<Workflow>("GET", path`/workflows/${workflow}/versions/${version}`);
    return await deploy(workflow, setIn(definition, key, on ? undefined : false), version);
  } finally {
    await Promise.all([refresh("triggers"), refresh("schedules")]);
  }
}

export const switchSchedule = (schedule: Schedule, on: boolean) => switchKey(schedule, ["active_schedule"], on);

export const switchTrigger = (trigger: TriggerState, on: boolean) =>
  switchKey(trigger, ["triggers", trigger.id, "active"], on);
