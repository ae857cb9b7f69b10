const KEY_EXTENSIONS = ['pem', 'key', 'p8', 'p12', 'pfx', 'ppk', 'jks', 'keystore'];
const KEY_NAMES = ['id_rsa', 'id_dsa', 'id_ecdsa', 'id_ecdsa_sk', 'id_ed25519', 'id_ed25519_sk', '.netrc', '.pgpass'];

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
  if (isEnvFile(path)) return !isEnvTemplate(path);
  const name = nameOf(path);
  return KEY_NAMES.includes(name) || KEY_EXTENSIONS.some((extension) => name.endsWith(`.${extension}`));
}
