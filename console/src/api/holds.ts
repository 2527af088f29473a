import { useQuery } from "@tanstack/react-query";
import { refresh } from "./cache";
import { call, path, send } from "./http";

export interface Held {
  kind: "workflow" | "credential";
  name: string;
}

interface Hold extends Held {
  pausedAt: string;
}

/** Undefined unless it is paused. All who ask share one request. */
export const useHold = ({ kind, name }: Held) =>
  useQuery({
    queryKey: ["holds"],
    queryFn: async () => (await call<{ holds: Hold[] }>("GET", "/holds")).holds,
    select: (holds) => holds.find((hold) => hold.kind === kind && hold.name === name),
    staleTime: 2000,
    refetchInterval: 5000,
  }).data;

export const setPaused = ({ kind, name }: Held, paused: boolean) =>
  send("POST", path`/${kind}s/${name}/${paused ? "pause" : "resume"}`).finally(() => refresh("holds"));
