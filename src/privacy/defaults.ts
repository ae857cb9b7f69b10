import { readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { targetStatOf } from './stamp';

const MAX_SETTINGS_BYTES = 2 ** 20;
const KEY_FILE =
  /\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|tfstate)$|^id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?$/;
const LOGIN_FILE =
  /^(?:[._]netrc|\.pgpass|\.git-credentials|\.htpasswd|\.vault-token|\.s3cfg|\.dockercfg|client_secret_.+\.json|secrets\.toml|credentials\.tfrc\.json|application_default_credentials\.json)$/;
const ENV_FILE = /^\.env[._ -]|\.env$|^\.envrc$|^\.dev\.vars(?:\.|$)|\.tfvars(?:\.json)?$/;
const TEMPLATE = /[._-](?:example|sample|template)$|\.(?:dist|tm?pl)$|^\.?(?:example|sample|template)\.(?:env|tfvars)$/;
/** What editors and people add to the name of a backup. */
const BACKUP = /^#(?=.*#$)|^\.(?=.*\.sw[op]$)(?!env)|(?:[~#]|\.(?:bak|backup|old|orig|save|sw[op]))+$/g;
const LOGIN_PATHS = new Set(['.aws/credentials', '.kube/config', '.docker/config.json', '.cargo/credentials.toml']);
/** These are ordinary settings unless they hold a login. */
const SETTINGS_FILE = /^(?:\.npmrc|\.yarnrc\.yml|\.pypirc|\.my\.cnf|pip\.conf)$/;
const LOGIN =
  /https?:\/\/[^\s/@$]+@|(?:_auth|token|password|authident)["']?[ \t]*[=:][ \t]*["']?[^\s"'$]|authorization:/i;

const nameOf = (file: string): string => basename(file).toLowerCase().replace(BACKUP, '');
const withFolder = (file: string): string => `${basename(dirname(file))}/${nameOf(file)}`;

/** A file of names and values, such as `.env`, or a template for one. */
export function isEnvFile(file: string): boolean {
  return ENV_FILE.test(nameOf(file));
}

export function isEnvTemplate(file: string): boolean {
  const name = nameOf(file);
  return TEMPLATE.test(name) && (ENV_FILE.test(name) || ENV_FILE.test(name.replace(TEMPLATE, '')));
}

/** Private by default only while it holds a password or a token. */
export function mayHoldLogin(file: string): boolean {
  const name = nameOf(file);
  return SETTINGS_FILE.test(name) || (name === 'config' && withFolder(file) === '.git/config');
}

/** Judged by the file's own name: a folder called `.env` is usually a Python environment. */
export function isPrivateByDefault(file: string): boolean {
  const name = nameOf(file);
  if (ENV_FILE.test(name)) return !TEMPLATE.test(name);
  if (KEY_FILE.test(name) || LOGIN_FILE.test(name)) return true;
  return /^(?:c|\.|pip)/.test(name) && (LOGIN_PATHS.has(withFolder(file)) || (mayHoldLogin(file) && holdsLogin(file)));
}

function holdsLogin(file: string): boolean {
  const stats = targetStatOf(file);
  if (!stats?.isFile()) return false;
  try {
    return stats.size > MAX_SETTINGS_BYTES || LOGIN.test(readFileSync(file, 'latin1'));
  } catch {
    return true;
  }
}
