import { type KeyboardEvent, useId, useState } from "react";
import { useConnectors, useOperationSearch } from "../api/connectors";
import { TypeIcon } from "../canvas/TypeIcon";
import { firstSentence, withoutLinks } from "../ui/format";
import { SearchInput } from "../ui/inputs";
import { LoadFailure } from "../ui/states";
import { useDebounced } from "../ui/useDebounced";
import { appearance } from "../workflow/appearance";
import type { Catalog } from "../workflow/schema";
import { useWorkbench } from "./context";

export const DRAGGED_TYPE = "application/x-cauce-module";

const MAX_OPERATIONS = 30;

export interface Offer {
  type: string;
  name: string;
  description: string;
  /** What the node starts with. */
  preset?: Record<string, string>;
}

/** The connectors, or once something is typed, their operations. */
function useConnectorOffers(query: string): [category: string, offers: Offer[]] {
  const wanted = query.trim();
  const connectors = useConnectors().data ?? [];
  const settled = useDebounced(wanted, 150);
  const { data = [], isPlaceholderData } = useOperationSearch(settled, "", MAX_OPERATIONS);
  if (!wanted)
    return [
      "Connectors",
      connectors.map(({ name, title, description }) => ({
        type: "api",
        name: title,
        description,
        preset: { connector: name },
      })),
    ];
  const titles = new Map(connectors.map(({ name, title }) => [name, title]));
  // Enter must not pick what matched the words before.
  const found = settled === wanted && !isPlaceholderData ? data : [];
  return [
    "Operations",
    found.map(({ connector, id, method, path, summary }) => ({
      type: "api",
      name: summary || `${method} ${path}`,
      description: `${titles.get(connector) ?? connector} · ${id}`,
      preset: { connector, operation: id },
    })),
  ];
}

/** Modules whose name matches come before those that only mention the words. */
function search(catalog: Catalog, query: string) {
  const wanted = query.trim().toLowerCase();
  const all = [...catalog.values()].map((module) => ({
    ...module,
    ...appearance(module.type),
    description: withoutLinks(module.description),
  }));
  if (!wanted)
    return Map.groupBy(
      all.toSorted((a, b) => a.rank - b.rank),
      ({ category }) => category,
    );
  const score = ({ type, name, category, description }: (typeof all)[number]) =>
    [
      type.startsWith(wanted),
      name.toLowerCase().includes(wanted),
      `${category} ${description}`.toLowerCase().includes(wanted),
    ].indexOf(true);
  return new Map([["Matches", all.filter((module) => score(module) >= 0).toSorted((a, b) => score(a) - score(b))]]);
}

export function Palette({ onPick, onClose }: { onPick: (offer: Offer) => void; onClose: () => void }) {
  const { catalog } = useWorkbench();
  const id = useId();
  const [query, setQuery] = useState("");
  const [cursor, setCursor] = useState(0);
  const sections: [string, Offer[]][] = [...search(catalog, query), useConnectorOffers(query)];
  const groups = sections.filter(([, members]) => members.length > 0);
  const offers = groups.flatMap(([, members]) => members);
  const active = offers[cursor];

  const onKeyDown = (event: KeyboardEvent) => {
    const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
    if (event.key === "Escape") onClose();
    else if (event.key === "Enter" && active) onPick(active);
    else if (step && active) {
      const next = (cursor + step + offers.length) % offers.length;
      setCursor(next);
      document.getElementById(id + next)?.scrollIntoView({ block: "nearest" });
    } else return;
    event.preventDefault();
  };

  return (
    <div className="palette">
      <SearchInput
        label="Search nodes"
        role="combobox"
        aria-expanded
        aria-controls={id}
        aria-activedescendant={active && id + cursor}
        autoFocus
        value={query}
        onKeyDown={onKeyDown}
        onChange={(text) => {
          setQuery(text);
          setCursor(0);
        }}
      />
      <LoadFailure what="Connectors" query={useConnectors()} />
      {offers.length === 0 && (
        <p className="muted padded">No node matches. Plug-ins and connectors appear here once added.</p>
      )}
      <div id={id} role="listbox" aria-label="Nodes">
        {groups.map(([category, members]) => (
          <div key={category} role="group" aria-label={category}>
            <h3 aria-hidden>{category}</h3>
            {members.map((offer) => {
              const { type, name, description, preset } = offer;
              const place = offers.indexOf(offer);
              return (
                <button
                  key={place}
                  id={id + place}
                  type="button"
                  role="option"
                  aria-selected={offer === active}
                  tabIndex={-1}
                  title={description}
                  className="row"
                  draggable
                  onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TYPE, JSON.stringify({ type, preset }))}
                  onClick={() => onPick(offer)}
                >
                  <TypeIcon type={type} />
                  <span className="grow">
                    <strong className="truncate">{name}</strong>
                    <span className="muted small truncate" aria-hidden>
                      {firstSentence(description).replaceAll("`", "")}
                    </span>
                  </span>
                </button>
              );
            })}
          </div>
        ))}
      </div>
    </div>
  );
}
