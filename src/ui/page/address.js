// All that says what the page shows is in its address, after the `#`, so that any view can be sent
// to someone else, and the browser's back button works.

/** @typedef {Record<string, string>} Settings */

/** @returns {{part: string, settings: Settings}} */
export function here() {
  const [part, query] = location.hash.slice(1).split("?");
  return { part, settings: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * @param {string} part
 * @param {Record<string, string | number | undefined>} [settings] the empty ones are left out
 */
export function address(part, settings = {}) {
  const query = new URLSearchParams(Object.entries(settings).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
  return query.size > 0 ? `#${part}?${query}` : `#${part}`;
}

/**
 * @param {string} path
 * @param {Settings} [settings]
 * @param {string} [body]
 * @returns {Promise<any>}
 */
export async function request(path, settings = {}, body) {
  // The page's own query has the token.
  const query = new URLSearchParams({ ...settings, ...Object.fromEntries(new URLSearchParams(location.search)) });
  const response = await fetch(`api/${path}?${query}`, body === undefined ? {} : { method: "POST", body }).catch(() => {
    throw new Error("briefgate does not answer. Run `briefgate ui` again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
