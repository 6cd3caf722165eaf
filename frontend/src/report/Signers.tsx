import type { SignedCase } from "../api/types";
import { formatDateTime } from "../ui";

type Signer = SignedCase["signers"][number];

const ROLES: Record<Signer["role"], string> = {
  "first opinion": "First opinion by",
  "second opinion": "Second opinion by",
  signed: "Signed by",
  adjudicated: "Adjudicated and signed by",
  amended: "Amended and signed by",
};

export function Signers({ signers }: { signers: Signer[] }) {
  return (
    <ul className="signers" aria-label="Signatures">
      {signers.map(({ by, at, role, reason, changes }, index) => (
        <li key={index}>
          <p>
            {ROLES[role]} <b>{by}</b>, {formatDateTime(at)}. {reason && `Reason: ${reason}`}
          </p>
          {changes.length > 0 && <p className="muted">{changes.join(" ")}</p>}
          {changes.length === 0 && role === "amended" && <p className="muted">No point or value changed.</p>}
        </li>
      ))}
    </ul>
  );
}
