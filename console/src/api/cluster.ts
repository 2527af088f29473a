import { useQuery } from "@tanstack/react-query";
import { call, withQuery } from "./http";
import type { Usage } from "./runs";

export interface Activity {
  runs: number;
  failures: number;
  p50Ms: number;
  p95Ms: number;
  p99Ms: number;
  usage: Usage | null;
}

export interface Overview {
  total: Activity;
  intervalMs: number;
  intervals: (Activity & { start: string })[];
  workflows: (Activity & { workflow: string })[];
  /** Otherwise the percentiles come from a histogram. */
  exact: boolean;
  sinceMs: number;
  untilMs: number;
}

export interface Partition {
  partition: number;
  owner: string | null;
  address: string | null;
  epoch: number;
  firstIndex: number;
  lastIndex: number;
  checkpointIndex: number;
  historyLag: number | null;
}

interface Cluster {
  engines: { owner: string; address: string }[];
  partitions: Partition[];
  formatLevel: number | null;
  newestFormatLevel: number;
}

const BARS = 60;

export const useOverview = (spanMs: number) =>
  useQuery({
    queryKey: ["overview", spanMs],
    async queryFn(): Promise<Overview> {
      const untilMs = Date.now();
      const sinceMs = untilMs - (untilMs % 60_000) - spanMs;
      const query = { since: new Date(sinceMs).toISOString(), interval: `${spanMs / BARS}ms` };
      return { ...(await call<Overview>("GET", withQuery("/overview", query))), sinceMs, untilMs };
    },
    refetchInterval: 5000,
  });

export const useCluster = () =>
  useQuery({
    queryKey: ["cluster"],
    queryFn: () => call<Cluster>("GET", "/cluster"),
    refetchInterval: 3000,
  });
