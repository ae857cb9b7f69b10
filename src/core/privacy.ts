/** Which files are private: by glob, by the user's mark, or by birth. Paths are workspace paths. */
export interface Privacy {
  /** Picks up marks made by other windows, and changed globs. */
  refresh(): void;
  isPrivate(path: string): boolean;
  /** Changes whenever the globs or the user's marks do. */
  fingerprint(): string;
  /** Globs that between them match every private file. */
  globs(): string[];
  /** The user's mark, on a file or a folder. */
  mark(path: string): void;
  /** Records, durably and before it is written, a file born of private work. */
  markBorn(path: string): void;
  /** Lifts a mark. A file born private is released only as it now is. Throws if a glob keeps it private. */
  release(path: string): void;
  why(path: string): 'glob' | 'mark' | 'born' | undefined;
  /** A private file that the command names, by any spelling or wildcard. */
  namedIn(command: string): Promise<string | undefined>;
}

export interface Masked {
  text: string;
  /** What was replaced, in words that give nothing away, such as `a line of notes/pay.txt`. */
  hits: string[];
}

/** Stops verbatim private text and credentials. */
export interface Guard {
  /** Rereads the private files that changed. Needed before first use, and after writes and commands. */
  refresh(): Promise<void>;
  mask(text: string): Promise<Masked>;
  /** Whether the text holds a private file's lines or values, which taints a local agent that reads it. */
  holdsPrivate(text: string): Promise<boolean>;
}
