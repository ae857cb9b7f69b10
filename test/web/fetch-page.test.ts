import assert from 'node:assert/strict';
import dns from 'node:dns/promises';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { mock } from 'node:test';
import zlib from 'node:zlib';
import iconv from 'iconv-lite';
import { fetchPage } from '../../src/tools/web/fetch-page';
import { buildWorkers } from '../data/support';

const PARAGRAPH = '<p>The tide rises twice a day, and the moon, more than the sun, is what pulls it up the shore.</p>';
const ARTICLE = `<!doctype html><html><head><title>Tides &amp; moons</title><script>tracker()</script></head><body>
  <nav><a href="/shop">SHOP-MENU</a></nav><article><h2>Causes</h2>${PARAGRAPH.repeat(8)}
  <p>See <a href="../tables?y=1">the tables</a> for more on the matter.</p><p hidden>UNSEEN</p><pre>if tide:\n    wait()</pre>
  <table><tr><th>Port</th><th>Metres</th></tr><tr><td>Brest</td><td>7</td></tr></table></article>
  <footer>COOKIE-NOTICE</footer></body></html>`;
const PDF = `%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 40>>stream
BT /F 12 Tf 20 100 Td (Neap tides) Tj ET
endstream endobj
trailer<</Root 1 0 R>>`;

