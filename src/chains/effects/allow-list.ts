import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { wholeEntry } from '../../commands/decide';
import { parseJson } from '../../core/json';
import { journalFile } from '../../journal/journal';
import type { Services } from '../services/services';

const Always = z.object({ question: z.number(), answer: z.object({ choice: z.literal('always') }) });
const Asked = z.object({ question: z.object({ command: z.string(), prefix: z.string() }) });

const shownByEntry = new WeakMap<Services, Promise<Map<string, string[]>>>();

/**
 * The user's `allow` list, with old entries narrowed. Earlier releases stored "Always allow" as a bare prefix, which
 * allows more than the user saw. The journals show which entries came about that way, and for which commands.
 */
export async function allowedEntries(services: Services, command: string): Promise<string[]> {
  const { allow } = services.settings();
  const unquoted = (text: string): string => text.replace(/\\\n|["'\\]/g, '');
  const mayBeOld = (entry: string): boolean =>
    !entry.endsWith(' $') &&
    !services.host.allowedNow?.includes(entry) &&
    unquoted(command).includes(unquoted(entry).trim().split(/\s/)[0] ?? '');
  if (!allow.some(mayBeOld)) return allow;
  const pending = shownByEntry.get(services) ?? commandsShown(services.host.home);
  shownByEntry.set(services, pending);
  const shown = await pending;
  return allow.flatMap((entry) => (mayBeOld(entry) && shown.get(entry)?.map(wholeEntry)) || entry);
}

/** For each entry that "Always allow" has stored, in any workspace, the commands that the user was asked about. */
async function commandsShown(home: string): Promise<Map<string, string[]>> {
  const shown = new Map<string, string[]>();
  for (const workspace of await foldersIn(join(home, 'workspaces'))) {
    for (const run of await foldersIn(join(workspace, 'runs'))) {
      const journal = await readFile(journalFile(run)).catch(() => undefined);
      if (!journal?.includes('"choice":"always"')) continue;
      const lines = journal.toString('utf8').split('\n').map(parseJson);
      for (const line of lines) {
        const seq = Always.safeParse(line).data?.question;
        const question = seq === undefined ? undefined : Asked.safeParse(lines[seq - 1]).data?.question;
        if (question) shown.set(question.prefix, [...(shown.get(question.prefix) ?? []), question.command]);
      }
    }
  }
  return shown;
}

async function foldersIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
}
