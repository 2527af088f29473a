import { useMemo } from "react";
import { useStore } from "zustand";
import { useValidation } from "../api/workflows";
import type { EditorStore } from "../editor/store";
import { useDebounced } from "../ui/useDebounced";
import type { Problem, Verdict } from "../workflow/problems";

const NONE: Problem[] = [];

export function useVerdict(store: EditorStore): Verdict {
  const document = useStore(store, (state) => state.document);
  const unparsed = useStore(store, (state) => state.typed?.error);
  const settled = useDebounced(document, 300);
  const { data, isPlaceholderData, error, failureReason } = useValidation(settled);
  const current = data !== undefined && !isPlaceholderData && settled === document;
  const failure = error ?? failureReason;
  return useMemo(
    () => ({
      problems: data?.problems ?? NONE,
      warnings: data?.warnings ?? NONE,
      current,
      failure: unparsed ? new Error(unparsed) : failure,
    }),
    [data, current, failure, unparsed],
  );
}
