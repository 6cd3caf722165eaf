import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { ErrorNotice, Notice, pluralise } from "../ui";
import { gateQuery } from "./queries";

/** Says how far the project is from a gate that can give a verdict, and nothing once it is there. */
export function GateNeeds({ slug }: { slug: string }) {
  const { data, error } = useQuery(gateQuery(slug));
  if (!data?.more_patients) return <ErrorNotice error={error} />;
  return (
    <Notice>
      To compare two releases, the gate needs {data.fewest_patients} test patients, and it has {data.patients}
      . That takes <b>{pluralise(data.more_patients, "more patient")}</b>, with no labels yet and a known
      spacing, traced with no prediction in view: in{" "}
      <Link to={`/projects/${slug}/monitoring`}>blind reads</Link>, or as{" "}
      <Link to={`/projects/${slug}/labels`}>imported labels</Link>.
      {data.unusable > 0 &&
        ` It cannot use ${pluralise(data.unusable, "other")}: the spacing is unknown, or the active release learned from them.`}
    </Notice>
  );
}
