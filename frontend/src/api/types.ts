import type { components } from "./schema";

type Schemas = components["schemas"];

export type Case = Schemas["CaseOut"];
export type CaseState = Schemas["CaseState"];
export type CaseSummary = Schemas["CaseSummary"];
export type Decision = Schemas["LandmarkIn"];
export type Figures = Schemas["Figures"];
export type Job = Schemas["JobOut"];
export type Landmark = Schemas["LandmarkOut"];
export type Login = Schemas["LoginIn"];
export type Point = Schemas["Point"];
export type Problem = Schemas["Problem"];
export type Project = Schemas["ProjectOut"];
export type Protocol = Schemas["ProtocolOut"];
export type Reason = Schemas["Reason"];
export type Region = Schemas["Region"];
export type Release = Schemas["ReleaseOut"];
export type Review = Schemas["ReviewIn"];
export type Summary = Schemas["Summary"];
export type Training = Schemas["TrainingIn"];
export type UploadedFile = Schemas["UploadedFile"];
export type User = Schemas["UserOut"];
