import { useQuery } from "@tanstack/react-query";
import type { Json } from "../json/value";
import { refresh } from "./cache";
import { call, hasStatus, path, send } from "./http";

export interface Variable {
  key: string;
  value: Json;
}

export const useVariables = (name: string, enabled = true) =>
  useQuery({
    queryKey: ["variables", name],
    enabled,
    queryFn: async () => (await call<{ variables: Variable[] }>("GET", path`/workflows/${name}/variables`)).variables,
    refetchInterval: 5000,
  });

/** Undefined if there is none. */
export const getVariable = (name: string, key: string) =>
  call<Variable>("GET", path`/workflows/${name}/variables/${key}`).then(
    ({ value }) => value,
    (error) => (hasStatus(error, 404) ? undefined : Promise.reject(error)),
  );

export const setVariable = (name: string, { key, value }: Variable, { ifAbsent = false } = {}) =>
  send("PUT", path`/workflows/${name}/variables/${key}`, { body: { value, ifAbsent } }).finally(() =>
    refresh("variables", name),
  );

export const deleteVariable = (name: string, key: string) =>
  send("DELETE", path`/workflows/${name}/variables/${key}`).then(() => refresh("variables", name));
