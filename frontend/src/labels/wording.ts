import { pluralise } from "../ui";

const LIST = new Intl.ListFormat("en-GB");

/** Such as "19 points and 1 spacing". Empty where every count is 0. */
export const inWords = (counts: Record<string, number>) =>
  LIST.format(Object.entries(counts).flatMap(([noun, count]) => (count ? pluralise(count, noun) : [])));
