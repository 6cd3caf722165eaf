/** A training's settings as the server describes them, so that the form offers whatever the YAML file does. */

export interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  type?: string;
  enum?: string[];
  description?: string;
  minimum?: number;
  maximum?: number;
}

export interface Field extends Schema {
  section: string | null;
  key: string;
  /** The path as in the YAML file, such as `localiser.steps`. */
  path: string;
  mayBeEmpty: boolean;
}

export type Settings = Record<string, unknown>;
/** What is typed in each field that was touched, by path. */
export type Edits = Record<string, string>;

export function listFields(root: Schema): Field[] {
  function resolve(schema: Schema): Schema {
    const inner = schema.$ref
      ? root.$defs?.[schema.$ref.replace("#/$defs/", "")]
      : schema.anyOf?.find(({ type }) => type !== "null");
    return inner ? { ...resolve(inner), ...schema } : schema;
  }
  function listSection(parent: Schema, section: string | null): Field[] {
    return Object.entries(parent.properties ?? {}).flatMap(([key, written]) => {
      const schema = resolve(written);
      if (schema.properties) return listSection(schema, key);
      const mayBeEmpty = !!written.anyOf?.some(({ type }) => type === "null");
      return [{ ...schema, section, key, path: section ? `${section}.${key}` : key, mayBeEmpty }];
    });
  }
  return listSection(root, null);
}

export function getSettingText(settings: Settings, { section, key }: Field): string {
  const value = (section ? (settings[section] as Settings) : settings)[key];
  return String((value as string | number | boolean | null) ?? "");
}

/** The edits, nested and typed as the route takes them. */
export function editsToSettings(fields: Field[], edits: Edits): Settings {
  const changes: Settings = {};
  for (const { section, key, path, type } of fields) {
    const text = edits[path];
    if (text === undefined) continue;
    const target = (section ? (changes[section] ??= {}) : changes) as Settings;
    if (text === "") target[key] = null;
    else if (type === "boolean") target[key] = text === "true";
    else target[key] = type === "string" ? text : Number(text);
  }
  return changes;
}
