// plugin.mjs SANDBOXD REPEATS
//
// Times the plugin in the real harness runtime, whose model is a script. Prints the samples as JSON.

import assert from 'node:assert/strict'

import { Harness } from '../integrations/dsh/test/harness.js'

const [command, repeats] = process.argv.slice(2)
const samples = { first: [], later: [], end: [] }

async function timed(kind, work) {
  const began = performance.now()
  const result = await work()
  samples[kind].push(performance.now() - began)
  return result
}

const harness = await Harness.boot()
await harness.load({ config: { command } })
for (let number = 0; number <= Number(repeats); number++) {
  const id = `bench-${process.pid}-${number}`
  await harness.open({ id, cwd: process.cwd() })
  for (const kind of ['first', 'later']) {
    const { content } = await timed(kind, () => harness.turn({ id, name: 'mcp__cc-computer-use__list_windows' }))
    assert.deepEqual(content, [{ type: 'text', text: '[]' }])
  }
  await timed('end', () => harness.close({ id }))
}
assert.deepEqual(harness.errors, [])
console.log(JSON.stringify(samples))
