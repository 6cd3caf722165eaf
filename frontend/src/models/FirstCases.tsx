import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { Link } from "react-router";
import { mayReview, useUser } from "../accounts/user";
import { api } from "../api/client";
import { projectKey, useProjectMutation } from "../api/projects";
import type { Project } from "../api/types";
import { isUnfinished, JobProgress, latestJobQuery } from "../jobs/JobProgress";
import { Button, ErrorNotice } from "../ui";

/** The worker chooses this many cases. It is the fewest that give a calibrated model. */
const CASES_NEEDED = 30;

/** Guides a project with no release to its first model. The worklist shows it. */
export function FirstCases({ project: { slug, cases } }: { project: Project }) {
  const user = useUser();
  const queryClient = useQueryClient();
  const job = useQuery(latestJobQuery(slug, "choose")).data;
  const choose = useProjectMutation(slug, () =>
    api.post("/api/v1/projects/{slug}/first-handful", { params: { path: { slug } } }),
  );
  const finished = job?.finished_at;
  useEffect(() => {
    if (finished) void queryClient.invalidateQueries({ queryKey: projectKey(slug) });
  }, [finished, queryClient, slug]);

  const placed = (cases.signed ?? 0) + (cases.labelled ?? 0);
  if (!mayReview(user) || !(placed || cases.open)) return null;
  const isChosen = job?.state === "succeeded";
  return (
    <section className="card stack" aria-label="First handful">
      <div className="row spread">
        <p>
          The first model needs about {CASES_NEEDED} patients placed by hand: {placed} done so far.{" "}
          {placed < CASES_NEEDED &&
            isChosen &&
            "A varied handful now heads the order “Most to learn from first”."}
          {placed >= CASES_NEEDED &&
            (user.role === "admin" ? (
              <Link to={`/projects/${slug}/models`}>Train the first model</Link>
            ) : (
              "An admin can train it now."
            ))}
        </p>
        {placed < CASES_NEEDED && (
          <Button mutation={choose} isDisabled={isUnfinished(job)}>
            {isChosen ? "Choose again" : "Choose a varied handful"}
          </Button>
        )}
      </div>
      <ErrorNotice error={choose.error} />
      {job && <JobProgress job={job} what="choice" />}
    </section>
  );
}
