import * as fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { systemCode } from '../core/baton-error';
import { sha256 } from '../core/hash';
import { parseJson } from '../core/json';
import type { Root, Workspace } from '../core/workspace';
import { MAX_FILE_BYTES } from './file-bytes';
import { entriesOf } from '../core/fs';
import { resolveLinks, watchesFolder } from './home';
import { pathBelow, prefixOf } from './roots';

/** After this long, a run that crashed in a command is no longer told what others write. */
const ABANDONED_MS = 30 * 24 * 3_600_000;

/** A command or check that has started, and whose changes to files have not been recorded yet. */
const Watch = z.object({
  /** The run's folder. */
  run: z.string(),
  /** With their links resolved. */
  roots: z.array(z.object({ name: z.string(), path: z.string() })),
  began: z.number(),
  /** An agent's own command, which is meant to change files. */
  writes: z.boolean(),
  planned: z.array(z.string()),
  rules: z.string(),
  snapshot: z.string().optional(),
});
export type Watch = z.infer<typeof Watch>;

const Hash = z.string().nullable().optional();

/** A write by someone other than the command. A missing hash is unknown. Without an `after` hash, it covers a whole folder. */
const KnownWrite = z.object({
  path: z.string(),
  before: Hash,
  after: Hash,
  unsure: z.boolean().optional(),
  moved: z.boolean().optional(),
  /** The user saved it. A copy is kept, in case an agent's command goes on to write the same file. */
  saved: z.boolean().optional(),
});
export type KnownWrite = z.infer<typeof KnownWrite>;

export const realRoots = (roots: readonly Root[]): Root[] =>
  roots.map(({ name, path }) => ({ name, path: resolveLinks(path) }));

/**
 * Tells a command's changes from those of others. While a run's command is going, it has a file here, shared by all
 * Baton processes. Other runs and the editor append their own writes to its log. With no command, nothing is logged.
 */
export class Watches {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = watchesFolder(home);
  }

  begin(id: string, watch: Watch): void {
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    fs.writeFileSync(this.file(id, 'log'), '', { mode: 0o600 });
    if (watch.writes) fs.mkdirSync(this.file(id, 'saved'), { recursive: true, mode: 0o700 });
    this.update(id, watch);
  }

  update(id: string, watch: Watch): void {
    fs.writeFileSync(this.file(id, 'new'), JSON.stringify(watch), { mode: 0o600 });
    fs.renameSync(this.file(id, 'new'), this.file(id, 'json'));
  }

  end(id: string): void {
    for (const ending of ['json', 'log']) fs.rmSync(this.file(id, ending), { force: true });
    fs.rmSync(this.file(id, 'saved'), { force: true, recursive: true, maxRetries: 3 });
  }

  open(): Map<string, Watch> {
    const watches = new Map<string, Watch>();
    for (const { name } of entriesOf(this.folder)) {
      if (!name.endsWith('.json')) continue;
      const id = name.slice(0, -'.json'.length);
      const [watch] = readJsonLines(this.file(id, 'json'), Watch);
      if (watch && fs.existsSync(watch.run) && Date.now() - watch.began < ABANDONED_MS) watches.set(id, watch);
      else if (watch) this.end(id);
    }
    return watches;
  }

  /** The ids of the snapshots and ignore rules that running commands need, which must not be pruned. */
  needed(): string[] {
    return [...this.open().values()].flatMap(({ rules, snapshot }) => [rules, snapshot ?? []].flat());
  }

  /** `writes` have absolute paths with the root's links resolved, and are worked out only if someone is watching. */
  note(writes: () => readonly KnownWrite[], except = ''): void {
    const watches = this.open();
    watches.delete(except);
    const all = watches.size > 0 ? writes() : [];
    for (const [id, { roots }] of watches) {
      const lines = all.flatMap((write) =>
        roots.flatMap((root) => {
          const below = pathBelow(root.path, write.path);
          if (!below) return [];
          const path = prefixOf(roots, root) + below;
          if (write.saved) keepCopy(write.path, this.copyOf(id, path));
          return `\n${JSON.stringify({ ...write, path })}`;
        }),
      );
      if (lines.length > 0) append(this.file(id, 'log'), lines.join(''));
    }
  }

  /** The writes that others logged during a watch, with workspace paths. */
  noted(id: string): KnownWrite[] {
    return readJsonLines(this.file(id, 'log'), KnownWrite);
  }

  /** What the user last saved at this workspace path during an agent's command. */
  lastSaved(id: string, path: string): Buffer | undefined {
    const copy = this.copyOf(id, path);
    return fs.existsSync(copy) ? fs.readFileSync(copy) : undefined;
  }

  private copyOf(id: string, path: string): string {
    return join(this.file(id, 'saved'), sha256(path));
  }

  private file(id: string, ending: string): string {
    return join(this.folder, `${id}.${ending}`);
  }
}

/** Logs each write of a workspace twice: before it, for a watch that is about to end, and after, for one just begun. */
export function withWritesLogged(workspace: Workspace, watches: Watches): Workspace {
  return {
    ...workspace,
    async apply(write) {
      const { file, before, after, savesUserText } = write;
      const writes = (): KnownWrite[] => [
        {
          path: resolveLinks(file.absolute),
          before: savesUserText ? undefined : before && sha256(before),
          after: after && sha256(after),
        },
      ];
      watches.note(writes);
      await workspace.apply(write);
      watches.note(writes);
    },
  };
}

/** Does nothing if the copy's folder is missing: its watch has ended, or is not that of an agent's command. */
function keepCopy(file: string, copy: string): void {
  try {
    if (fs.statSync(file).size > MAX_FILE_BYTES) return;
    fs.rmSync(copy, { force: true });
    fs.copyFileSync(file, copy);
  } catch {
    // The save must still be logged. Without the copy, a later change to the file has an unknown author.
  }
}

/** Never creates the file, as its watch may just have ended. */
function append(file: string, text: string): void {
  try {
    const descriptor = fs.openSync(file, fs.constants.O_WRONLY | fs.constants.O_APPEND);
    try {
      fs.writeFileSync(descriptor, text);
    } finally {
      fs.closeSync(descriptor);
    }
  } catch (error) {
    if (systemCode(error) !== 'ENOENT') throw error;
  }
}

/** Skips a line that a crash cut short. */
function readJsonLines<Shape>(file: string, schema: z.ZodType<Shape>): Shape[] {
  let text = '';
  try {
    text = fs.readFileSync(file, 'utf8');
  } catch (error) {
    if (systemCode(error) !== 'ENOENT') throw error;
  }
  return text.split('\n').flatMap((line) => (line && schema.safeParse(parseJson(line)).data) || []);
}
