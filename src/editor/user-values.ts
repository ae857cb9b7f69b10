import * as vscode from 'vscode';

/** The editor is slow to inspect a setting, and a run asks for all of them at every step. */
const known = new Map<string, unknown>();

/** A `baton.*` setting. Never a workspace's value, and never the manifest's default, which would hide `config.yaml`. */
export function userValue(name: string): unknown {
  if (!known.has(name)) known.set(name, vscode.workspace.getConfiguration('baton').inspect(name)?.globalValue);
  return known.get(name) ?? undefined;
}

export function forgetUserValues(): void {
  known.clear();
}
