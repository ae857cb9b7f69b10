/** A file's text before and after a change. Null stands for no file. */
export interface TextChange {
  path: string;
  before: string | null;
  after: string | null;
}
