import { notifyManager, type Query } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";
import { queryClient } from "./cache";
import { mayPass } from "./http";
import { isAiling, useServices, watchServices } from "./services";

const RETRY_AFTER_MS = 2000;

const cache = queryClient.getQueryCache();
const isFailing = ({ state }: Query) => mayPass(state.error);

/** Every page recovers by itself: all is loaded again when a service is back, and what failed is tried until it works. */
export function keepFresh() {
  useServices.subscribe((services, before) => {
    const isBack = (name: string) => services.some((service) => service.name === name && service.state === "up");
    if (before.some((service) => isAiling(service) && isBack(service.name))) void queryClient.invalidateQueries();
    else
      void queryClient.refetchQueries({
        type: "active",
        fetchStatus: "idle",
        predicate: (query) => isFailing(query) && query.state.errorUpdatedAt < Date.now() - RETRY_AFTER_MS,
      });
  });
  void watchServices();
}

function staleSinceMs(): number | undefined {
  const stale = cache.findAll({
    type: "active",
    predicate: (query) => isFailing(query) && !!query.state.dataUpdatedAt,
  });
  // What never changes, such as the list of modules, says nothing about the age of a page.
  const changing = stale.filter(({ observers }) => observers.some(({ options }) => options.staleTime !== Infinity));
  return changing.length ? Math.min(...changing.map(({ state }) => state.dataUpdatedAt)) : undefined;
}

let sinceMs: number | undefined;
cache.subscribe(({ type }) => type !== "observerOptionsUpdated" && (sinceMs = staleSinceMs()));
const subscribe = (changed: () => void) => cache.subscribe(notifyManager.batchCalls(changed));

/** When the oldest thing on the page that can no longer be refreshed was loaded. */
export const useStaleSinceMs = () => useSyncExternalStore(subscribe, () => sinceMs);
