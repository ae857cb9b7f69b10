import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { suggestPrefix, isAllowed } from '../../commands/command-line';
import { journalFile } from '../../journal/journal';
import type { Services } from '../services/services';

const Always = z.object({ question: z.number(), answer: z.object({ choice: z.literal('always') }) });
const Asked = z.object({ question: z.object({ command: z.string(), prefix: z.string() }) });

const found = new WeakMap<Services, Promise<Map<string, string[]>>>();

/**
 * Whether the user has allowed this command beforehand. "Always" once stored a bare prefix, which looks in the
 * settings like one that the user typed. The journals tell which those are, and they cover only what was shown.
 */
export async function isPreallowed(services: Services, command: string): Promise<boolean> {
  const entries = services.settings().allow.filter((entry) => isAllowed(command, [entry]));
  if (entries.length === 0) return false;
  if (isAllowed(command, services.host.allowedNow ?? [])) return true;
  const shown = found.get(services) ?? commandsShown(services.host.home);
  found.set(services, shown);
  const byEntry = await shown;
  return isAllowed(
    command,
    entries.flatMap((entry) => byEntry.get(entry)?.flatMap((each) => suggestPrefix(each) ?? []) ?? entry),
  );
}

/** For each entry that "Always" has stored, in any workspace, the commands that the user answered it to. */
async function commandsShown(home: string): Promise<Map<string, string[]>> {
  const shown = new Map<string, string[]>();
  for (const workspace of await foldersIn(join(home, 'workspaces'))) {
    for (const run of await foldersIn(join(workspace, 'runs'))) {
      const journal = await readFile(journalFile(run)).catch(() => undefined);
      if (!journal?.includes('"choice":"always"')) continue;
      const lines = journal.toString('utf8').split('\n').map(parsed);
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

/** A journal's last line may be cut short. */
function parsed(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
