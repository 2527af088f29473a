import type { JsonObject } from "../json/value";
import { call } from "./http";

/** Runs that first differ at the same node and in the same way. */
export interface Difference {
  nodeId: string | null;
  summary: string;
  runs: number;
  sameResult: number;
  example: {
    workflowId: string;
    stoppedAt: string | null;
    changes: { path: string; recorded: string | null; rehearsed: string | null }[];
  };
}

export interface Report {
  runs: number;
  same: number;
  skipped: number;
  groups: Difference[];
  /** The draft's ids, by the recorded ones. */
  renamed?: Record<string, string>;
}

export const rehearse = (definition: JsonObject, last: number) =>
  call<Report>("POST", "/rehearse", { body: { definition, last } });
