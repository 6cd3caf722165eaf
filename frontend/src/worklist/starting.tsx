import { useMutation } from "@tanstack/react-query";
import { Link, useNavigate } from "react-router";
import { useUser } from "../accounts/user";
import { takeNextCase } from "../review/caseServer";
import { casesWithDrafts } from "../review/saving/drafts";
import { Notice } from "../ui";

export function useStart(slug: string) {
  const navigate = useNavigate();
  return useMutation({
    mutationFn: async () => {
      const page = await takeNextCase(slug);
      if (!page)
        throw new Error(
          "each open case is with a colleague or waits for one, or you have skipped it; pick one from the list",
        );
      await navigate(page);
    },
  });
}

/** Work that a closed tab or a lost network left in this browser. */
export function UnsavedWork() {
  const cases = casesWithDrafts(useUser());
  if (cases.length === 0) return null;
  return (
    <Notice tone="warning">
      This browser holds changes of yours that may not be saved. To save them, open{" "}
      {cases.map((id, index) => (
        <span key={id}>
          {index > 0 && ", "}
          <Link to={`/cases/${id}`}>case {id}</Link>
        </span>
      ))}
      .
    </Notice>
  );
}
