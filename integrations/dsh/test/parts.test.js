import assert from 'node:assert/strict'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { test } from 'node:test'

import { manifest, resolveConfig } from '../config.js'
import { sandboxName } from '../desktops.js'
import { Lineage } from '../lineage.js'
import { McpConnection } from '../mcp.js'

test('a bad option is named', () => {
  const bad = { servername: 'x', serverName: 'a b', command: [], env: ['A=1'], toolCallTimeoutMs: 0, lingerMs: '5' }
  for (const [key, value] of Object.entries(bad)) assert.throws(() => resolveConfig({ [key]: value }), RegExp(key))
})

test('secrets reach the daemon only when the configuration names them', (t) => {
  Object.assign(process.env, { DEEPSEEK_API_KEY: 'secret', SANDBOXD_PASTE_KEY: 'ctrl+v' })
  t.after(() => delete process.env.DEEPSEEK_API_KEY && delete process.env.SANDBOXD_PASTE_KEY)
  const { env } = resolveConfig({ env: { MY_TOKEN: 7, UNSET: null } })
  assert.deepEqual([env.DEEPSEEK_API_KEY, env.SANDBOXD_PASTE_KEY, env.MY_TOKEN], [undefined, 'ctrl+v', '7'])
  assert.ok(!('UNSET' in env))
})

test('every session id has a name of its own that the daemon takes', () => {
  assert.equal(sandboxName('session-1'), 'dsh:session-1')
  const names = ['a\nb', 'a\rb', 'x'.repeat(300), 'x'.repeat(301), '\ud800', '\ud801'].map(sandboxName)
  assert.equal(new Set(names).size, names.length)
  for (const name of names) assert.match(name, /^dsh#[0-9a-f]{32}$/)
})

test('each mark of a subagent leads to the root, also once the parent has gone', () => {
  const agents = new Map()
  const add = (id, header, more) => agents.set(id, { id, session: { header }, ...more }).get(id)
  const root = add('root', { cwd: '/w' })
  const lineage = new Lineage()
  const family = [
    add('a', { parentSession: 'root', origin: 'subagent' }),
    add('b', { parentSession: 'a', delegationDepth: 2 }),
    add('c', {}, { parentAgent: root }),
  ]
  for (const agent of family) assert.deepEqual(lineage.rootOf(agent, agents), { id: 'root', cwd: '/w' })
  agents.delete('a')
  assert.equal(lineage.rootOf(family[1], agents).id, 'root')
  assert.equal(lineage.rootOf(add('fork', { parentSession: 'root' }), agents).id, 'fork')
})

/** A connection to a server that answers only `initialize`. `next()` is the next message that it gets. */
async function connected(t) {
  const folder = mkdtempSync(join(tmpdir(), 'dsh-'))
  const server = createServer().listen(join(folder, 'mcp'))
  const opening = McpConnection.open(join(folder, 'mcp'))
  const [socket] = await once(server, 'connection')
  const lines = createInterface(socket)[Symbol.asyncIterator]()
  const next = async () => JSON.parse((await lines.next()).value)
  const hello = await next()
  socket.write(`${JSON.stringify({ id: hello.id, result: {} })}\n`)
  const connection = await opening
  await next()
  t.after(() => {
    connection.close()
    server.close()
    rmSync(folder, { recursive: true })
  })
  return { connection, socket, next, hello }
}

test('the plugin introduces itself truthfully', async (t) => {
  const { name, version } = (await connected(t)).hello.params.clientInfo
  assert.deepEqual([name, version], [manifest.name, manifest.version])
})

test('a reply may arrive byte by byte', async (t) => {
  const { connection, socket, next } = await connected(t)
  const reply = connection.request('tools/call', { _meta: { session_id: 's' }, half: '\ud800' })
  const { id, params } = await next()
  assert.deepEqual([params._meta.session_id, params.half], ['s', '\ufffd'])
  for (const byte of Buffer.from(`${JSON.stringify({ id, result: '中\u2028文' })}\n`)) {
    await new Promise((done) => socket.write(Buffer.of(byte), () => setImmediate(done)))
  }
  assert.equal(await reply, '中\u2028文')
})

test('a timeout and an abort both cancel the call', async (t) => {
  const { connection, next } = await connected(t)
  const user = new AbortController()
  const timedOut = assert.rejects(connection.request('slow', {}, { timeoutMs: 1 }), /cancelled after/)
  const first = await next()
  assert.deepEqual((await next()).params, { requestId: first.id })
  const aborted = assert.rejects(connection.request('slow', {}, { signal: user.signal }), /stop/)
  const second = await next()
  user.abort(new Error('stop'))
  assert.deepEqual((await next()).params, { requestId: second.id })
  await Promise.all([timedOut, aborted])
})

test('a lost connection fails the call and does not repeat it', async (t) => {
  const { connection, socket, next } = await connected(t)
  const failed = assert.rejects(connection.request('slow'), /not repeated/)
  await next()
  socket.destroy()
  await failed
})
