export function download(filename: string, content: Blob) {
  // As any other type, a stranger's file could be opened as one of the console's own pages.
  const href = URL.createObjectURL(content.slice(0, content.size, "application/octet-stream"));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
