import type { JsonObject } from "../json/value";
import { call } from "./http";
import type { Usage } from "./runs";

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

export interface Talk {
  calls: string[];
  answers: string[];
  usage: Usage;
}

export interface Retrial {
  workflowId: string;
  same: boolean;
  recorded: Talk;
  rehearsed: Talk;
  stoppedAt: string | null;
  reason: string | null;
}

export interface Report {
  runs: number;
  same: number;
  skipped: number;
  groups: Difference[];
  /** The draft's ids, by the recorded ones. */
  renamed?: Record<string, string>;
  /** In place of `groups`, if models were called. */
  models: { recorded: Usage; rehearsed: Usage; runs: Retrial[] } | null;
}

export const rehearse = (definition: JsonObject, last: number, callModels: boolean) =>
  call<Report>("POST", "/rehearse", { body: { definition, last, callModels } });
