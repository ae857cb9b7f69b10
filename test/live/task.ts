import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execute, fetchRelease, type Release } from './releases';

export interface Task {
  name: string;
  kind: string;
  /** What the user types. */
  prompt: string;
  /** Fills an empty folder with the project, installs its dependencies, and sees that its tests run. */
  prepare(tree: Tree): void;
  /** Gets a copy of the result, which it may change. Throws unless the job is done. */
  judge(tree: Tree): void;
  /** A right answer, with which `--verify-tasks` tries the judge. */
  solve(tree: Tree): void;
}

/** A task's project on disk. */
export class Tree {
  constructor(readonly path: string) {}

  /** As in a terminal whose venv, if there is one, is active. */
  get env(): NodeJS.ProcessEnv {
    const venv = join(this.path, '.venv');
    // npm's variables describe Baton's own package, and its PATH lends Baton's tools.
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^(?:npm_(?:package|lifecycle|config_local_prefix)|CARGO_TARGET_DIR$|INIT_CWD$)/.test(name),
    );
    const path = process.env.PATH!.split(':').filter((folder) => !folder.endsWith('node_modules/.bin'));
    return {
      ...Object.fromEntries(inherited),
      ...(existsSync(venv) && { VIRTUAL_ENV: venv }),
      PATH: [...(existsSync(venv) ? [join(venv, 'bin')] : []), ...path].join(':'),
    };
  }

  run(command: string): string {
    return execute(this.path, ['sh', '-c', command], this.env);
  }

  folder(path: string): Tree {
    return new Tree(join(this.path, path));
  }

  has(path: string): boolean {
    return existsSync(join(this.path, path));
  }

  read(path: string): string {
    return readFileSync(join(this.path, path), 'utf8');
  }

  write(path: string, text: string): void {
    mkdirSync(dirname(join(this.path, path)), { recursive: true });
    writeFileSync(join(this.path, path), text);
  }

  edit(path: string, change: (text: string) => string): void {
    this.write(path, change(this.read(path)));
  }

  editJson(path: string, change: (value: any) => void): void {
    const text = this.read(path);
    const value = JSON.parse(text);
    change(value);
    this.write(path, `${JSON.stringify(value, null, /^\s+/m.exec(text)?.[0])}\n`);
  }

  remove(path: string): void {
    rmSync(join(this.path, path), { recursive: true, force: true });
  }

  /** The project's own files, without dependencies and builds. */
  files(pattern: RegExp, folder = ''): string[] {
    return readdirSync(join(this.path, folder), { withFileTypes: true }).flatMap((entry) => {
      const path = folder + entry.name;
      if (/^(?:\.git|\.baton|\.venv|node_modules|target|__pycache__)$/.test(entry.name)) return [];
      return entry.isDirectory() ? this.files(pattern, `${path}/`) : pattern.test(path) ? [path] : [];
    });
  }

  unpack(release: Release, folder = ''): void {
    cpSync(fetchRelease(release), join(this.path, folder), { recursive: true });
  }

  /** Makes the files that match be the release's, and no others. */
  take(release: Release, pattern: RegExp): void {
    const source = released(release);
    for (const path of this.files(pattern)) this.remove(path);
    for (const path of source.files(pattern)) cpSync(join(source.path, path), join(this.path, path));
  }

  /** A copy that stands alone: a venv is told of its new place. */
  copyTo(path: string): Tree {
    execute(this.path, ['cp', '-Rp', '.', path]);
    const copy = new Tree(path);
    if (!copy.has('.venv')) return copy;
    const [, old] = /^command = .* -m venv (.+)\/\.venv$/m.exec(copy.read('.venv/pyvenv.cfg'))!;
    const naming = copy.run('find .venv -type f \\( -path "*/bin/*" -o -name "*.pth" -o -name "__editable__*.py" \\)');
    for (const file of ['.venv/pyvenv.cfg', ...naming.trim().split('\n')])
      copy.edit(file, (text) => text.replaceAll(old, path));
    copy.run('find . -name __pycache__ -not -path "./.venv/lib/*/site-packages/*/*" -prune -exec rm -r {} +');
    return copy;
  }
}

export const released = (release: Release) => new Tree(fetchRelease(release));
