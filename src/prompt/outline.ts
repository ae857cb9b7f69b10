import { estimateTokens } from '../core/tokens';

const LANDMARK =
  /^(?:#{1,6} |\s{0,4}(?:(?:export|default|pub|public|private|protected|static|async|abstract)\s+)*(?:function|class|interface|enum|struct|trait|impl|type|def|fn|func|module|namespace)\b|export )/;
const OPENING_LINES = 5;

/** A file's first lines, headings and declarations, with their line numbers. */
export function outline(text: string, tokens: number): string {
  const picked: string[] = [];
  let room = tokens;
  for (const [index, line] of text.split(/\r?\n/).entries()) {
    if (line.length > 200 || (index >= OPENING_LINES && !LANDMARK.test(line))) continue;
    const numbered = `${index + 1}\t${line}`;
    room -= estimateTokens(numbered) + 1;
    if (room < 0) break;
    picked.push(numbered);
  }
  return picked.join('\n');
}
