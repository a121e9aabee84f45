// Asking the server, with the tab's token.

const TOKEN = "reckon.token";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  clear: () => sessionStorage.removeItem(TOKEN),
};

export async function ask(route, parameters = {}, signal = null) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  let response;
  try {
    response = await fetch(`api/v1/${route}?${new URLSearchParams(given)}`, { headers, signal });
  } catch (error) {
    throw signal?.aborted ? error : new Refusal(0, "the server does not answer");
  }
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, error ?? `the server answers ${response.status}`);
}

/** Every page of a list. */
export async function askAll(route, parameters, signal) {
  const items = [];
  for (let offset = 0; offset !== null;) {
    const page = await ask(route, { ...parameters, offset, limit: 5000 }, signal);
    items.push(...page.items);
    offset = page.next;
  }
  return items;
}
