import { create } from "zustand";

export interface Service {
  name: string;
  state: "up" | "degraded" | "down" | "unknown";
  detail: string;
  /** For the engine, the partitions that none serves. */
  unserved?: number[];
}

// Together they are under the 5 s within which an outage is told.
const PAUSE_MS = 1000;
const PATIENCE_MS = 3500;

const NO_GATEWAY: Service[] = [
  { name: "gateway", state: "down", detail: "it does not answer" },
  ...["journal", "engine", "history", "scheduler"].map((name): Service => ({
    name,
    state: "unknown",
    detail: "only the gateway can tell",
  })),
];

/** Empty until the first answer. */
export const useServices = create<Service[]>(() => []);

export const isAiling = ({ state }: Service) => state === "down" || state === "degraded";

/** An engine that is only degraded fails whatever lives on the partitions it does not serve. */
export const isOut = ({ state, unserved }: Service) => state === "down" || Boolean(unserved?.length);

async function survey(): Promise<Service[]> {
  try {
    const response = await fetch("/statusz", { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status >= 500) return NO_GATEWAY;
    // A proxy may keep this path from the gateway, and that is no outage.
    const told = response.ok && response.headers.get("Content-Type")?.includes("json");
    return told ? (await response.json()).services : [];
  } catch {
    return NO_GATEWAY;
  }
}

export async function watchServices() {
  for (;;) {
    if (!document.hidden) useServices.setState(await survey(), true);
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
  }
}
