import { createContext, use, useMemo } from "react";
import { useStore } from "zustand";
import type { Run } from "../api/runs";
import { nodesOf } from "../workflow/nodes";
import type { Verdict } from "../workflow/problems";
import type { Catalog } from "../workflow/schema";
import type { EditorState, EditorStore } from "./store";

export interface RunOffer {
  upTo?: string;
  trigger?: string;
  onStarted?: () => void;
}

export interface Workbench {
  name: string;
  store: EditorStore;
  catalog: Catalog;
  verdict: Verdict;
  lastRun: Run | undefined;
  /** Opens the dialog that starts a run. */
  offerRun: (offer: RunOffer) => void;
}

export const WorkbenchContext = createContext<Workbench | null>(null);
export const useWorkbench = () => use(WorkbenchContext)!;
export const useEditor = <T>(select: (state: EditorState) => T) => useStore(useWorkbench().store, select);

export function useNodes() {
  const { catalog } = useWorkbench();
  const document = useEditor((state) => state.document);
  return useMemo(() => nodesOf(document, catalog), [document, catalog]);
}
