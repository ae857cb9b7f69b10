const KEY_EXTENSIONS = ['pem', 'key', 'p8', 'p12', 'pfx', 'ppk', 'jks', 'keystore'];
const KEY_NAMES = ['id_rsa', 'id_dsa', 'id_ecdsa', 'id_ecdsa_sk', 'id_ed25519', 'id_ed25519_sk', '.netrc', '.pgpass'];
const KEY_FILE = new RegExp(`\\.(?:${KEY_EXTENSIONS.join('|')})$`);

/** Wider than `isPrivateByDefault`, as a glob cannot leave the templates out. */
export const DEFAULT_GLOBS: readonly string[] = [
  '.env',
  '.env.*',
  '.env-*',
  '*.env',
  '.envrc',
  ...KEY_EXTENSIONS.map((extension) => `*.${extension}`),
  ...KEY_NAMES,
];

const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1).toLowerCase();

/** A `.env` file or a template for one. */
export function isEnvFile(path: string): boolean {
  return /^\.env[.-]|\.env$|^\.envrc$/.test(nameOf(path));
}

export function isEnvTemplate(path: string): boolean {
  return isEnvFile(path) && /[.-](?:example|sample|template)$|^\.?(?:example|sample|template)\.env$/.test(nameOf(path));
}

/** Judged by the file's own name: a folder called `.env` is usually a Python environment. */
export function isPrivateByDefault(path: string): boolean {
  const name = nameOf(path);
  if (isEnvFile(name)) return !isEnvTemplate(name);
  return KEY_NAMES.includes(name) || KEY_FILE.test(name);
}
