import { can, me } from "../lib/access.js";
import { list, post } from "../lib/api.js";
import { button, iconButton } from "../ui/buttons.js";
import { deleteDialog } from "../ui/deleting.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { choice, field, ticks, toggle } from "../ui/forms.js";
import { chip, columns, disclosure, empty, muted, note, notice, page, row, stack, text } from "../ui/layout.js";
import { listEditor } from "../ui/lists.js";
import { saveEdit } from "../ui/saving.js";
import { table } from "../ui/tables.js";
import { hasModels } from "./models.js";

/** @type {Record<string, string>} */
const PROVIDERS = {
  openai: "OpenAI, or compatible",
  anthropic: "Anthropic",
  gemini: "Gemini",
  ollama: "Ollama",
  azure: "Azure OpenAI",
  deepseek: "DeepSeek",
  groq: "Groq",
  mistral: "Mistral",
  openrouter: "OpenRouter",
  together: "Together",
  xai: "xAI",
  cohere: "Cohere",
  jina: "Jina",
  voyage: "Voyage",
  http: "HTTP service",
  smtp: "Mail server",
};

const THINKING = {
  tagged: "Between tags, before the answer",
  unopened: "Before a closing tag, with no opening one",
  kept: "Nowhere: the tags belong to the answer",
};

export async function connectionsPage() {
  const [connections, workspaces] = await Promise.all([list("/credentials"), list("/workspaces")]);
  const others = workspaces.filter((it) => it.id !== me.workspaceId);
  const actions =
    can("credentials:create") && button("New connection", () => connectionDialog(), { kind: "primary", icon: "plus" });
  const discard = (/** @type {Connection} */ it) => deleteDialog(it.name, `/credentials/${it.id}`);
  return page(
    {
      title: "Connections",
      about: "Model providers and other services. A key goes in, and is never shown again.",
      actions,
    },
    !connections.length
      ? empty("plug", "No connections yet", "Add a provider, and flows can name its models as connection/model.")
      : table(connections, [
          [
            "Name",
            (it) =>
              row(
                h("strong", {}, it.name),
                it.shared && chip("Shared with you"),
                it.sharedWith.length > 0 && chip("Shared"),
              ),
          ],
          ["Provider", (it) => PROVIDERS[it.provider]],
          ["Address", (it) => (it.baseUrl ? h("code", "text", it.baseUrl) : muted("The provider's own"))],
          ["Key", (it) => (it.hasKey ? chip("Stored", "plain", "lock") : muted("None"))],
          [
            "Actions",
            (it) => [
              can("credentials:create", "credentials:update") &&
                button("Test", () => testDialog(it), { kind: "quiet" }),
              !it.shared &&
                can("credentials:update") && [
                  others.length > 0 && button("Share", () => shareDialog(it, others), { kind: "quiet" }),
                  iconButton("edit", `Edit ${it.name}`, () => connectionDialog(it)),
                ],
              !it.shared && can("credentials:delete") && iconButton("trash", `Delete ${it.name}`, () => discard(it)),
            ],
            "actions",
          ],
        ]),
  );
}

/** @param {Connection} connection */
function testDialog(connection) {
  const [values, result] = [{ model: Object.keys(connection.prices)[0] }, h("div", { role: "status" })];
  const action = async () => {
    fill(result, note("Calling…"));
    try {
      const { ok, message } = await post(`/credentials/${connection.id}/test`, values, { signal: dialog.signal });
      fill(result, notice(ok ? "good" : "bad", text(message)));
    } catch (error) {
      fill(result);
      if (!dialog.signal.aborted) throw error;
    }
    return false;
  };
  const dialog = formDialog(
    { title: `Test ${connection.name}`, submit: "Run test", action, interruptible: true },
    hasModels(connection)
      ? field(values, "model", "Model", { hint: "It gets one short request." })
      : note("This calls the connection's address."),
    result,
  );
}

/** @param {Connection} connection @param {Workspace[]} others */
function shareDialog(connection, others) {
  const values = { sharedWith: connection.sharedWith };
  const body = (/** @type {Values} */ changes, /** @type {Values} */ base) => ({
    workspaceIds: changes.sharedWith ?? base.sharedWith,
  });
  const action = () => saveEdit(`/credentials/${connection.id}/shares`, connection, values, { body });
  formDialog(
    { title: `Share ${connection.name}`, submit: "Save", action },
    ticks(values, "sharedWith", "Workspaces", others),
    note("They can use it, but neither see its key nor change it."),
  );
}

