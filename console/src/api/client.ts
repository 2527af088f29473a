import { QueryCache, QueryClient, useQuery } from "@tanstack/react-query";
import { ApiError, call, hasStatus, useToken } from "./http";

const SESSION = ["session"];

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError(error, query) {
      if (hasStatus(error, 401) && query.queryKey[0] !== SESSION[0]) void refresh(...SESSION);
    },
  }),
  defaultOptions: {
    queries: {
      // A gateway on this machine answers even when the browser is offline.
      networkMode: "always",
      retry: (failures, error) =>
        failures < 2 && error instanceof ApiError && (error.status === 0 || error.status >= 429),
    },
    mutations: { networkMode: "always" },
  },
});

export const refresh = (...queryKey: unknown[]) => queryClient.invalidateQueries({ queryKey });

export interface Session {
  name: string;
  scopes: string[];
  tokenRequired: boolean;
  publicUrl: string | null;
}

export const useSession = () =>
  useQuery({ queryKey: SESSION, queryFn: () => call<Session>("GET", "/whoami"), staleTime: Infinity });

export const currentUser = () => queryClient.getQueryData<Session>(SESSION)?.name ?? "";

export function useCan(scope: "run" | "admin"): boolean {
  const scopes = useSession().data?.scopes ?? [];
  return scopes.includes(scope) || scopes.includes("admin");
}

export async function signIn(token: string) {
  if (!/^[!-~]+$/.test(token)) throw new Error("A token has no spaces or accented letters. Check what you pasted.");
  await call("GET", "/whoami", { headers: { Authorization: `Bearer ${token}` } });
  useToken.setState(token, true);
  await queryClient.resetQueries();
}

export function signOut() {
  useToken.setState("", true);
  void queryClient.resetQueries();
}
