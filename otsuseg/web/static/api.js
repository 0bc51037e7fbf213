// Calls to the JSON API.

/** The response, or an error with the server's words and status. */
export async function request(method, path, body, headers = {}) {
  const content = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  for (let tries = 0; ; tries++) {
    const response = await fetch(`api/${path}`, { method, body: content, headers }).catch(() => {
      throw new Error("the server does not answer; check the connection, and that otsuseg is still running");
    });
    if (response.ok) return response;
    if (response.status !== 503 || tries === 60) {
      const { error } = await response.json().catch(() => ({ error: response.statusText }));
      throw Object.assign(new Error(error), { status: response.status });
    }
    await new Promise((resume) => setTimeout(resume, 1000 * response.headers.get("Retry-After")));
  }
}

export async function call(...what) {
  const response = await request(...what);
  return response.status === 204 ? null : response.json();
}

export async function example(kind, seed, name) {
  return new File([await (await request("GET", `examples/${kind}/${seed}`)).blob()], name);
}

/** A function that runs its tasks one after the other. */
export function line() {
  let last = Promise.resolve();
  return (task) => (last = last.then(task, task));
}
