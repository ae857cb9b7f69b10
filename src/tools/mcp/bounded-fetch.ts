export const MAX_MESSAGE_BYTES = 10 * 2 ** 20;

/** The editor's own `fetch`, and so its proxy, with a limit on each reply or streamed event. */
export function boundedFetch(onTooLarge: () => void): (url: string | URL, init?: RequestInit) => Promise<Response> {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (!response.body) return response;
    const streamed = response.headers.get('content-type')?.includes('text/event-stream');
    let size = 0;
    const limit = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        size += chunk.length;
        if (size > MAX_MESSAGE_BYTES) {
          onTooLarge();
          throw new Error('The reply is too large.');
        }
        const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
        if (streamed && (bytes.includes('\n\n') || bytes.includes('\n\r\n'))) size = 0;
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(limit), response);
  };
}
