// sdk_client.js SDK SANDBOXD: uses a desktop through a TypeScript SDK and prints what it saw, as JSON.

const [sdk, command] = process.argv.slice(2)
const old = sdk === '1'
const { Client } = await import(old ? '@modelcontextprotocol/sdk/client/index.js' : '@modelcontextprotocol/client')
const { StdioClientTransport } = await import(
  old ? '@modelcontextprotocol/sdk/client/stdio.js' : '@modelcontextprotocol/client/stdio'
)

const options = sdk === '2-auto' ? { versionNegotiation: { mode: 'auto' } } : {}
const client = new Client({ name: `typescript-${sdk}`, version: '1' }, options)
await client.connect(new StdioClientTransport({ command, args: ['mcp'], env: process.env }))
const results = []
for (const params of JSON.parse(process.env.CALLS)) results.push(await client.callTool(params))
const { tools } = await client.listTools()
console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion?.(), tools, results }))
await client.close()
