import { FileCode } from "lucide-react";
import { useSourceFile } from "../api/workflows";
import { useWorkbench } from "../editor/context";
import { Notice } from "../ui/Notice";

export function SourceFile() {
  const file = useSourceFile(useWorkbench().name).data;
  if (!file) return null;
  return (
    <Notice tone="neutral" icon={FileCode}>
      The file <code className="source-file">{file}</code> owns this workflow. Edits made here are not written to it,
      and its next change replaces them.
    </Notice>
  );
}
