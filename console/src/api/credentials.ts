import { useQuery } from "@tanstack/react-query";
import { type JsonObject, object } from "../json/value";
import { type Schema, simplify } from "../workflow/schema";
import { refresh } from "./client";
import { call, hasStatus, listAll, onlyOver, path, send } from "./http";

export interface Credential {
  name: string;
  type: string;
  keyId: string;
  version: number;
  updatedAt: string;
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

export const useCredentials = () =>
  useQuery({ queryKey: ["credentials"], queryFn: () => listAll<Credential>("/credentials", "credentials") });

export const useCredentialTypes = () =>
  useQuery({
    queryKey: ["credential-types"],
    async queryFn() {
      const { types }: { types: { type: string; schema: Schema }[] } = await (
        await send("GET", "/credential-types")
      ).json();
      return new Map(types.map(({ type, schema }) => [type, simplify(schema)]));
    },
    staleTime: Infinity,
  });

export const putCredential = (name: string, fields: JsonObject, over: number | null) =>
  send("PUT", path`/credentials/${name}`, { body: fields, headers: onlyOver(over) }).finally(() =>
    refresh("credentials"),
  );
export const deleteCredential = (name: string) =>
  send("DELETE", path`/credentials/${name}`).then(() => refresh("credentials"));
