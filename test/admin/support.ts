import { startTestGateway } from "../support/gateway.js";

/** A test gateway with a control token, and `admin(path, body?)`, which POSTs if there is a body. */
export async function startAdminGateway(options = {}) {
  const gateway = await startTestGateway(options);
  const token = await gateway.project.controlToken();
  return { ...gateway, token, admin: adminClient(gateway.url, token) };
}

export function adminClient(url, token) {
  return async (path, body?) => {
    const response = await fetch(`${url}/admin/v1${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}` },
      body: body && JSON.stringify(body),
    });
    return { status: response.status, body: await response.json() };
  };
}
