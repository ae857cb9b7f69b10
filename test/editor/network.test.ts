import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { startModelServer } from '../support/model-server';
import { startChat } from './chat-driver';
import { describeEditor } from './harness';

describeEditor("the editor's proxy setting", () => {
  it('carries model calls to a host that only the proxy knows', async () => {
    const service = await startModelServer({ script: () => ({ text: 'Through the proxy.' }) });
    const asked: string[] = [];
    const proxy = createServer((incoming, outgoing) => {
      const { hostname, pathname } = new URL(incoming.url!);
      if (hostname !== 'models.invalid') return void outgoing.writeHead(502).end();
      asked.push(pathname);
      const { method, headers } = incoming;
      incoming.pipe(
        request(service.url + pathname, { method, headers }, (reply) =>
          reply.pipe(outgoing.writeHead(reply.statusCode!, reply.headers)),
        ),
      );
    }).listen(0, '127.0.0.1');
    await once(proxy, 'listening');
    const chat = await startChat({
      settings: {
        'http.proxy': `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
        'baton.endpoints': {
          cloud: { url: 'http://models.invalid/chat/v1', headers: { Authorization: `Bearer ${service.key}` } },
        },
      },
    });
    try {
      await chat.send('Hello');
      await chat.sees('Through the proxy.');
      assert.ok(asked.includes('/chat/v1/chat/completions'));
    } finally {
      await chat.close();
      await service.close();
      proxy.close();
    }
  });
});
