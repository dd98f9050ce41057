// Who sees the tools and where their calls go, on the real runtime. The desktops are a stand-in here;
// tests/clients in the repository runs the plugin against the daemon.

import assert from 'node:assert/strict'
import { test } from 'node:test'

import '../index.js'
import { Lineage } from '../lineage.js'
import { Harness } from './harness.js'

const LOOK = 'mcp__cc-computer-use__look'
const ON = ['cc-computer-use']

class RecordedDesktops {
  calls = []
  released = new Set()
  reply = { content: [{ type: 'text', text: 'seen' }] }
  catalogue = async () => ({
    tools: [{ name: 'look', description: 'Looks.', inputSchema: { type: 'object', properties: {} } }],
    instructions: 'Look first.',
  })
  of = (id) => ({
    call: async (_, { workspace }, { _meta }) => {
      this.calls.push({ id, workspace, _meta })
      return this.reply
    },
  })
  release = async (id) => void this.released.add(id)
  releaseAll = async () => {}
}

async function boot() {
  const harness = await Harness.boot()
  const desktops = new RecordedDesktops()
  globalThis[Symbol.for('sandboxd/dsh-plugin')].set(harness.ctx.root, { desktops, lineage: new Lineage() })
  return { harness, desktops }
}

async function start(t, config) {
  const { harness, desktops } = await boot()
  await harness.load({ config })
  t.after(() => assert.deepEqual(harness.errors, []))
  const offered = async (id) => (await harness.turn({ id })).tools
  return { harness, desktops, offered }
}

test('the first turn has the tools and their instructions', async (t) => {
  const { harness } = await start(t)
  await harness.open({ id: 'a', cwd: '/a' })
  const { tools, system } = await harness.turn({ id: 'a' })
  assert.deepEqual(tools, [LOOK])
  assert.match(system, /Look first/)
})

test('serverName renames the tools and the switch', async (t) => {
  const { harness, offered } = await start(t, { serverName: 'desk' })
  await harness.addPolicy()
  harness.select({ workspace: '/a', selected: ['desk'] })
  await harness.open({ id: 'a', cwd: '/a' })
  assert.deepEqual(await offered('a'), ['mcp__desk__look'])
  assert.deepEqual(harness.declared, ['desk'])
})

test('subagents at any depth call as their root, and a fork as itself', async (t) => {
  const { harness, desktops } = await start(t)
  await harness.open({ id: 'a', cwd: '/a' })
  const child = await harness.delegate({ id: 'a' })
  const grandchild = await harness.delegate({ id: child })
  await harness.open({ id: 'fork', cwd: '/f', forkOf: 'a' })
  for (const id of ['a', child, grandchild, 'fork']) await harness.turn({ id, name: LOOK })
  const asRoot = { id: 'a', workspace: '/a', _meta: { session_id: 'a' } }
  const asFork = { id: 'fork', workspace: '/f', _meta: { session_id: 'fork' } }
  assert.deepEqual(desktops.calls, [asRoot, asRoot, asRoot, asFork])
})

test("a subagent's tool filter holds", async (t) => {
  const { harness, desktops } = await start(t)
  await harness.open({ id: 'a', cwd: '/a' })
  const id = await harness.delegate({ id: 'a', toolFilter: { deny: [LOOK] } })
  const { tools, isError } = await harness.turn({ id, name: LOOK })
  assert.deepEqual([tools, isError, desktops.calls], [[], true, []])
})

test('an unchecked workspace has no tools, no instructions and no calls', async (t) => {
  const { harness, desktops, offered } = await start(t)
  await harness.addPolicy()
  assert.deepEqual(harness.declared, ON)
  await harness.open({ id: 'a', cwd: '/a' })
  await harness.open({ id: 'nowhere' })
  const { tools, system, isError } = await harness.turn({ id: 'a', name: LOOK })
  assert.deepEqual([tools, isError, desktops.calls], [[], true, []])
  assert.doesNotMatch(system, /Look first/)
  assert.deepEqual(await offered(await harness.delegate({ id: 'a' })), [])
  assert.deepEqual(await offered('nowhere'), [])
})

