import type { ReactNode } from "react";
import { useScrollMemory } from "../navigation/address";

export function Title({ text }: { text: string }) {
  return <title>{`${text} · Cauce`}</title>;
}

interface Props {
  title?: string;
  summary?: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, summary, actions, children }: Props) {
  return (
    <div className="page" {...useScrollMemory()}>
      <div className="page-body">
        {title && (
          <header className="page-header row wrap">
            <Title text={title} />
            <div className="grow">
              <h1>{title}</h1>
              <p className="muted">{summary}</p>
            </div>
            {actions}
          </header>
        )}
        {children}
      </div>
    </div>
  );
}

export function Card({ title, actions, children }: Omit<Props, "summary">) {
  return (
    <section className="card" aria-label={title}>
      {title && (
        <header className="row wrap">
          <h2 className="grow">{title}</h2>
          {actions}
        </header>
      )}
      {children}
    </section>
  );
}
