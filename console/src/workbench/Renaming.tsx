import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { hasStatus } from "../api/http";
import { renameNodes } from "../api/workflows";
import { useEditor, useWorkbench } from "../editor/context";
import { textOf } from "../json/print";
import { Notice } from "../ui/Notice";
import { toastError } from "../ui/toasts";

const RETRY_MS = 1000;

/** Carries out the draft's renames in order. An edit made meanwhile asks again, so neither undoes the other. */
export function Renaming() {
  const { store } = useWorkbench();
  const first = useEditor((state) => state.renames[0]);
  const document = useEditor((state) => state.document);
  const { data, error, failureReason } = useQuery({
    queryKey: ["rename", first, first && textOf(document)],
    queryFn() {
      const { node, id, label } = first!;
      const only = (name: string | undefined) => new Map(name === undefined ? [] : [[node, name]]);
      return renameNodes(document, { ids: only(id), labels: only(label) });
    },
    enabled: first !== undefined,
    retry: (_, failure) => !hasStatus(failure, 422) && !hasStatus(failure, 413),
    retryDelay: RETRY_MS,
    gcTime: 0,
  });
  useEffect(() => {
    const state = store.getState();
    if (!(data || error) || state.renames[0] !== first || state.document !== document) return;
    if (error) toastError(error);
    state.settleRename(data);
  }, [store, first, document, data, error]);

  if (!first || !failureReason) return null;
  return (
    <Notice tone="amber">
      <strong>{first.node} is not renamed yet.</strong> {failureReason.message}
    </Notice>
  );
}
