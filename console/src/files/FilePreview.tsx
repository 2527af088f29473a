import { useQuery } from "@tanstack/react-query";
import { useId } from "react";
import { contentOf } from "../api/files";
import { Loaded } from "../ui/states";
import { type FoundFile, sizeText } from "./found";

const TEXT_BYTES = 64 * 1024;
const PICTURE_BYTES = 16 * 1024 * 1024;

/** The file may be a stranger's, so it is only ever pixels or text here, and never a document. */
async function glance({ value, contentType, size }: FoundFile): Promise<ImageBitmap | string | null> {
  if (/^image\/(?!svg)/i.test(contentType))
    return size > PICTURE_BYTES ? null : createImageBitmap(await contentOf(value)).catch(() => null);
  const bytes = new Uint8Array(await (await contentOf(value, TEXT_BYTES)).arrayBuffer());
  const marked = { 0xfffe: "utf-16le", 0xfeff: "utf-16be" }[(bytes[0] ?? 0) * 256 + (bytes[1] ?? 0)];
  const text = decoder(marked ?? /charset="?([\w-]+)/i.exec(contentType)?.[1]).decode(bytes, { stream: true });
  return text.includes("\0") || text.startsWith("%PDF-") ? null : text;
}

function decoder(charset: string | undefined) {
  try {
    return new TextDecoder(charset);
  } catch {
    return new TextDecoder();
  }
}

function Picture({ bitmap, name }: { bitmap: ImageBitmap; name: string }) {
  const draw = (canvas: HTMLCanvasElement | null) => void canvas?.getContext("2d")?.drawImage(bitmap, 0, 0);
  return (
    <canvas ref={draw} className="picture" width={bitmap.width} height={bitmap.height} role="img" aria-label={name} />
  );
}

export function FilePreview({ file }: { file: FoundFile }) {
  const query = useQuery({
    queryKey: ["glance", useId()],
    queryFn: () => glance(file),
    gcTime: 0,
    staleTime: Infinity,
    refetchInterval: false,
  });
  const about = `${file.contentType}, ${sizeText(file.size)}`;
  return (
    <Loaded query={query}>
      {(shown) => (
        <>
          {typeof shown === "string" && (
            // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex -- the keyboard must be able to scroll it
            <pre className="rows" role="region" aria-label="Content" tabIndex={0}>
              {shown}
            </pre>
          )}
          {shown instanceof ImageBitmap && <Picture bitmap={shown} name={file.name} />}
          <p className="muted small">
            {about}.{shown === null && " It has no preview: download it to open it."}
            {typeof shown === "string" &&
              file.size > TEXT_BYTES &&
              ` Only its first ${sizeText(TEXT_BYTES)} are shown.`}
          </p>
        </>
      )}
    </Loaded>
  );
}
