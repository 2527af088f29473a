import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { Json } from "../json/value";
import { refresh } from "./cache";
import { call, listAll, path, type Query, send, withQuery } from "./http";
import type { Role } from "./session";

export interface Token {
  id: string;
  name: string;
  scopes: string[];
  role: Role | null;
  /** Null for an admin of the whole cluster. */
  namespace: string | null;
  createdAt: string;
  expiresAt: string | null;
  lastUsedAt: string | null;
}
export interface Member {
  name: string;
  role: Role;
  fixed: boolean;
}
export interface Person {
  id: string;
  name: string;
  groups: string[];
  sessions: number;
  expiresAt: string;
}
export interface AuditEvent {
  id: string;
  at: string;
  actor: string;
  via: string;
  action: string;
  target: string;
  outcome: "done" | "failed" | "denied" | "unknown";
  details: Json;
}

const changed = () => refresh("access");

export const useTokens = () =>
  useQuery({ queryKey: ["access", "tokens"], queryFn: () => listAll<Token>("/tokens", "tokens") });
export const createToken = (name: string, access: string, expiresIn: string) => {
  const [kind, value] = access.split(":") as [string, string];
  const terms: Record<string, string | string[]> = kind === "role" ? { role: value } : { scopes: [value] };
  return call<{ token: string }>("POST", "/tokens", { body: { name, ...terms, expiresIn: expiresIn || null } }).finally(
    changed,
  );
};
export const revokeToken = (id: string) => send("DELETE", path`/tokens/${id}`).then(changed);

export const useMembers = () =>
  useQuery({ queryKey: ["access", "members"], queryFn: () => call<{ members: Member[] }>("GET", "/members") });
export const putMember = (name: string, role: string) =>
  send("PUT", path`/members/${name}`, { body: { role } }).then(changed);
export const deleteMember = (name: string) => send("DELETE", path`/members/${name}`).then(changed);

export const usePeople = () =>
  useQuery({ queryKey: ["access", "people"], queryFn: () => call<{ people: Person[] }>("GET", "/people") });
export const revokeSessions = (id: string) => send("DELETE", path`/people/${id}`).then(changed);

export const useAudit = (query: Query) =>
  useQuery({
    queryKey: ["audit", query],
    queryFn: () => call<{ events: AuditEvent[]; nextPageToken: string }>("GET", withQuery("/audit", query)),
    placeholderData: keepPreviousData,
  });

/** All that match, as one JSON object a line. */
export async function exportAudit(query: Query): Promise<Blob> {
  const lines: string[] = [];
  let pageToken = "";
  do {
    const answer = await send("GET", withQuery("/audit", { ...query, pageSize: 1000, pageToken }));
    const page: { events: unknown[]; nextPageToken: string } = await answer.json();
    lines.push(...page.events.map((event) => `${JSON.stringify(event)}\n`));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return new Blob(lines, { type: "application/x-ndjson" });
}
