import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { addressOf } from '../../src/models/http/endpoint';
import { exchange } from '../../src/models/http/exchange';

describe('request bodies, which share their memory', () => {
  let server: Server;
  let url: string;
  const unread: IncomingMessage[] = [];

  before(async () => {
    server = createServer((request, response) => {
      response.setHeader('content-type', 'application/json');
      if (request.url === '/echo') return void text(request).then((body) => response.end(JSON.stringify(body)));
      unread.push(request);
      // A whole answer, with the body still on its way.
      response.writeHead(200, { 'content-length': 2 }).write('{}');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  });
  after(() => {
    server.closeAllConnections();
    server.close();
  });

  const post = (path: string, sent: string) =>
    exchange(addressOf('gateway', { url }, undefined), { silenceMs: 20_000 }, async (link) => {
      const body = link.body([sent.slice(0, 1), sent.slice(1)].map((part) => Buffer.from(part)));
      return (await link.fetch(url + path, { method: 'POST', body })).json();
    });

  it('never carry a byte of an earlier or a parallel request', async () => {
    const texts = ['private '.repeat(5000), 'short', 'é'.repeat(30_000), 'x'];
    for (const sent of texts) assert.equal(await post('/echo', sent), sent);
    assert.deepEqual(await Promise.all(texts.map((sent) => post('/echo', sent))), texts);
  });

  it('stay whole when a server answers before it has read one', async () => {
    const [first, second] = ['a', 'b'].map((letter) => letter.repeat(5_500_000));
    await post('/early', first);
    await post('/echo', second);
    assert.equal((await buffer(unread[0])).indexOf('b'), -1);
  });
});
