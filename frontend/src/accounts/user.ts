import { useOutletContext } from "react-router";
import type { User } from "../api/types";

/** The user who is logged in. It works on any page under LoggedIn. */
export const useUser = () => useOutletContext<User>();

export const mayReview = ({ role }: User) => role === "admin" || role === "reviewer";
