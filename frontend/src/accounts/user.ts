import { useOutletContext } from "react-router";
import type { User } from "../api/types";

/** For any page under LoggedIn. */
export const useUser = () => useOutletContext<User>();

export const mayReview = ({ role }: User) => role === "admin" || role === "reviewer";
