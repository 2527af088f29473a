import { MutationCache, QueryCache, QueryClient, useQuery } from "@tanstack/react-query";
import { call, hasStatus, mayPass, useToken } from "./http";
import { homeElsewhere } from "./namespace";
import { isOut, useServices } from "./services";

const SESSION = ["session"];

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

export interface Session {
  name: string;
  scopes: string[];
  tokenRequired: boolean;
  publicUrl: string | null;
  namespaces?: Record<string, string | null>;
}

export const useSession = () =>
  useQuery({ queryKey: SESSION, queryFn: () => call<Session>("GET", "/whoami"), staleTime: Infinity });

export const currentUser = () => queryClient.getQueryData<Session>(SESSION)?.name ?? "";

const allows = ({ scopes }: Session, scope: string) => scopes.includes(scope) || scopes.includes("admin");

/** For a button's `disabled`: why this session may not do what needs the scope, or false if it may. */
export function useLock(scope: "run" | "admin"): string | false {
  const session = useSession().data;
  return !(session && allows(session, scope)) && `This needs a token with the scope "${scope}".`;
}

/** Why a valid token is of no use here, or false. */
export const unfit = (session: Session) =>
  !homeElsewhere(session) &&
  !allows(session, "read") &&
  `This token has only ${session.scopes.map((scope) => `"${scope}"`).join(" and ")}. The console also needs the scope "read".`;

export async function signIn(token: string) {
  if (!/^[!-~]+$/.test(token)) throw new Error("A token has no spaces or accented letters. Check what you pasted.");
  const refusal = unfit(await call<Session>("GET", "/whoami", { headers: { Authorization: `Bearer ${token}` } }));
  if (refusal) throw new Error(refusal);
  useToken.setState(token, true);
  await queryClient.resetQueries();
}

export function signOut() {
  useToken.setState("", true);
  void queryClient.resetQueries();
}
