import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type JsonObject, object } from "../json/value";
import { type Schema, simplify } from "../workflow/schema";
import { refresh } from "./cache";
import { call, hasStatus, listAll, onlyOver, path, send } from "./http";

export interface Credential {
  name: string;
  type: string;
  keyId: string;
  version: number;
  updatedAt: string;
  /** If it acts for a user. */
  consent: { status: "connected" | "needed" | "lost"; error: string | null; givenAt: string | null } | null;
}

export interface CredentialDetail {
  type: string;
  version: number;
  /** Those that are not secret. */
  fields: JsonObject;
  secrets: string[];
  /** Why the fields are not known, if its key is lost. */
  unreadable?: string;
}

interface CredentialUse {
  credential: string;
  workflow: string;
  nodeId: string | null;
}

export const useCredential = (credential: Credential | undefined) =>
  useQuery({
    queryKey: ["credential", credential?.name],
    queryFn: () =>
      call<CredentialDetail>("GET", path`/credentials/${credential!.name}`).catch((error): CredentialDetail => {
        if (!hasStatus(error, 409)) throw error;
        return { ...credential!, fields: object(), secrets: [], unreadable: error.message };
      }),
    enabled: credential !== undefined,
    gcTime: 0,
  });

export const useCredentialUses = () =>
  useQuery({
    queryKey: ["credential-uses"],
    async queryFn() {
      const { uses } = await call<{ uses: CredentialUse[] }>("GET", "/credential-uses");
      return Map.groupBy(uses, ({ credential }) => credential);
    },
  });

export const useCredentials = (refetchInterval?: number) =>
  useQuery({
    queryKey: ["credentials"],
    queryFn: () => listAll<Credential>("/credentials", "credentials"),
    refetchInterval,
  });

interface Offer {
  types: { type: string; schema: Schema; testable: boolean; forHttp: boolean }[];
  redirectUri: string | null;
}

const useOffer = <T>(select: (offer: Offer) => T) =>
  useQuery({
    queryKey: ["credential-types"],
    queryFn: async (): Promise<Offer> => (await send("GET", "/credential-types")).json(),
    select,
    staleTime: Infinity,
  });

const schemasOf = ({ types }: Offer) => new Map(types.map(({ type, schema }) => [type, simplify(schema)]));

export const useCredentialTypes = () => useOffer(schemasOf);
export const useRedirectUri = () => useOffer(({ redirectUri }) => redirectUri).data;
export const useTestableTypes = () => useOffer(({ types }) => types.filter(({ testable }) => testable)).data ?? [];

const AUTHORIZATION_FRESH_MS = 10 * 60_000;

/** Each `attempt` has an address of its own. */
export const useAuthorization = (name: string, attempt: number) =>
  useQuery({
    queryKey: ["authorization", name, attempt],
    queryFn: () => call<{ url: string }>("POST", path`/credentials/${name}/authorize`),
    placeholderData: keepPreviousData,
    refetchInterval: AUTHORIZATION_FRESH_MS,
    gcTime: 0,
  });

/** A test may find that a consent is lost. */
export const testCredential = (name: string, url: string) =>
  call<{ ok: boolean; message: string }>("POST", path`/credentials/${name}/test`, { body: { url } }).finally(() =>
    refresh("credentials"),
  );

export const putCredential = (name: string, fields: JsonObject, over: number | null) =>
  send("PUT", path`/credentials/${name}`, { body: fields, headers: onlyOver(over) }).finally(() =>
    refresh("credentials"),
  );
export const deleteCredential = (name: string) =>
  send("DELETE", path`/credentials/${name}`).then(() => refresh("credentials"));
