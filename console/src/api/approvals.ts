import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { Json, JsonArray } from "../json/value";
import { queryClient, refresh } from "./cache";
import { call, path, type Query, withQuery } from "./http";

export interface Approval {
  id: string;
  workflowId: string;
  workflow: string;
  title: string;
  status: "open" | "approved" | "rejected" | "expired" | "withdrawn" | "halted";
  by: string | null;
  openedAt: string;
  dueAt: string | null;
  closedAt: string | null;
}
export interface Shown {
  kind: "text" | "file" | "fields" | "list" | "table";
  text: string;
  link: string;
  children: [label: string, Shown][];
  leftOut: number;
}
export interface Control {
  name: string;
  label: string;
  help: string;
  required: boolean;
  widget: string;
  attributes: Record<string, string>;
  options: [value: string, label: string][];
  initial: string[];
  children: Control[];
}
export interface ApprovalForm {
  shown: Shown | null;
  files: JsonArray;
  controls: Control[];
}

const POLL_MS = 3000;

/** It is on every page, so while it is unknown it is null, and marks no page as stale. */
export const useInbox = ({ enabled = true } = {}) =>
  useQuery({
    enabled,
    queryKey: ["approvals", "inbox"],
    queryFn: () =>
      call<{ workflows: { workflow: string; count: number }[] }>("GET", "/inbox").then(
        ({ workflows }) => workflows,
        () => null,
      ),
    refetchInterval: POLL_MS,
  });

export const useApprovals = (query: Query) =>
  useQuery({
    queryKey: ["approvals", "list", query],
    queryFn: () => call<{ approvals: Approval[]; nextPageToken: string }>("GET", withQuery("/approvals", query)),
    placeholderData: keepPreviousData,
    refetchInterval: POLL_MS,
  });

export const useApproval = (id: string) =>
  useQuery({
    queryKey: ["approvals", "one", id],
    queryFn: () => call<Approval>("GET", path`/approvals/${id}`),
    refetchInterval: ({ state: { data } }) => data?.closedAt === null && POLL_MS,
  });

export const useApprovalForm = (id: string) =>
  useQuery({
    queryKey: ["approval form", id],
    queryFn: () => call<ApprovalForm>("GET", path`/approvals/${id}/form`),
    staleTime: Infinity,
  });

export async function answer(id: string, approved: boolean, values: ReadonlyMap<string, Json>) {
  try {
    const closed = await call<Approval>("POST", path`/approvals/${id}/form`, { body: { approved, values } });
    queryClient.setQueryData(["approvals", "one", id], closed);
  } finally {
    void refresh("approvals");
    void refresh("runs");
  }
}
