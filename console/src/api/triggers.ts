import { useQuery } from "@tanstack/react-query";
import { setIn } from "../json/value";
import { type Schema, simplify } from "../workflow/schema";
import { refresh } from "./client";
import { call, path, send, withQuery } from "./http";
import { deploy, type Workflow } from "./workflows";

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
export async function switchTrigger({ workflow, version, id }: TriggerState, on: boolean): Promise<number> {
  try {
    const { definition } = await call<Workflow>("GET", path`/workflows/${workflow}/versions/${version}`);
    return await deploy(workflow, setIn(definition, ["triggers", id, "active"], on ? undefined : false), version);
  } finally {
    await Promise.all([refresh("triggers"), refresh("schedules")]);
  }
}
