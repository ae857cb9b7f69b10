/** A tokenizer-free estimate: about 3.5 ASCII characters a token, and a token for any other character. */
export function estimateTokens(text: string): number {
  const wide = text.length - text.replace(/[\u0080-\uffff]+/g, '').length;
  return Math.ceil((text.length - wide) / 3.5) + wide;
}
