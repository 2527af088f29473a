import { createContext } from "react";
import type { Json, Path } from "../json/value";
import type { Problem } from "../workflow/problems";
import type { Schema } from "../workflow/schema";
import type { Sample } from "./sample";

export interface FormSurroundings {
  problems: readonly Problem[];
  warnings?: readonly Problem[];
  /** The nodes that a connection may lead to. */
  targets: (readonly [id: string, title: string])[];
  sample?: Sample;
}

export const FormContext = createContext<FormSurroundings>({ problems: [], targets: [] });

export interface ControlProps {
  label: string;
  schema: Schema;
  path: Path;
  value: Json | undefined;
  /** Undefined removes the key, so that its default applies. */
  onChange: (value: Json | undefined) => void;
}
