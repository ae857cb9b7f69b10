import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';

const Manifest = z.object({
  name: z.string(),
  version: z.string(),
  license: z.string().optional(),
  homepage: z.string().optional(),
});

/** The licence of each package that has a file among the bundles' inputs. */
export function thirdPartyNotices(root: string, inputs: Iterable<string>): string {
  const folders = new Set([...inputs].flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const notices = [...folders]
    .filter((folder) => !folder.includes(':'))
    .sort()
    .map((folder) => {
      const read = (name: string): string => readFileSync(join(root, folder, name), 'utf8').trim();
      const { name, version, license, homepage } = Manifest.parse(JSON.parse(read('package.json')));
      const files = readdirSync(join(root, folder), { withFileTypes: true }).filter(
        (file) => file.isFile() && /^(?:licen[cs]e|notice|copying)/i.test(file.name),
      );
      if (!license && files.length === 0) throw new Error(`${name} states no licence, so it cannot be shipped.`);
      return [
        `${name} ${version} (${license ?? 'see below'})`,
        homepage,
        ...files.map((file) => `\n${read(file.name)}`),
      ]
        .filter(Boolean)
        .join('\n');
    });
  return `${['Baton includes the following software.', ...notices].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