describe('fetchPage', () => {
  let server: http.Server;
  let port: number;
  let respond: http.RequestListener;
  let requests: string[];

  before(async () => {
    buildWorkers();
    server = http.createServer((request, response) => {
      requests.push(request.url ?? '');
      respond(request, response);
    });
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    port = (server.address() as AddressInfo).port;
  });
  beforeEach(() => {
    requests = [];
    respond = (_, response) => response.end('plain');
  });
  afterEach(() => mock.restoreAll());
  after(() => {
    server.closeAllConnections();
    server.close();
  });

  const unnamed = { permit: async () => ({ named: false }) };
  const get = (path = '/', more: Partial<Parameters<typeof fetchPage>[0]> = {}) =>
    fetchPage({
      url: path.startsWith('/') ? `http://127.0.0.1:${port}${path}` : path,
      signal: new AbortController().signal,
      permit: async () => ({ named: true }),
      ...more,
    });
  const served = (body: string | Buffer, type: string, headers = {}) => {
    respond = (_, response) => response.writeHead(200, { 'content-type': type, ...headers }).end(body);
    return get('/sea/tides');
  };
  const redirect = (to: (path: string) => string | undefined) => {
    respond = (request, response) => {
      const location = to(request.url ?? '');
      response.writeHead(location ? 302 : 200, location ? { location } : {}).end('arrived');
    };
  };
  /** Sends every connection to the test's server, as the editor does with a proxy. Gives the options of each request. */
  const throughProxy = () => {
    const original = http.get;
    const seen: http.RequestOptions[] = [];
    mock.method(http, 'get', (url: URL, options: http.RequestOptions, callback: () => void) => {
      seen.push(options);
      return original({ ...options, host: '127.0.0.1', port, path: url.href }, callback);
    });
    return seen;
  };

  it('gives an article with its shape and links, without the rest of the page', async () => {
    const { title, text } = await served(ARTICLE, 'text/html');
    assert.equal(title, 'Tides & moons');
    assert.match(text, /^## Causes\n\nThe tide rises/);
    assert.ok(text.includes(`[the tables](http://127.0.0.1:${port}/tables?y=1)`));
    assert.ok(text.includes('```\nif tide:\n    wait()\n```'));
    assert.ok(text.includes('| Port | Metres |\n| Brest | 7 |'));
    assert.doesNotMatch(text, /SHOP-MENU|COOKIE-NOTICE|UNSEEN|tracker/);
  });

  it('gives all of a short page, also one with no html or body tag', async () => {
    const { title, text } = await served(
      '<!DOCTYPE html><title>T</title><H1>Hello</H1><ul><li>a<li>b</ul>',
      'text/html',
    );
    assert.deepEqual([title, text], ['T', '# Hello\n\n- a\n- b']);
  });

  it('gives text and JSON as they are, and the text of a PDF', async () => {
    assert.equal((await served('a <b>\n  c', 'text/plain')).text, 'a <b>\n  c');
    assert.equal((await served('{"a": 1}', 'application/json')).text, '{"a": 1}');
    assert.equal((await served(PDF, 'application/octet-stream')).text.trim(), 'Neap tides');
  });

  it('reads the charset from the header, the page or a BOM', async () => {
    assert.equal((await served(iconv.encode('Łódź', 'iso-8859-2'), 'text/plain; charset="ISO-8859-2"')).text, 'Łódź');
    assert.equal((await served(iconv.encode('<meta charset=euc-kr><p>밀물', 'euc-kr'), 'text/html')).text, '밀물');
    assert.equal((await served(iconv.encode('marée', 'utf-16'), 'text/plain; charset=latin1')).text, 'marée');
    assert.equal((await served('marée', 'text/plain; charset=iso-8859-1')).text, 'marée');
  });

  it('unpacks compressed pages, up to a limit', async () => {
    for (const [coding, pack] of [
      ['gzip', zlib.gzipSync],
      ['br', zlib.brotliCompressSync],
      ['deflate', zlib.deflateSync],
      ['deflate', zlib.deflateRawSync],
    ] as const) {
      assert.equal((await served(pack('packed'), 'text/plain', { 'content-encoding': coding })).text, 'packed');
    }
    const bomb = zlib.gzipSync(Buffer.alloc(21 * 2 ** 20, 'a'));
    await assert.rejects(served(bomb, 'text/plain', { 'content-encoding': 'gzip' }), /larger than 20 MB/);
  });

  it('cuts a long text, and gives up on an endless one', async () => {
    assert.match((await served('a'.repeat(200_010), 'text/plain')).text, /^a{200000}\n\n\[.* 10 more characters/);
    respond = (_, response) => {
      const write = () => response.write(Buffer.alloc(2 ** 20, 'a'));
      response.on('drain', write);
      write();
    };
    await assert.rejects(get(), /larger than 20 MB/);
  });

  it('names what went wrong', async () => {
    await assert.rejects(served(Buffer.from([137, 80, 0, 0]), 'image/png'), /not a page, text or PDF, but image\/png/);
    await assert.rejects(served('<body><script>app()</script></body>', 'text/html'), /may need JavaScript/);
    respond = (_, response) => response.writeHead(404).end();
    await assert.rejects(get(), { code: 'tool', message: /answered 404/ });
    respond = (request) => request.socket.destroy();
    await assert.rejects(get(), { code: 'tool', message: /broke off/ });
  });

  it('stops at its time limit, and when cancelled', async () => {
    respond = (_, response) => response.write('slow');
    await assert.rejects(get('/', { timeoutMs: 100 }), /longer than 0.1 seconds/);
    const stop = new AbortController();
    respond = () => stop.abort();
    await assert.rejects(get('/', { signal: stop.signal }), { name: 'AbortError' });
  });

  it('asks at each hop, and gives the last URL', async () => {
    redirect((path) => ({ '/a': '/b', '/b': 'c#part' })[path]);
    const asked: string[] = [];
    const page = await get('/a', { permit: async (url) => ({ named: asked.push(url.pathname) > 0 }) });
    assert.deepEqual([asked, page.url, page.text], [['/a', '/b', '/c'], `http://127.0.0.1:${port}/c`, 'arrived']);
  });

  it('goes no further than a refused hop, or an endless circle', async () => {
    redirect(() => '/b');
    const refusal = new Error('not this host');
    await assert.rejects(
      get('/a', {
        permit: (url) => (url.pathname === '/a' ? Promise.resolve({ named: true }) : Promise.reject(refusal)),
      }),
      refusal,
    );
    await assert.rejects(get('/a', { permit: async (url) => ({ named: url.pathname === '/a' }) }), /private address/);
    assert.deepEqual(requests, ['/a', '/a']);
    await assert.rejects(get(), /redirects more than 8 times/);
  });

  it('refuses other schemes and credentials, at the start or after a redirect', async () => {
    for (const url of [`ftp://127.0.0.1:${port}/`, 'data:text/plain,x', `http://user:word@127.0.0.1:${port}/`]) {
      redirect(() => url);
      await assert.rejects(get(url), { code: 'refused' });
      await assert.rejects(get('/a'), { code: 'refused' });
    }
    assert.deepEqual(requests, ['/a', '/a', '/a']);
    await assert.rejects(get('tides'), /is not a URL/);
  });

  it('refuses this machine in any spelling, unless the user named it', async () => {
    for (const host of ['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]']) {
      await assert.rejects(get(`http://${host}:${port}/`, unnamed), { code: 'refused', message: /private address/ });
    }
    assert.deepEqual(requests, []);
  });

  it('refuses a name that resolves to a private address, and looks up nothing before it may', async () => {
    const lookup = mock.method(dns, 'lookup', async () => [{ address: '127.0.0.1', family: 4 }]);
    await assert.rejects(get(`http://tides.example:${port}/`, { permit: () => Promise.reject(new Error('no')) }), /no/);
    assert.equal(lookup.mock.callCount(), 0);
    await assert.rejects(get(`http://tides.example:${port}/`, unnamed), /private address/);
    assert.deepEqual(requests, []);
  });

  it('connects to the address that it judged, whatever the name resolves to later', async () => {
    const answers = ['8.8.8.8', '127.0.0.1'];
    mock.method(dns, 'lookup', async () => [{ address: answers.shift(), family: 4 }]);
    const seen = throughProxy();
    await get('http://tides.example/', unnamed);
    const address = await new Promise((resolve) => seen[0].lookup?.('tides.example', {}, (_, found) => resolve(found)));
    assert.equal(address, '8.8.8.8');
  });

  it('leaves a name that does not resolve here to the proxy, if there is one', async () => {
    mock.method(dns, 'lookup', () => Promise.reject(new Error('no resolver')));
    await assert.rejects(get(`http://tides.example:${port}/`, unnamed), /no such host/);
    throughProxy();
    assert.equal((await get('http://tides.example/a', unnamed)).text, 'plain');
    assert.deepEqual(requests, ['http://tides.example/a']);
  });
});
