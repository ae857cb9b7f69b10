import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL, fileURLToPath } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { shortHash } from '../../core/hash';
import type { TestReport, TestResult } from '../../core/test-report';
import type { Run } from './runner';

const MESSAGE_CHARACTERS = 500;
const WEIGHT = { skipped: 0, passed: 1, failed: 2 };

/** Names the tests of all runs, so that no name depends on where the files are. */
export function toReport(runs: readonly Run[], root: string, keys: readonly string[]): TestReport {
  const rootUrl = `${pathToFileURL(root).href}/`;
  const clean = (text: string): string =>
    keys
      .reduce((masked, key) => masked.replaceAll(key, '[key]'), stripVTControlCharacters(text))
      .replaceAll(rootUrl, '')
      .replaceAll(root + sep, '')
      .replaceAll(root, '.');
  const brief = (message: string): string =>
    clean(message)
      .trim()
      .slice(0, MESSAGE_CHARACTERS)
      .replace(/\p{Cs}/gu, '');
  const located = (file: string | undefined): { file?: string } => {
    const path = file?.startsWith('file://') ? fileURLToPath(file) : file;
    return path ? { file: (isAbsolute(path) ? relative(root, path) : path).replaceAll(sep, '/') } : {};
  };

  const tests = new Map<string, TestResult>();
  const errors = new Map<string, TestReport['errors'][number]>();
  for (const run of runs) {
    const seen = new Map<string, number>();
    for (const { file, group, path, title, status, line, message, row, failedSubtests } of run.tests) {
      const place = located(file);
      const plain = clean([group ?? place.file, ...path].filter(Boolean).join(' > '));
      let name = plain;
      while (seen.has(name)) {
        const count = (seen.get(plain) ?? 1) + 1;
        seen.set(plain, count);
        name = `${plain} #${count}`;
      }
      seen.set(name, 1);
      // A command may run a test twice; it has passed only if it never failed.
      const earlier = tests.get(name);
      if (earlier && WEIGHT[earlier.status] >= WEIGHT[status]) continue;
      tests.set(name, {
        name,
        title: clean(title ?? path.at(-1) ?? ''),
        status,
        ...place,
        ...(line ? { line } : {}),
        ...(message && status === 'failed' ? { message: brief(message) } : {}),
        ...(row && { row }),
        ...(failedSubtests && {
          failedSubtests: failedSubtests.map(({ index, label }) => ({ index, label: shortHash(clean(label)) })),
        }),
      });
    }
    for (const { file, message } of run.errors) {
      const error = { ...located(file), message: brief(message) };
      errors.set(JSON.stringify(error), error);
    }
  }
  return {
    runners: [...new Set(runs.map(({ runner }) => runner))],
    tests: [...tests.values()],
    errors: [...errors.values()],
  };
}
