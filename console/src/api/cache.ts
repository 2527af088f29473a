import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { hasStatus, mayPass } from "./http";
import { isOut, useServices } from "./services";

/** The key of the session, which is asked for again whenever a request is refused with 401. */
export const SESSION = ["session"];

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError(error, query) {
      if (hasStatus(error, 401) && query.queryKey[0] !== SESSION[0]) void refresh(...SESSION);
    },
  }),
  mutationCache: new MutationCache({
    onError(error) {
      if (hasStatus(error, 401)) void refresh(...SESSION);
    },
  }),
  defaultOptions: {
    queries: {
      // A gateway on this machine answers even when the browser is offline.
      networkMode: "always",
      retry: (failures, error) => failures < 2 && mayPass(error) && !useServices.getState().some(isOut),
    },
    mutations: { networkMode: "always" },
  },
});

export const refresh = (...queryKey: unknown[]) => queryClient.invalidateQueries({ queryKey });
