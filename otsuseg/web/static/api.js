// Calls to the JSON API.

/** The server's /api/status. */
export const status = {};

export async function call(method, path, body, headers = {}) {
  const content = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  for (let tries = 0; ; tries++) {
    const response = await fetch(`api/${path}`, { method, body: content, headers }).catch(() => {
      throw new Error("the server does not answer; check that otsuseg is still running");
    });
    if (response.status === 503 && tries < 60) {
      await new Promise((resume) => setTimeout(resume, 1000 * response.headers.get("Retry-After")));
      continue;
    }
    const answer = await response.json().catch(() => ({ error: response.statusText }));
    if (response.ok) return answer;
    throw Object.assign(new Error(answer.error), { status: response.status });
  }
}

export async function upload(path, file, options = {}) {
  if (file.size > status.upload_bytes) {
    throw new Error(`the upload is over the limit of ${status.upload_bytes / 2 ** 20} MB`);
  }
  return call("POST", `${path}?${new URLSearchParams({ name: file.name, ...options })}`, file);
}

export async function example(kind, seed, name) {
  const response = await fetch(`api/examples/${kind}/${seed}`);
  if (!response.ok) throw new Error((await response.json()).error);
  return new File([await response.blob()], name);
}
