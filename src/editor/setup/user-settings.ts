import type { Settings } from '../../core/definitions';
import { loadSettings } from '../../definitions/settings';
import { batonHome } from '../../checkout/home';
import { readSettings } from '../settings';

/** `config.yaml` with the editor's settings over it. It needs no open folder. */
export function userSettings(): Settings {
  return loadSettings({ home: batonHome(), roots: [], overrides: readSettings() });
}
