import type { components } from "../api/schema";

type Schemas = components["schemas"];

export type Activation = Schemas["ActivationOut"];
/** For each stage, pairs of step and loss. openapi-fetch widens tuples to arrays. */
export type Curves = Record<string, number[][]>;
export type Gate = Schemas["Gate"];
export type Contrast = Schemas["Contrast"];
export type Rule = Schemas["RuleOut"];
export type Verdict = Schemas["Verdict"];
