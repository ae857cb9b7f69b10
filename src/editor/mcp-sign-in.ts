import pLimit from 'p-limit';
import * as vscode from 'vscode';
import * as z from 'zod';
import type { SignIns } from '../core/host';
import { t } from '../core/l10n';
import { withoutLinks } from './commands/command';

/** One entry for all servers, as SecretStorage cannot list its entries. */
const SECRET = 'baton.mcpSignIns';
const Stored = z.record(z.string(), z.string());

export function createSignIns({ secrets }: vscode.ExtensionContext): SignIns {
  const read = async (): Promise<Record<string, string>> =>
    Stored.parse(JSON.parse((await secrets.get(SECRET)) ?? '{}'));
  const inTurn = pLimit(1);
  return {
    get: async (url) => (await read())[url],
    set: (url, credentials) =>
      inTurn(async () => secrets.store(SECRET, JSON.stringify({ ...(await read()), [url]: credentials }))),
    // Over SSH or in a container, this forwards the port to the machine with the browser.
    reachable: async (url) => (await vscode.env.asExternalUri(vscode.Uri.parse(url))).toString(true),
    async open(server, page) {
      const message = t('The MCP server {0} asks you to sign in at {1}.', server, new URL(page).host);
      if (!(await vscode.window.showInformationMessage(withoutLinks(message), t('Sign in')))) return false;
      // As a `Uri`, the query would be decoded and encoded again, which breaks the address inside it.
      return vscode.env.openExternal(page as unknown as vscode.Uri);
    },
  };
}

export async function signOutOfMcp({ secrets }: vscode.ExtensionContext): Promise<void> {
  await secrets.delete(SECRET);
  void vscode.window.showInformationMessage(t('Baton has forgotten its sign-ins to MCP servers.'));
}
