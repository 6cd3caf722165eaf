import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { Link } from "react-router";
import { mayReview, useUser } from "../accounts/user";
import { unwrap, api } from "../api/client";
import type { Project } from "../api/types";
import { projectKey } from "../api/projects";
import { ErrorNotice } from "../ui";
import { JobProgress } from "./JobProgress";
import { isUnderWay, latestJobQuery } from "./queries";
import { useProjectAction } from "./useProjectAction";

/** As many as the worker chooses, and the fewest that give a calibrated model. */
const HANDFUL = 30;

/** For the worklist of a project that has no release yet. */
export function FirstHandful({ project: { slug, cases } }: { project: Project }) {
  const user = useUser();
  const queries = useQueryClient();
  const job = useQuery(latestJobQuery(slug, "choose")).data;
  const choose = useProjectAction(slug, () =>
    unwrap(api.POST("/api/v1/projects/{slug}/first-handful", { params: { path: { slug } } })),
  );
  const finished = job?.finished_at;
  useEffect(() => {
    if (finished) void queries.invalidateQueries({ queryKey: projectKey(slug) });
  }, [finished, queries, slug]);

  const placed = (cases.signed ?? 0) + (cases.labelled ?? 0);
  if (!mayReview(user) || !(placed || cases.open)) return null;
  const isChosen = job?.state === "succeeded";
  return (
    <section className="card stack" aria-label="First handful">
      <div className="row spread">
        <p>
          The first model needs about {HANDFUL} patients placed by hand: {placed} done so far.{" "}
          {placed < HANDFUL && isChosen && "A varied handful now heads the order “Most to learn from first”."}
          {placed >= HANDFUL &&
            (user.role === "admin" ? (
              <Link to={`/projects/${slug}/models`}>Train the first model</Link>
            ) : (
              "An admin can train it now."
            ))}
        </p>
        {placed < HANDFUL && (
          <button disabled={choose.isPending || isUnderWay(job)} onClick={() => choose.mutate()}>
            {isChosen ? "Choose again" : "Choose a varied handful"}
          </button>
        )}
      </div>
      <ErrorNotice error={choose.error} />
      {job && <JobProgress job={job} what="choice" />}
    </section>
  );
}