/** @param {Connection} [existing] */
function connectionDialog(existing) {
  /** @type {Values} */
  const values = { ...existing, keepQuery: true };
  /** @type {Values[]} */
  const prices = Object.entries(existing?.prices ?? {}).map(([model, price]) => ({ model, ...price }));
  const canChat = () => !["cohere", "jina", "voyage", "http", "smtp"].includes(values.provider);
  /** @type {Values} */
  const oauth = { ...existing?.oauth };
  const own = stack();
  const draw = () => {
    const isMail = values.provider === "smtp";
    const isService = isMail || values.provider === "http";
    const needsAddress = isService || values.provider === "azure";
    return fill(
      own,
      field(values, "baseUrl", "Address", {
        required: needsAddress,
        hint: isMail ? "smtp://host:587, or smtps://host" : !needsAddress && "Blank uses the provider's own.",
      }),
      Boolean(existing?.queryNames.length) &&
        toggle(values, "keepQuery", `Keep its hidden query: ${existing?.queryNames.join(", ")}`),
      isMail && columns(field(values, "from", "From", { required: !existing }), field(values, "username", "User name")),
      field(values, "apiKey", isMail ? "Password" : "API key", {
        kind: "password",
        autocomplete: "new-password",
        placeholder: existing?.hasKey ? "Unchanged" : undefined,
      }),
      existing?.hasKey && toggle(values, "dropsKey", "Remove the stored key"),
      !isService && disclosure("Prices", priceList(prices)),
      !isMail &&
        disclosure(
          "OAuth",
          note("If you fill this in, the connection fetches tokens, and the key above is the client's secret."),
          field(oauth, "tokenUrl", "Where tokens are issued"),
          columns(field(oauth, "clientId", "Client id"), field(oauth, "scope", "Scope")),
        ),
      !isMail &&
        disclosure(
          "More settings",
          columns(
            field(values, "retries", "Retries", { kind: "number", min: 0, placeholder: "4" }),
            field(values, "requestsPerMinute", "Requests a minute", { kind: "number", min: 0, step: "any" }),
          ),
          canChat() && choice(values, "thinking", "Where a reply's text has thinking", THINKING),
          field(values, "apiKeyHeader", "Header for the key"),
          field(values, "headers", "Further headers", {
            kind: "json",
            hint: existing?.headerNames.length ? `Blank keeps ${existing.headerNames.join(", ")}.` : null,
          }),
        ),
    );
  };
  const action = () => {
    const { name, provider, baseUrl, headers, retries, requestsPerMinute, apiKeyHeader, from, username } = values;
    const fields = {
      name,
      provider,
      baseUrl,
      apiKey: values.apiKey ?? (values.dropsKey ? "" : undefined),
      apiKeyHeader,
      oauth:
        oauth.tokenUrl && provider !== "smtp"
          ? { tokenUrl: oauth.tokenUrl, clientId: oauth.clientId, scope: oauth.scope ?? null }
          : null,
      headers,
      retries,
      requestsPerMinute,
      thinking: canChat() ? values.thinking : "tagged",
      ...(provider === "smtp" && { from, username }),
      prices: Object.fromEntries(prices.map(({ model, ...price }) => [model.trim(), price])),
    };
    if (!existing) return post("/credentials", fields);
    return saveEdit(`/credentials/${existing.id}`, existing, fields, {
      body: (changes, base) => changeRequest(changes, base, values.keepQuery),
      decisive: ["provider", "baseUrl", "oauth"],
      secret: ["apiKey", "headers"],
    });
  };
  formDialog(
    { title: existing ? `Edit ${existing.name}` : "New connection", submit: "Save", action },
    !existing &&
      field(values, "name", "Name", { required: true, hint: "Flows use this name, so it cannot be changed." }),
    choice(values, "provider", "Provider", PROVIDERS, { changed: draw }),
    draw(),
  );
}

/** The API reads null as no change, so it has other ways to clear a field. @param {Values} changes @param {Values} base @param {boolean} keepQuery */
function changeRequest(changes, base, keepQuery) {
  const cleared = ["baseUrl", "apiKeyHeader", "from", "username"].filter((key) => changes[key] === null);
  return {
    ...(!keepQuery && { baseUrl: base.baseUrl }),
    ...changes,
    ...Object.fromEntries(cleared.map((key) => [key, ""])),
    keepQuery,
    resetRetries: changes.retries === null,
  };
}

/** @param {Values[]} prices */
function priceList(prices) {
  const dollars = /** @type {const} */ ({ kind: "number", min: 0, step: "any", required: true });
  return [
    note("US dollars for a million tokens. Well-known hosted models have prices already."),
    listEditor(prices, { noun: "Price", blank: () => ({}) }, (it) =>
      h(
        "div",
        "property",
        field(it, "model", "Model", { required: true }),
        field(it, "input", "Input", dollars),
        field(it, "output", "Output", dollars),
      ),
    ),
  ];
}
