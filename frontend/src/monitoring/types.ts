import type { components } from "../api/schema";

type Schemas = components["schemas"];

export type Closeness = Schemas["Closeness"];
export type DriftWarning = Schemas["DriftWarning"];
export type Monitoring = Schemas["Monitoring"];
export type Period = Schemas["Period"];
export type Series = Schemas["ScannerSeries"];
export type Share = Schemas["Share"];
