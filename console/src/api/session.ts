import { useQuery } from "@tanstack/react-query";
import { toast } from "../ui/toasts";
import { queryClient, SESSION } from "./cache";
import { call, useToken } from "./http";
import { homeElsewhere } from "./namespace";

const ROLES = ["viewer", "approver", "operator", "editor", "owner", "admin"] as const;
export type Role = (typeof ROLES)[number];

export interface Session {
  via: "sign-in" | "token" | "setting";
  /** In this namespace. A token may have scopes instead. */
  role: Role | null;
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

export const hasRole = ({ role }: Session, least: Role) => role !== null && ROLES.indexOf(role) >= ROLES.indexOf(least);

/** For a button's `disabled`: why this session may not do what needs the scope or the role, or false if it may. */
export function useLock(scope: "run" | "admin", role: Role = scope === "run" ? "operator" : "editor"): string | false {
  const session = useSession().data;
  if (session?.role) return !hasRole(session, role) && `This needs the role "${role}".`;
  return !(session && allows(session, scope)) && `This needs a token with the scope "${scope}".`;
}

export function useSeesData() {
  const session = useSession().data;
  return session !== undefined && allows(session, "read");
}

/** Why a valid token or session is of no use here, or false. */
export function unfit(session: Session): string | false {
  if (homeElsewhere(session) || session.role || allows(session, "read")) return false;
  if (session.via === "sign-in")
    return `You are signed in as ${session.name}, who has no role yet. Ask an owner for one.`;
  return `This token has only ${session.scopes.map((scope) => `"${scope}"`).join(" and ")}. The console also needs the scope "read".`;
}

export const useOffersSignIn = () =>
  useQuery({
    queryKey: ["sign-in"],
    queryFn: async (): Promise<{ signIn: boolean }> => (await fetch("/auth/options")).json(),
  }).data?.signIn;

export async function signIn(token: string) {
  if (!/^[!-~]+$/.test(token)) throw new Error("A token has no spaces or accented letters. Check what you pasted.");
  const refusal = unfit(await call<Session>("GET", "/whoami", { headers: { Authorization: `Bearer ${token}` } }));
  if (refusal) throw new Error(refusal);
  useToken.setState(token, true);
  await queryClient.resetQueries();
}

export async function signOut() {
  if (useToken.getState()) useToken.setState("", true);
  else {
    const answer = await fetch("/auth/logout", { method: "POST" }).catch(() => undefined);
    if (!answer?.ok && answer?.status !== 401) return toast("You are still signed in: try again.", "red");
  }
  void queryClient.resetQueries();
}
