import * as z from 'zod';
import { defineTool, noEffect } from './tool';

const MAX_PATHS = 500;

export const listFiles = defineTool({
  name: 'list_files',
  description: 'List workspace files.',
  schema: z.object({ glob: z.string().optional() }),
  nature: 'looks',
  effect: noEffect,
  async run({ glob }, { workspace, audience, signal, room }) {
    const { privacy } = audience.sources;
    const all = await workspace.list({ glob: glob || undefined, signal });
    const shown = all.slice(0, Math.min(MAX_PATHS, Math.ceil(room / 12)));
    const lines = shown
      .filter((path) => audience.admitsName(path))
      .map((path) => (privacy.isPrivate(path) ? `${path} (private)` : path));
    if (all.length > shown.length)
      lines.push(`[${all.length - shown.length} more. Narrow the glob. Top folders: ${topFolders(all)}]`);
    return { text: lines.join('\n') || 'No files match.' };
  },
});

function topFolders(paths: readonly string[]): string {
  const folders = new Set<string>();
  for (const path of paths) if (path.includes('/')) folders.add(path.slice(0, path.indexOf('/') + 1));
  return [...folders].slice(0, 40).join(' ');
}
