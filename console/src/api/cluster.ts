import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { call, withQuery } from "./http";

export interface Activity {
  runs: number;
  failures: number;
  p50Ms: number;
  p95Ms: number;
  p99Ms: number;
}

export interface Overview {
  total: Activity;
  intervalMs: number;
  intervals: (Activity & { start: string })[];
  workflows: (Activity & { workflow: string })[];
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

export const useOverview = (spanMs: number) =>
  useQuery({
    queryKey: ["overview", spanMs],
    async queryFn() {
      const untilMs = Date.now();
      const since = new Date(untilMs - spanMs).toISOString();
      return { ...(await call<Overview>("GET", withQuery("/overview", { since }))), spanMs, untilMs };
    },
    placeholderData: keepPreviousData,
    refetchInterval: 5000,
  });

export const useCluster = () =>
  useQuery({
    queryKey: ["cluster"],
    queryFn: () => call<Cluster>("GET", "/cluster"),
    refetchInterval: 3000,
  });
