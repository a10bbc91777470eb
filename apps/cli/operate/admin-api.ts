import { once } from 'node:events';
import { type IncomingMessage, request as requestPlain } from 'node:http';
import { type RequestOptions, request as requestTls } from 'node:https';
import { text } from 'node:stream/consumers';
import { isLoopback, usesTls } from '../../../libs/endpoint/index.js';
import type { ProblemView } from '../../../libs/operations/index.js';
import { Exit } from '../exit-codes.js';
import { type LoginFlags, readPassword, readPemFiles } from '../login.js';

const READ_TIMEOUT_MS = 15_000;
const ACTION_TIMEOUT_MS = 300_000;
/** A node that listens on every address is reached on loopback. */
const ANY_ADDRESS = { '0.0.0.0': '127.0.0.1', '[::]': '[::1]' } as Record<string, string | undefined>;

export class Failure extends Error {
  constructor(
    readonly exitCode: number,
    message: string,
  ) {
    super(message);
  }
}

export interface AdminOptions extends LoginFlags {
  config?: string;
}

/** A client of one node's /api/v1. */
export class AdminApi {
  static async open(options: AdminOptions): Promise<AdminApi> {
    const node = options.config === undefined ? undefined : await readConfig(options.config);
    const url = urlOf(options.url ?? node?.admin);
    const { cert, key } = options;
    if (Boolean(cert) !== Boolean(key)) throw new Failure(Exit.mistake, 'give --cert and --key together');
    const password = cert && !options.user ? undefined : await readPassword(options);
    const user = options.user || node?.onlyOperator;
    if (!cert && !(password && user)) {
      throw new Failure(Exit.mistake, 'log in with --cert and --key, or with --user and SWIM_EMS_PASSWORD');
    }
    const request: RequestOptions = {
      auth: password && `${user}:${password}`,
      ...(usesTls(url) && (await readPemFiles({ ca: options.ca || node?.ca, cert, key }))),
      agent: false,
    };
    // As between nodes, it is the id that is proved, so the certificate need not name the admin address.
    if (node) {
      request.checkServerIdentity = (_host, { subject }) =>
        String(subject?.CN).toUpperCase() === node.id
          ? undefined
          : new Error(`its certificate is not that of ${node.id}`);
    }
    return new AdminApi(url, request);
  }

  private constructor(
    private readonly url: URL,
    private readonly options: RequestOptions,
  ) {}

  get<View>(path: string, query: Record<string, string | undefined> = {}): Promise<View> {
    const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
    return this.call(`${path}?${new URLSearchParams(given)}`, 'GET', READ_TIMEOUT_MS);
  }

  post<View>(path: string, body: object): Promise<View> {
    return this.call(path, 'POST', ACTION_TIMEOUT_MS, JSON.stringify(body));
  }

  private async call<View>(path: string, method: string, timeoutMs: number, body?: string): Promise<View> {
    const { origin } = this.url;
    const headers = { 'x-requested-with': 'swim-ems', ...(body && { 'content-type': 'application/json' }) };
    const signal = AbortSignal.timeout(timeoutMs);
    const send = usesTls(this.url) ? requestTls : requestPlain;
    let response: IncomingMessage;
    let answer: unknown;
    try {
      const request = send(`${origin}/api/v1/${path}`, { ...this.options, method, headers, signal });
      [response] = await once(request.end(body), 'response');
      answer = JSON.parse(await text(response));
    } catch (error) {
      const cause = signal.aborted ? 'it does not answer' : causeOf(error as NodeJS.ErrnoException);
      throw new Failure(Exit.unreachable, `cannot use ${origin}: ${cause}`);
    }
    const { statusCode = 500 } = response;
    if (statusCode === 200) return answer as View;
    const exitCode = statusCode >= 500 ? Exit.unreachable : Exit.mistake;
    const { detail = `${origin} answered ${statusCode}` } = answer as Partial<ProblemView>;
    throw new Failure(statusCode === 401 || statusCode === 403 ? Exit.refused : exitCode, detail);
  }
}

function causeOf(error: NodeJS.ErrnoException): string {
  if (error.code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return 'its certificate is for another host; use a name that it has, or --config';
  }
  return error instanceof SyntaxError ? 'it is not the admin address of a node' : error.message.trim();
}

function urlOf(address: string | undefined): URL {
  if (address === undefined) throw new Failure(Exit.mistake, 'give --url, or --config with a file that has `admin`');
  if (!/^\s*https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new Failure(Exit.mistake, 'the admin address must be an http:// or https:// URL');
  }
  const url = new URL(address);
  url.hostname = ANY_ADDRESS[url.hostname] ?? url.hostname;
  if (usesTls(url) || isLoopback(url)) return url;
  throw new Failure(Exit.mistake, `a login is not sent to ${url.host} in plain text; use https://`);
}

/** Reads only the keys that it needs, since an operator may have neither the node's key nor its environment. */
async function readConfig(name: string) {
  const { ConfigFile, isRecord } = await import('../../../libs/config/index.js');
  const file = new ConfigFile(name);
  const record = (value: unknown) => (isRecord(value) ? value : {});
  const { id, admin, tls, operators } = record(file.content);
  if (file.isFaulty(['admin'])) file.throwProblems();
  const { ca } = record(tls);
  const names = Object.keys(record(operators));
  return {
    id: String(id).trim().toUpperCase(),
    admin: typeof admin === 'string' ? admin : undefined,
    ca: typeof ca === 'string' ? file.resolve(ca) : undefined,
    onlyOperator: names.length === 1 ? names[0] : undefined,
  };
}