test('the switch acts on live sessions and subagents of its workspace alone', async (t) => {
  const { harness, desktops, offered } = await start(t)
  await harness.addPolicy()
  harness.select({ workspace: '/b', selected: ON })
  await harness.open({ id: 'a', cwd: '/a' })
  await harness.open({ id: 'b', cwd: '/b' })
  const child = await harness.delegate({ id: 'a' })
  const all = () => Promise.all(['a', child, 'b'].map(offered))

  harness.select({ workspace: '/a', selected: ON })
  assert.deepEqual(await all(), [[LOOK], [LOOK], [LOOK]])
  desktops.released.clear()
  harness.select({ workspace: '/a', selected: ['another'] })
  assert.deepEqual(await all(), [[], [], [LOOK]])
  assert.deepEqual([...desktops.released], ['a'])
  for (const payload of [undefined, null, {}, { workspace: 7 }]) harness.ctx.emit('mcp-workspace/changed', payload)
  assert.deepEqual(await all(), [[], [], [LOOK]])
})

for (const method of ['declarePerAgent', 'selectedFor']) {
  test(`a policy without ${method} takes nothing away`, async (t) => {
    const { harness, offered } = await start(t)
    await harness.addPolicy({ without: [method] })
    await harness.open({ id: 'a', cwd: '/a' })
    assert.deepEqual(await offered('a'), [LOOK])
  })
}

test('a policy may come late, go and come back', async (t) => {
  const { harness, offered } = await start(t)
  await harness.open({ id: 'a', cwd: '/a' })
  for (let round = 0; round < 2; round++) {
    await harness.addPolicy()
    assert.deepEqual([await offered('a'), harness.declared], [[], ON])
    await harness.removePolicy()
    assert.deepEqual([await offered('a'), harness.declared], [[LOOK], []])
  }
})

for (const overlap of [false, true]) {
  test(`a reload ${overlap ? 'beside' : 'after'} the old instance mounts once and keeps the selection`, async (t) => {
    const { harness, desktops, offered } = await start(t)
    await harness.addPolicy()
    harness.select({ workspace: '/a', selected: ON })
    await harness.open({ id: 'a', cwd: '/a' })
    await harness.open({ id: 'b', cwd: '/b' })
    await harness.load({ overlap })
    assert.deepEqual([await offered('a'), await offered('b'), harness.declared], [[LOOK], [], ON])
    assert.ok(!desktops.released.has('a'))
    await harness.unload()
    assert.deepEqual([await offered('a'), harness.declared], [[], []])
  })
}

test('a failed call is an error in its own words', async (t) => {
  const { harness, desktops } = await start(t)
  desktops.reply = { content: [{ type: 'text', text: 'No such ref.' }], isError: true }
  await harness.open({ id: 'a', cwd: '/a' })
  const { content, isError } = await harness.turn({ id: 'a', name: LOOK })
  assert.ok(isError)
  assert.match(content[0].text, /No such ref/)
})

test('a new session tries again to list the tools', async () => {
  const { harness, desktops } = await boot()
  const { catalogue } = desktops
  desktops.catalogue = () => Promise.reject(new Error('The daemon is down.'))
  await harness.load()
  assert.deepEqual(harness.errors, ['sandboxd: The daemon is down.'])
  desktops.catalogue = catalogue
  await harness.open({ id: 'a', cwd: '/a' })
  assert.deepEqual((await harness.turn({ id: 'a' })).tools, [LOOK])
})

test('a turn that begins while the daemon starts waits for the tools, and can be cancelled', async () => {
  const { harness, desktops } = await boot()
  const { catalogue } = desktops
  const [asked, started] = [Promise.withResolvers(), Promise.withResolvers()]
  desktops.catalogue = () => {
    asked.resolve()
    return started.promise.then(catalogue)
  }
  const loading = harness.load()
  await asked.promise
  for (const id of ['patient', 'impatient']) await harness.open({ id, cwd: '/a' })
  const [patient, impatient] = ['patient', 'impatient'].map((id) => harness.turn({ id }))
  await new Promise(setImmediate)
  harness.cancel({ id: 'impatient' })
  await assert.rejects(impatient, /never asked/)
  started.resolve()
  assert.deepEqual((await patient).tools, [LOOK])
  await loading
})
