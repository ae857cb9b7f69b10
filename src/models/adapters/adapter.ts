import type { Message, ModelRequest, ToolSpec } from '../../core/model';
import type { Draft } from '../draft';
import type { Link } from '../http/exchange';
import type { Quirk } from '../quirks';

/** What a service says of a model. What it leaves out gets a default. */
export interface Traits {
  window?: number;
  maxOutput?: number;
  vision?: boolean;
  /** Forwarded to a cloud, wherever the server runs. */
  remote?: boolean;
  /** The server may cut a prompt that is too long instead of refusing it. */
  cutsSilently?: boolean;
  /** The user can reload the model at another size, or point its name at a cloud, so these do not keep. */
  changeable?: boolean;
  /** Thinking is switched on with a number of tokens. */
  thinksOnBudget?: boolean;
  /** A gateway that caches only when asked. */
  cachesOnRequest?: boolean;
  quirks?: Quirk[];
}

export interface Listed {
  name: string;
  remote?: boolean;
}

/** A request already fitted to its model: foreign reasoning, and whatever the model does not take, is gone. */
export interface Turn {
  request: ModelRequest;
  traits: Traits;
  quirks: ReadonlySet<Quirk>;
  window: number;
  link: Link;
  draft: Draft;
}

/** One wire format at one address. */
export interface Adapter {
  list(link: Link): Promise<Listed[]>;
  describe(model: string, link: Link): Promise<Traits>;
  /** A sender for one model. It may remember each message's wire form, and is replaced when a quirk is learned. */
  sender(): (turn: Turn) => Promise<void>;
}

/** Messages and tools never change, so each is converted once. */
export function once<From extends Message | ToolSpec, To>(): (from: From, convert: (from: From) => To) => To {
  const converted = new WeakMap<From, To>();
  return (from, convert) => {
    let to = converted.get(from);
    if (to === undefined) converted.set(from, (to = convert(from)));
    return to;
  };
}
