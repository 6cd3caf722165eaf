import { Link } from "react-router";
import { Empty } from "../ui/Empty";
import { Shell } from "./Shell";

export function NotFound() {
  return (
    <Shell>
      <Empty title="There is no such page">
        Check the address, or <Link to="/">go to the worklist</Link>.
      </Empty>
    </Shell>
  );
}

export function Crashed() {
  return (
    <Empty title="This page has failed">
      What was saved is safe. Reload the page, or <a href="/">go to the worklist</a>.
    </Empty>
  );
}
