import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { type CatalogOptions, loadCatalog } from '../../src/definitions/catalog';
import { createWorkspace } from '../../src/checkout/workspace';

type Files = Record<string, string | Uint8Array>;

/** Call in a suite. Gives a way to make projects, which are removed after each test. */
export function useScratch() {
  const made: string[] = [];
  afterEach(() => {
    for (const top of made.splice(0)) rmSync(top, { recursive: true, force: true });
  });
  /** Paths are below the project; `../home` is `BATON_HOME` and `../user` the user's home folder. */
  return (files: Files = {}) => {
    const top = realpathSync(mkdtempSync(join(tmpdir(), 'baton-definitions-')));
    made.push(top);
    const folder = join(top, 'project');
    mkdirSync(folder);
    const write = (more: Files) => {
      for (const [path, content] of Object.entries(more)) {
        mkdirSync(dirname(join(folder, path)), { recursive: true });
        writeFileSync(join(folder, path), content);
      }
    };
    write(files);
    const roots = [{ name: 'project', path: folder }];
    const userHome = join(top, 'user');
    return {
      folder,
      roots,
      home: join(top, 'home'),
      write,
      workspace: createWorkspace({ roots }),
      catalog: (options: Partial<CatalogOptions> = {}) =>
        loadCatalog({ roots, trusted: true, consented: () => false, userHome, ...options }),
    };
  };
}

/** The ways in which one text comes to be saved. */
export function savedForms(text: string): Record<string, Uint8Array> {
  const crlf = text.replaceAll('\n', '\r\n');
  return {
    'a BOM': Buffer.from(`\uFEFF${text}`),
    CRLF: Buffer.from(crlf),
    CR: Buffer.from(text.replaceAll('\n', '\r')),
    'UTF-16LE': Buffer.from(`\uFEFF${crlf}`, 'utf16le'),
    'UTF-16BE': Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
    'blank lines first': Buffer.from(`\n\n${text}`),
    'trailing spaces': Buffer.from(text.replaceAll('\n', '  \n')),
    'no last newline': Buffer.from(text.trimEnd()),
  };
}
