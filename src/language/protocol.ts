import type { Root } from '../core/workspace';

/** What the editor tells the server when it starts. */
export interface ServerOptions {
  roots: Root[];
  /** `BATON_HOME` */
  home: string;
  /** The editor's translations, by English text. */
  bundle?: Record<string, string>;
}

/** The server asks, and the editor answers with `PROVIDER/MODEL` names: only the editor has the keys. */
export const MODELS_REQUEST = 'baton/models';
