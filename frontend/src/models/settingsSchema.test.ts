import { expect, test } from "vitest";
import { editsToSettings, listFields, type Schema } from "./settingsSchema";

const schema: Schema = {
  $defs: {
    Net: {
      properties: {
        name: { type: "string", enum: ["a", "b"] },
        width: { anyOf: [{ type: "integer", minimum: 4 }, { type: "null" }], description: "Features." },
        pretrained: { type: "boolean" },
      },
    },
  },
  properties: { net: { $ref: "#/$defs/Net" }, share: { type: "number" } },
};

test("sections and optional values become fields", () => {
  const fields = listFields(schema);
  expect(fields.map(({ path }) => path)).toEqual(["net.name", "net.width", "net.pretrained", "share"]);
  expect(fields[1]).toMatchObject({
    type: "integer",
    minimum: 4,
    mayBeEmpty: true,
    description: "Features.",
  });
});

test("only what was edited is sent, with its type", () => {
  const edits = { "net.width": "", "net.pretrained": "false", share: "0.25" };
  expect(editsToSettings(listFields(schema), edits)).toEqual({
    net: { width: null, pretrained: false },
    share: 0.25,
  });
});
