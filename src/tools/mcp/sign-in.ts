import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { OAuthClientProvider } from '@modelcontextprotocol/sdk/client/auth.js';
import type { OAuthClientInformationMixed, OAuthTokens } from '@modelcontextprotocol/sdk/shared/auth.js';
import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js';
import { unlessAborted, withTimeLimit } from '../../core/abort';
import type { SignIns } from '../../core/host';
import { t } from '../../core/l10n';
import { isLoopback } from '../../models/http/endpoint';
import type { HttpLaunch } from './launch';
import type * as Sdk from './mcp-sdk.vendor';

const SIGN_IN_MS = 300_000;

/** What is stored for one server. The SDK has validated each part. */
interface Credentials {
  redirectUrl: string;
  client?: OAuthClientInformationMixed;
  tokens?: OAuthTokens;
}

/** Where a server that answered 401 says to sign in, and for what. */
export type Challenge = ReturnType<typeof Sdk.extractWWWAuthenticateParams>;

/** OAuth for one MCP server. The SDK does the protocol; this gives it storage, a browser and a redirect address. */
export class SignIn {
  constructor(
    private readonly sdk: typeof Sdk,
    private readonly launch: HttpLaunch,
    private readonly host: SignIns,
  ) {}

  /** For a transport, if the user has signed in before. It refreshes tokens, and never opens a browser. */
  async storedProvider(): Promise<OAuthClientProvider | undefined> {
    const stored = await this.load();
    if (!stored?.tokens) return undefined;
    return {
      ...this.provider(stored, () => {}),
      // Another window may have refreshed them, which makes the old refresh token useless.
      tokens: async () => this.hide((await this.load())?.tokens),
    };
  }

  /** Sends the user to the authorization server, waits for their return on a loopback port, and stores the tokens. */
  async signIn(challenge: Challenge, fetchFn: FetchLike, closed: AbortSignal): Promise<void> {
    const { name, url, oauth } = this.launch;
    const state = randomUUID();
    const listener = createServer();
    const returned = new Promise<URLSearchParams>((resolve) => {
      listener.on('request', (request, response) => {
        const query = new URLSearchParams(request.url?.split('?')[1]);
        if (query.get('state') !== state) return void response.writeHead(400).end();
        response.writeHead(200, { 'content-type': 'text/plain; charset=utf-8' });
        response.end(t('You can close this page and go back to Baton.'), () => resolve(query));
      });
    });
    try {
      await once(listener.listen(oauth?.callbackPort ?? 0, '127.0.0.1'), 'listening');
      const local = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
      let page: URL | undefined;
      // The client registers anew, as the port in its redirect address differs from the last time.
      const credentials = {
        redirectUrl: await this.host.reachable(local),
        client: oauth?.clientId ? { client_id: oauth.clientId } : undefined,
      };
      const provider = { ...this.provider(credentials, (address) => void (page = address)), state: () => state };
      const options = {
        serverUrl: url,
        resourceMetadataUrl: challenge.resourceMetadataUrl,
        scope: challenge.scope,
        fetchFn,
      };
      await this.sdk.auth(provider, options);
      if (!page || !(page.protocol === 'https:' || (page.protocol === 'http:' && isLoopback(page.href))))
        throw new Error('its sign-in page is not an https address');
      const answer = await unlessAborted(
        this.host.open(name, page.href).then((opened) => (opened ? returned : undefined)),
        withTimeLimit(closed, SIGN_IN_MS),
      ).catch(() => undefined);
      const authorizationCode = answer?.get('code');
      if (!authorizationCode) throw new Error(`the user has not signed in (${answer?.get('error') ?? 'cancelled'})`);
      await this.sdk.auth(provider, { ...options, authorizationCode });
    } finally {
      listener.close().closeAllConnections();
    }
  }

  private async load(): Promise<Credentials | undefined> {
    const text = await this.host.get(this.launch.url.href);
    return text === undefined ? undefined : (JSON.parse(text) as Credentials);
  }

  private hide(tokens: OAuthTokens | undefined): OAuthTokens | undefined {
    for (const token of [tokens?.access_token, tokens?.refresh_token]) if (token) this.launch.tokens.add(token);
    return tokens;
  }

  private provider(credentials: Credentials, redirectToAuthorization: (page: URL) => void): OAuthClientProvider {
    const { redirectUrl } = credentials;
    let verifier = '';
    const saveTokens = (tokens: OAuthTokens | undefined): Promise<void> =>
      this.host.set(this.launch.url.href, JSON.stringify({ ...credentials, tokens: this.hide(tokens) }));
    return {
      redirectUrl,
      clientMetadata: {
        client_name: 'Baton',
        redirect_uris: [redirectUrl],
        grant_types: ['authorization_code', 'refresh_token'],
        response_types: ['code'],
        token_endpoint_auth_method: 'none',
      },
      clientInformation: () => credentials.client,
      saveClientInformation: (client) => void (credentials.client = client),
      tokens: () => undefined,
      saveTokens,
      invalidateCredentials: (scope) => (scope === 'all' || scope === 'tokens' ? saveTokens(undefined) : undefined),
      redirectToAuthorization,
      saveCodeVerifier: (value) => void (verifier = value),
      codeVerifier: () => verifier,
    };
  }
}
