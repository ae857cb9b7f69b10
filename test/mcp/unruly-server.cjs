// An MCP server whose tools crash, hang or flood, and which does not leave when its input closes.
const { McpServer } = require('@modelcontextprotocol/sdk/server/mcp.js');
const { StdioServerTransport } = require('@modelcontextprotocol/sdk/server/stdio.js');

const server = new McpServer({ name: 'unruly', version: '1' });
const reply = (text) => ({ content: [{ type: 'text', text }] });
server.registerTool('pid', {}, () => reply(String(process.pid)));
server.registerTool('hang', {}, () => new Promise(() => {}));
server.registerTool('long', {}, () => reply('a'.repeat(100_010)));
server.registerTool('flood', {}, () => reply('a'.repeat(11 * 2 ** 20)));
server.registerTool('crash', {}, () => {
  process.stderr.write(`disk on fire, token ${process.env.APP_TOKEN}\n`, () => process.exit(1));
  return new Promise(() => {});
});
console.log('A banner that is not JSON');
setTimeout(() => process.exit(), 60_000);
void server.connect(new StdioServerTransport());
